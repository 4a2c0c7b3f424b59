"""`sparkenc apply`: encode inputs with a saved model."""

from __future__ import annotations

from typing import Any

from sparkenc.cli.commands.context import Dataset, JobContext, open_context
from sparkenc.cli.commands.drift import measure_drift
from sparkenc.cli.commands.models import get_read_spec, load_model
from sparkenc.cli.io.input_table import InputTable
from sparkenc.cli.io.writer import stage_output
from sparkenc.cli.options.job import Job
from sparkenc.exceptions import InvalidDataError


def run_command(job: Job) -> dict[str, Any]:
    with open_context(job) as context:
        model = load_model(job.model, context)
        frames = [apply_model(model, dataset, context) for dataset in context.datasets]
        result = describe_model(model) | {"frames": frames, "model": job.model}
        context.commit()
    return result


def apply_model(model: Any, dataset: Dataset, context: JobContext) -> dict[str, Any]:
    """Read and encode `dataset`, stage its output, and return its part of the result."""
    table = context.read_dataset(dataset, get_read_spec(model))
    drift = measure_drift(model, table, dataset.job)
    return stage_encoded_rows(model, table, dataset.job, context) | drift


def stage_encoded_rows(model: Any, table: InputTable, job: Job, context: JobContext) -> dict[str, Any]:
    encoded = model.transform(table.frame)
    input_names = set(table.frame.columns)
    # `getOutputCols` omits a `featuresCol`.
    added_names = list(dict.fromkeys([*model.getOutputCols(), *(c for c in encoded.columns if c not in input_names)]))
    reserved_names = {name.casefold() for name in table.column_names}
    if conflict := next((name for name in added_names if name.casefold() in reserved_names), None):
        raise InvalidDataError(f"{job.input} already has a column {conflict!r}. Rename it, or set other outputCols.")
    formula_count = stage_output(encoded, added_names, table, job, context.session, context.transaction)
    return {
        "input": job.input,
        "output": job.output,
        "rows": table.row_count,
        "decision": model.lastDecision,
        "escaped_formulas": formula_count,
    }


def describe_model(model: Any) -> dict[str, Any]:
    skipped = {row["column"]: row["reason"] for row in model.explain().rows if not row["encodings"]}
    return {"columns": model.describe(), "skipped": skipped}
