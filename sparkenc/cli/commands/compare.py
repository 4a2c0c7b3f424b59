"""`sparkenc compare`: cross-validate the encodings."""

from __future__ import annotations

import json
from functools import partial
from pathlib import Path
from typing import Any

import sparkenc
from sparkenc.cli.commands.context import JobContext, open_context
from sparkenc.cli.encoders import get_column_roles
from sparkenc.cli.io.file_systems import LocalPath
from sparkenc.cli.io.reader import ReadSpec
from sparkenc.cli.io.targets import require_writable_report
from sparkenc.cli.options.job import Job


def run_command(job: Job) -> dict[str, Any]:
    with open_context(job) as context:
        report_path = _stage_report(LocalPath(job.report), job, context) if job.report else None
        spec = ReadSpec(get_column_roles(job, []), normalizes_categories=True)
        table = context.read_dataset(context.datasets[0], spec)
        if report_path:
            report_path.parent.mkdir(parents=True, exist_ok=True)
        scores = sparkenc.compare(
            table.training_frame,
            labelCol=job.label,
            inputCols=job.columns or None,
            orderCol=job.order_col,
            foldBy=job.fold_by or None,
            report=report_path,
        )
        context.commit()
    return {
        "input": job.input,
        "rows": table.row_count,
        "metric": scores.attrs["metric"],
        "scores": json.loads(scores.to_json(orient="records")),
        "report": job.report,
    }


def _stage_report(path: LocalPath, job: Job, context: JobContext) -> Path:
    """Return the temporary path to write the report to."""
    context.transaction.add_check(partial(require_writable_report, path, job))
    staged = context.transaction.reserve_name(path.resolve_links())
    context.transaction.add_replacement(staged, path.resolve_links())
    return Path(str(staged))
