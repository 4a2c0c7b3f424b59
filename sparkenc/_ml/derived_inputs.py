"""Which columns `numBins` and `dateParts` apply to."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from pyspark.sql import DataFrame
from pyspark.sql.types import DataType

from sparkenc._derivations import name_date_part
from sparkenc._engine.schema.categories import InputColumn
from sparkenc._engine.schema.columns import ColumnResolver
from sparkenc._engine.schema.derived import bin_columns, split_dates
from sparkenc._engine.schema.sql_types import get_sql_type, is_numeric, is_temporal
from sparkenc._text import format_names, suggest_name
from sparkenc.exceptions import InvalidParameterError


def resolve_derived_inputs(df: DataFrame, input_names: list[str], bins: Any, date_parts: Any) -> dict[str, InputColumn]:
    """Return the inputs that the values of `numBins` and `dateParts` derive, by name.

    `input_names` are columns of `df`, or parts of one, such as `ordered_hour`.
    """
    if not (bins or date_parts):
        return {}
    columns = ColumnResolver(df)
    source_names = list(dict.fromkeys(_find_source_name(name, columns, date_parts) for name in input_names))
    parts_by_column = _assign_to_columns("dateParts", date_parts, source_names, columns, is_temporal)
    bin_counts = _assign_to_columns("numBins", bins, source_names, columns, is_numeric)
    return split_dates(df, parts_by_column) | bin_columns(df, bin_counts)


def _find_source_name(name: str, columns: ColumnResolver, date_parts: Any) -> str:
    """Return the column whose date part is called `name`, or otherwise `name`."""
    source_name = name.rpartition("_")[0]
    parts = date_parts.get(source_name, []) if isinstance(date_parts, Mapping) else date_parts or []
    is_part = any(name == name_date_part(source_name, part) for part in parts)
    return source_name if is_part and name not in columns and source_name in columns else name


def _assign_to_columns(
    parameter: str, value: Any, names: Sequence[str], columns: ColumnResolver, accepts_type: Callable[[str], bool]
) -> Mapping[str, Any]:
    """Return a parameter's value by column. A single value applies to each of `names` that has a suitable type."""
    if not value or isinstance(value, Mapping):
        for name in (value or {}).keys() - set(names):
            raise InvalidParameterError(f"{parameter} names {name!r}, which is no input. {suggest_name(name, names)}")
        return value or {}

    def get_type(name: str) -> DataType:
        return columns.resolve_column(name, "inputCols")[1]

    selected_names = [name for name in names if name in columns and accepts_type(get_sql_type(get_type(name)) or "")]
    if not selected_names:
        inputs = format_names(f"{name} ({get_type(name).simpleString()})" for name in names)
        raise InvalidParameterError(
            f"{parameter}={value!r} applies to none of the named inputs{': ' * bool(inputs)}{inputs}. "
            f"Name a column of a suitable type in inputCols or crosses, or remove {parameter}."
        )
    return dict.fromkeys(selected_names, value)
