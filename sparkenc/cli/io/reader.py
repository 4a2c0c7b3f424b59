"""Reading an input, and converting its text columns to the types that the job requires."""

from __future__ import annotations

import logging
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from typing import Any

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from sparkenc._engine.spark.capabilities import get_time_zone
from sparkenc._text import suggest_name
from sparkenc.cli.io.file_systems import LocalPath, StoragePath
from sparkenc.cli.io.input_table import InputTable
from sparkenc.cli.io.raw_table import ROW_ORDER, RawTable, TextColumn, get_column, normalize_text
from sparkenc.cli.io.sources import Source
from sparkenc.cli.io.text.cluster_csv import read_cluster_csv
from sparkenc.cli.io.text.column_types import PASSTHROUGH, ColumnType, get_declared_type
from sparkenc.cli.io.text.local_csv import read_local_csv
from sparkenc.cli.io.text.profile import CellKind, profile_columns
from sparkenc.cli.io.text.type_inference import NUMERIC_ROLES, fits_role, select_column_type
from sparkenc.cli.io.typed_reader import read_typed_source
from sparkenc.cli.options.job import Job
from sparkenc.cli.spark.session import Session
from sparkenc.exceptions import InvalidDataError

logger = logging.getLogger("sparkenc")

_ORIGINAL_PREFIX = "_sparkenc_original_"
_MAX_CHECKED_CLASSES = 1000


@dataclass(frozen=True)
class ReadSpec:
    """What the encoders or the model require of an input."""

    roles: dict[str, str] = field(default_factory=dict)
    training_types: dict[str, ColumnType] | None = None
    """The column types of the training data, or None if this input is the training data."""
    training_null_values: list[str] = field(default_factory=list)
    normalizes_categories: bool = False
    """Whether the reader normalizes text categories. Otherwise the model's `textNormalization` does."""
    optional_roles: dict[str, list[str]] = field(default_factory=dict)
    """The roles that a column takes if its cells fit, where `numBins` or `dateParts` selects columns by type."""
    time_zones: dict[str, str] = field(default_factory=dict)
    """The zone in which a model takes the date parts of a column. For the training data it is the session's."""

    def list_numeric_columns(self) -> set[str]:
        """Return the lower-case names of the columns whose numbers must not be read as text."""
        if self.training_types is None:
            return {name.casefold() for name, role in self.roles.items() if role in NUMERIC_ROLES}
        text_names = {name.casefold() for name, each in self.training_types.items() if each.name == "text"}
        return {name.casefold() for name in self.roles} - text_names


def read_input(source: Source, job: Job, session: Session, cleanup: ExitStack, spec: ReadSpec) -> InputTable:
    logger.info("Reading %s", source.name)
    is_training = spec.training_types is None
    extra_null_values = [] if is_training else job.missing
    job = replace(job, missing=[*spec.training_null_values, *job.missing])
    table = open_table(source, job, session, cleanup, spec)
    if is_training and not table.row_count:
        raise InvalidDataError(f"{source.name} has no rows to fit on.")
    _require_columns(table, source, [*job.types, *(spec.roles if is_training else [])])
    job = replace(job, types=_match_column_case(job.types, table))
    roles, training_types = _match_column_case(spec.roles, table), _match_column_case(spec.training_types or {}, table)
    if not source.is_delimited:
        table = _profile_converted_columns(table, job, roles, training_types, bool(extra_null_values))
    for name, optional_roles in _match_column_case(spec.optional_roles, table).items():
        for role in optional_roles:
            if job.types.get(name) != "text" and fits_role(table.profiles.get(name, {}), role):
                roles[name] = role
    time_zones = _match_column_case(spec.time_zones, table)

    types = {
        name: select_column_type(name, table, job, roles.get(name), training_types.get(name)) for name in table.profiles
    }
    frame, text_columns = table.load()
    columns = {name: get_column(name) for name in table.column_names}
    for name, column_type in types.items():
        original, normalized = text_columns[name]
        if column_type.name == PASSTHROUGH:
            del columns[name]
        elif (
            column_type.name == "text" and roles.get(name, "category") == "category" and not spec.normalizes_categories
        ):
            columns[name] = _mask_null_values(original.cast("string"), extra_null_values)
        else:
            # Date parts are those that the text shows. Other times are in UTC, so that all machines agree.
            time_zone = time_zones.get(name) or (get_time_zone(session.spark) if roles.get(name) == "date" else "UTC")
            columns[name] = column_type.convert_text(normalized, table.profiles[name], time_zone)
        if column_type.name == "date" or (column_type.name == "integer" and CellKind.CODE in table.profiles[name]):
            _require_converted(frame, name, column_type, normalized, columns[name])
        elif column_type.name == "text" and roles.get(name) in ("label", "classes") and is_training:
            _warn_about_similar_classes(frame, name, normalized)

    original_names = {name: f"{_ORIGINAL_PREFIX}{index}" for index, name in enumerate(types)}
    frame = frame.select(
        *(column.alias(name) if name in types else column for name, column in columns.items()),
        *([ROW_ORDER] if ROW_ORDER in frame.columns else []),
        *(text_columns[name].original.alias(alias) for name, alias in original_names.items()),
    )
    declared_names = {*job.types, *(name for name, role in roles.items() if role in NUMERIC_ROLES)}
    numbers = [name for name in types if types[name].name == "number" and name not in declared_names]
    return InputTable(frame, table.column_names, table.row_count, types, original_names, numbers, table.delimiter)


