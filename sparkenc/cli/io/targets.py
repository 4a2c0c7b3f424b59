"""Checks that a job writes only where it may."""

from __future__ import annotations

import re
from itertools import combinations, product

from sparkenc.cli.io import ownership
from sparkenc.cli.io.catalog import TABLE_PREFIX, CatalogTable
from sparkenc.cli.io.file_systems import LocalPath, StoragePath, paths_overlap, resolve_path
from sparkenc.cli.io.formats import (
    TEXT_FORMATS,
    get_output_format,
    is_delta_directory,
    is_single_file_output,
    require_delta,
)
from sparkenc.cli.io.sources import Source
from sparkenc.cli.options.job import Job
from sparkenc.cli.spark.session import Session
from sparkenc.exceptions import InvalidParameterError

_UNSUPPORTED_SUFFIXES = (".xls", ".xlsx", ".ods", ".zip", ".bz2", ".zst", ".xz")


def require_distinct_targets(jobs: list[Job], sources: list[Source], session: Session) -> None:
    """Raise if an output, the model or the report overlaps another one or an input. `jobs` has one job per input."""
    outputs = [job.output for job in jobs if job.output]
    output_tables = [_parse_output_table(name, session) for name in outputs if name.startswith(TABLE_PREFIX)]
    input_tables = [CatalogTable(session, source.name) for source in sources if source.format == "table"]
    table_names = [table.canonical_name for table in (*input_tables, *output_tables)]
    for table in output_tables:
        if table_names.count(table.canonical_name) > 1:
            raise InvalidParameterError(
                f"The output table {table} is an input or another output of this job. Set another name."
            )

    targets = [("output", resolve_path(name, session)) for name in outputs if not name.startswith(TABLE_PREFIX)]
    targets += [("output", directory) for directory in _find_directories(output_tables)]
    if jobs[0].model:
        targets.append(("model", resolve_path(jobs[0].model, session)))
    if jobs[0].report:
        targets.append(("report", LocalPath(jobs[0].report)))
    for (role, target), (other_role, other_target) in combinations(targets, 2):
        if paths_overlap(target, other_target):
            raise InvalidParameterError(
                f"The {role} {target} and the {other_role} {other_target} overlap. Set a separate path for each."
            )
    input_paths = [*(path for source in sources for path in source.paths), *_find_directories(input_tables)]
    for (role, target), path in product(targets, input_paths):
        if paths_overlap(target, path):
            raise InvalidParameterError(f"The {role} {target} would change the input {path}. Set another path.")


def require_writable_output(job: Job, session: Session) -> None:
    if job.output_format == "delta":
        require_delta(session.spark)
    if job.output.startswith(TABLE_PREFIX):
        return _require_writable_table(CatalogTable(session, job.output), job)
    target = resolve_path(job.output, session)
    if target.name.lower().endswith(_UNSUPPORTED_SUFFIXES):
        raise InvalidParameterError(f"The output {job.output} has an unsupported format. End it in .csv or .parquet.")
    ownership.require_writable_path("output", target, bool(job.overwrite))
    if is_single_file_output(job):
        ownership.require_replaceable_file("output", target)
    elif not (get_output_format(job) == "delta" and is_delta_directory(target)):  # Delta deletes no file.
        ownership.require_replaceable_output(target)


def require_writable_model(job: Job, session: Session) -> None:
    target = resolve_path(job.model, session)
    ownership.require_writable_path("model", target, bool(job.overwrite))
    ownership.require_replaceable_model(target)


def require_writable_report(target: LocalPath, job: Job) -> None:
    ownership.require_writable_path("report", target, bool(job.overwrite))
    ownership.require_replaceable_file("report", target)


def _require_writable_table(table: CatalogTable, job: Job) -> None:
    if job.output_format in TEXT_FORMATS:
        raise InvalidParameterError(
            f"--output-format {job.output_format} cannot store every value of a table. Use parquet, orc or delta."
        )
    if not table.exists():
        return
    if not job.overwrite:
        raise InvalidParameterError(f"The output table {table} exists. Set another name, or --overwrite to replace it.")
    if not table.is_delta():
        ownership.require_replaceable_table(table)
    elif job.output_format not in (None, "delta"):
        raise InvalidParameterError(
            f"The output table {table} is a Delta table, whose history --output-format {job.output_format} "
            "would delete. Remove the flag, or set another name."
        )


def _parse_output_table(output: str, session: Session) -> CatalogTable:
    name = output.removeprefix(TABLE_PREFIX)
    if not re.fullmatch(r"\w+(\.\w+){0,2}", name):
        raise InvalidParameterError(
            f"The output table {name!r} must be named with letters, digits and _, as in sales.encoded."
        )
    return CatalogTable(session, name)


def _find_directories(tables: list[CatalogTable]) -> list[StoragePath]:
    return [directory for table in tables if (directory := table.find_directory())]
