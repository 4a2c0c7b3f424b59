"""`sparkenc export`: write a saved model as lookup tables and a SQL query, without Spark."""

from __future__ import annotations

from contextlib import ExitStack
from functools import partial
from typing import Any

from sparkenc._export.query import create_query
from sparkenc._export.tables import DEFAULT_PREFIX, create_arrow_tables
from sparkenc.cli.interrupts import defer_interrupts
from sparkenc.cli.io.export_directory import QUERY_FILE, require_replaceable_export, write_export
from sparkenc.cli.io.file_systems import LocalPath, paths_overlap, resolve_local_path
from sparkenc.cli.io.ownership import require_writable_path
from sparkenc.cli.io.transaction import Transaction
from sparkenc.cli.options.job import Job
from sparkenc.exceptions import InvalidParameterError
from sparkenc.local.loading import read_encoders

_DEFAULT_TABLE = "input_table"


def run_command(job: Job) -> dict[str, Any]:
    model_directory = resolve_local_path(job.model)
    target = resolve_local_path(job.output or f"{model_directory}_export").resolve_links()
    if paths_overlap(model_directory, target):
        raise InvalidParameterError(f"The output {target} and the model {model_directory} overlap. Set another path.")
    with ExitStack() as cleanup:
        transaction = Transaction(cleanup)
        transaction.add_check(partial(_require_writable_export, target, job))
        encoders, prefix = read_encoders(str(model_directory)), job.prefix or DEFAULT_PREFIX
        query = create_query(encoders, job.table or _DEFAULT_TABLE, job.dialect or "spark", prefix)
        tables = create_arrow_tables(encoders, prefix)
        staged = transaction.reserve_name(target)
        write_export(staged, query, tables)
        transaction.add_replacement(staged, target)
        with defer_interrupts():
            transaction.commit()
    return {
        "output": str(target),
        "query": f"{target}/{QUERY_FILE}",
        "tables": [{"table": name, "rows": len(table)} for name, table in tables.items()],
    }


def _require_writable_export(target: LocalPath, job: Job) -> None:
    require_writable_path("output", target, bool(job.overwrite))
    require_replaceable_export(target)