def open_table(source: Source, job: Job, session: Session, cleanup: ExitStack, spec: ReadSpec) -> RawTable:
    if source.is_delimited:
        files = _list_delimited_files(source)
        read_csv = read_local_csv if isinstance(files[0], LocalPath) else read_cluster_csv
        return read_csv(files, job, session, cleanup)
    frame = read_typed_source(source, session.spark, spec.list_numeric_columns())
    return RawTable([name for name in frame.columns if name != ROW_ORDER], frame.count(), lambda: (frame, {}))


def _list_delimited_files(source: Source) -> list[StoragePath]:
    for directory in (path for path in source.paths if path.is_directory()):
        for child in directory.list_children():
            if "=" in child.name[1:] and child.is_directory():
                raise InvalidDataError(
                    f"{source.name} has partition directories such as {child.name}, which are read for Parquet, ORC "
                    "and JSON only. Convert it, or use a glob of the files to omit the partition column."
                )
    files = source.list_files()
    # Spark writes an empty file for an empty partition.
    return [file for file in files if file.get_size()] or files


def _match_column_case(by_name: dict[str, Any], table: RawTable) -> dict[str, Any]:
    """Return the entries of `by_name` under the table's own column names, since Spark ignores case."""
    folded = {name.casefold(): value for name, value in by_name.items()}
    return {name: folded[name.casefold()] for name in table.column_names if name.casefold() in folded}


def _require_columns(table: RawTable, source: Source, names: list[str]) -> None:
    present_names = {name.casefold() for name in table.column_names}
    for name in names:
        is_nested = not source.is_delimited and name.strip("`").partition(".")[0].casefold() in present_names
        if name.casefold() not in present_names and not is_nested:
            raise InvalidDataError(f"{source.name} has no column {name!r}. {suggest_name(name, table.column_names)}")


def _profile_converted_columns(
    table: RawTable, job: Job, roles: dict[str, str], training_types: dict[str, ColumnType], masks_text: bool
) -> RawTable:
    """Profile the columns of a typed format that must become another type, or that `--missing` masks."""
    frame = table.load()[0]
    declared_types = {each.name: get_declared_type(each.dataType) for each in frame.schema}
    columns = {}
    for name, declared_type in declared_types.items():
        training_type = training_types.get(name) if name in roles else None
        required_type = job.types.get(name) or (training_type.name if training_type else None)
        differs = declared_type is not None and required_type not in (None, declared_type.name)
        if declared_type == ColumnType("text"):
            if differs or roles.get(name) in ("order", "date") or (masks_text and roles.get(name) == "category"):
                columns[name] = TextColumn(get_column(name), normalize_text(get_column(name), job.missing))
        elif differs and (required_type == "text" or name in job.types):
            columns[name] = TextColumn(get_column(name), get_column(name).cast("string"))
    profiles = profile_columns(frame, {name: column.normalized for name, column in columns.items()})
    return replace(table, profiles=profiles, load=lambda: (frame, columns))


def _mask_null_values(text: Column, null_values: list[str]) -> Column:
    return F.when(~F.trim(text).isin(null_values), text) if null_values else text


def _require_converted(frame: DataFrame, name: str, column_type: ColumnType, text: Column, converted: Column) -> None:
    if rows := frame.where(text.rlike(r"\d") & converted.isNull()).select(text).head(1):
        target, option = ("a date", "--date-order") if column_type.name == "date" else ("a 64-bit integer", "--types")
        raise InvalidDataError(
            f"Cannot parse {rows[0][0]!r} in column {name!r} as {target}. Correct the value or set {option}."
        )


def _warn_about_similar_classes(frame: DataFrame, name: str, label: Column) -> None:
    first_by_key: dict[str, str] = {}
    for (value,) in sorted(frame.where(label.isNotNull()).select(label).distinct().head(_MAX_CHECKED_CLASSES)):
        first_value = first_by_key.setdefault(value.casefold().removesuffix("."), value)
        if first_value != value:
            logger.warning("The label %r has both %r and %r, which are two classes.", name, first_value, value)
