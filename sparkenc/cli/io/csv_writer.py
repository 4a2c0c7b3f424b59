"""Writing CSV and TSV, with formulas escaped."""

from __future__ import annotations

import re
from collections.abc import Sequence

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F
from pyspark.sql import types as T

from sparkenc.cli.io.input_table import InputTable
from sparkenc.cli.io.json_writer import JSON_OPTIONS, TIMESTAMP_OPTIONS, require_json_compatible
from sparkenc.cli.io.raw_table import get_column
from sparkenc.exceptions import InvalidTypeError

# Python's `re` and Java both run these patterns. Some spreadsheets accept the full-width signs too.
_EQUALS, _OPERATORS = "=\uff1d", "-+@\uff0d\uff0b\uff20"
_LEADING_SPACE = r"(?s)^[\x00-\x20\xa0]*"
_FUNCTION_CALL = r"[A-Za-z\xc0-\uffff][\d._]*\s*\("
_FORMULA = rf"{_LEADING_SPACE}([{_EQUALS}]\s*\S|[{_OPERATORS}].*({_FUNCTION_CALL}|[|!]\s*[\w'\"$]))"
"""Text after =, or after + - @ if it calls a function or refers to another program (|) or sheet (!)."""
_FORMULA_PREFIX = rf"{_LEADING_SPACE}(?![-+]?[\d.,]+([eE][-+]?\d+)?$)[{_OPERATORS}{_EQUALS}]"
"""Any text that starts like a formula and is not a number."""
_PATTERN_BY_ESCAPE_OPTION = {None: _FORMULA, True: _FORMULA_PREFIX, False: None}


def escape_formulas(frame: DataFrame, option: bool | None) -> DataFrame:
    """Return `frame` with ' before each cell and column name that `option`, the flag's value, selects."""
    pattern = _PATTERN_BY_ESCAPE_OPTION[option]
    if pattern is None:
        return frame
    cells = []
    for field in frame.schema:
        cell = get_column(field.name)
        if isinstance(field.dataType, T.StringType):
            cell = F.when(cell.rlike(pattern), F.concat(F.lit("'"), cell)).otherwise(cell)
        cells.append(cell.alias("'" + field.name if re.search(pattern, field.name) else field.name))
    return frame.select(cells)


def count_formulas(frame: DataFrame, added_names: Sequence[str], option: bool | None) -> int:
    """Return how many cells and names of `frame`, and of `added_names`, `escape_formulas` changes."""
    pattern = _PATTERN_BY_ESCAPE_OPTION[option]
    if pattern is None:
        return 0
    text_columns = [get_column(field.name) for field in frame.schema if isinstance(field.dataType, T.StringType)]
    counts = frame.select([F.count_if(cell.rlike(pattern)) for cell in text_columns]).head() if text_columns else None
    return sum(counts or []) + sum(bool(re.search(pattern, name)) for name in [*frame.columns, *added_names])


def write_csv(frame: DataFrame, uri: str, file_format: str, table: InputTable, compression: str) -> None:
    """Write `frame`. If `table` had semicolons and decimal commas, so does the output."""
    delimiter = "\t" if file_format == "tsv" else ";" if table.delimiter == ";" else ","
    has_decimal_comma = delimiter != "," and any(each.style == "comma" for each in table.converted_types.values())
    cells = [_format_cell(field, has_decimal_comma).alias(field.name) for field in frame.schema]
    frame.select(cells).write.options(**TIMESTAMP_OPTIONS).csv(
        uri,
        header=True,
        sep=delimiter,
        escape='"',
        ignoreLeadingWhiteSpace=False,
        ignoreTrailingWhiteSpace=False,
        compression=compression,
    )


def _format_cell(field: T.StructField, has_decimal_comma: bool) -> Column:
    value, data_type = get_column(field.name), field.dataType
    if isinstance(data_type, T.UserDefinedType | T.BinaryType):
        raise InvalidTypeError(
            f"Column {field.name!r} is of type {data_type.typeName().removesuffix('udt')}, which CSV cannot store. "
            "Set an --output without .csv to write Parquet."
        )
    if data_type.typeName() in ("array", "map", "struct", "variant"):
        require_json_compatible(field.name, data_type)
        return F.to_json(value, JSON_OPTIONS)
    if isinstance(data_type, T.FractionalType) and has_decimal_comma:
        return F.translate(value.cast("string"), ".", ",")
    return value
