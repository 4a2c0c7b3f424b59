"""Reading the formats that declare their types: tables, Parquet, ORC, Delta and JSON Lines."""

from __future__ import annotations

import logging
from collections.abc import Collection
from decimal import Decimal
from urllib.parse import unquote

from pyspark.sql import Column, DataFrame, SparkSession
from pyspark.sql import functions as F
from pyspark.sql import types as T

from sparkenc._text import escape_glob
from sparkenc.cli.io.catalog import TABLE_PREFIX
from sparkenc.cli.io.formats import require_delta
from sparkenc.cli.io.precision import loses_digits
from sparkenc.cli.io.raw_table import CORRUPT_RECORD, MAX_EXCERPT_CHARACTERS, ROW_ORDER, build_row_order, get_column
from sparkenc.cli.io.sources import Source
from sparkenc.exceptions import InvalidDataError

logger = logging.getLogger("sparkenc")


def read_typed_source(source: Source, spark: SparkSession, numeric_columns: Collection[str]) -> DataFrame:
    """Return the rows of `source`. `numeric_columns`, in lower case, keep the types that Spark infers."""
    if source.format == "table":
        return spark.read.table(source.name.removeprefix(TABLE_PREFIX))
    if source.format == "delta":
        require_delta(spark)
        return spark.read.format("delta").load(source.paths[0].uri)
    paths = [escape_glob(path.uri) for path in source.paths]
    frame = spark.read.load(paths, source.format, mergeSchema=True, columnNameOfCorruptRecord=CORRUPT_RECORD)
    text_types = _find_lossy_partition_columns(frame)
    if source.format == "json":
        if CORRUPT_RECORD in frame.columns:
            raise _describe_corrupt_json(source, spark, paths)
        text_types |= _find_lossy_json_columns(frame, paths)
    text_types = {name: data_type for name, data_type in text_types.items() if name.casefold() not in numeric_columns}
    if text_types:
        logger.warning("Reading the numbers in %s as text, to keep all their digits.", ", ".join(map(repr, text_types)))
        frame = spark.read.load(paths, source.format, _replace_types(frame.schema, text_types))
    return frame.withColumn(ROW_ORDER, build_row_order())


def _describe_corrupt_json(source: Source, spark: SparkSession, paths: list[str]) -> InvalidDataError:
    # Spark rejects a query that reads the corrupt record column alone.
    schema = f"{CORRUPT_RECORD} string, {ROW_ORDER} string"
    rows = spark.read.json(paths, schema, columnNameOfCorruptRecord=CORRUPT_RECORD)
    line = rows.where(f"{CORRUPT_RECORD} IS NOT NULL").head(1)[0][0]
    return InvalidDataError(
        f"{source.name} must have one JSON object on each line, but has the line {line[:MAX_EXCERPT_CHARACTERS]!r}."
    )


def _find_lossy_partition_columns(frame: DataFrame) -> dict[str, T.DataType]:
    """Spark infers a partition column's type from directory names, and so reads `zip=007` as 7."""
    numeric_types = {field.name: field.dataType for field in frame.schema if isinstance(field.dataType, T.NumericType)}
    directory_names = {unquote(unquote(name)) for uri in frame.inputFiles() for name in uri.split("/")[:-1]}
    return {
        name: T.StringType()
        for name, _, value in (directory_name.partition("=") for directory_name in directory_names)
        if name in numeric_types and _changes_when_parsed(value, numeric_types[name])
    }


def _changes_when_parsed(text: str, data_type: T.DataType) -> bool:
    try:
        return str(float(text) if isinstance(data_type, T.DoubleType) else int(Decimal(text))) != text
    except (ArithmeticError, ValueError):  # The partition of null values, or a parent directory of the input.
        return False


def _find_lossy_json_columns(frame: DataFrame, paths: list[str]) -> dict[str, T.DataType]:
    """Spark infers double for a field with one fraction, and so rounds its 19-digit integers."""
    fields = [field for field in frame.schema if _replace_doubles(field.dataType) != field.dataType]
    if not fields:
        return {}
    text_types = {field.name: _replace_doubles(field.dataType) for field in fields}
    as_text = frame.sparkSession.read.json(paths, _replace_types(frame.schema, text_types))
    is_lossy = as_text.select([F.max(_has_lossy_double(get_column(field.name), field.dataType)) for field in fields])
    return {name: text_types[name] for name, flag in zip(text_types, is_lossy.collect()[0], strict=True) if flag}


def _replace_types(schema: T.StructType, types: dict[str, T.DataType]) -> T.StructType:
    return T.StructType([T.StructField(field.name, types.get(field.name, field.dataType)) for field in schema])


def _replace_doubles(data_type: T.DataType) -> T.DataType:
    """Return `data_type` with string in place of double, at any depth."""
    if isinstance(data_type, T.StructType):
        return _replace_types(data_type, {field.name: _replace_doubles(field.dataType) for field in data_type})
    if isinstance(data_type, T.ArrayType):
        return T.ArrayType(_replace_doubles(data_type.elementType))
    return T.StringType() if isinstance(data_type, T.DoubleType) else data_type


def _has_lossy_double(text: Column, inferred_type: T.DataType) -> Column:
    if isinstance(inferred_type, T.StructType):
        return F.array_max(F.array(*(_has_lossy_double(text[field.name], field.dataType) for field in inferred_type)))
    if isinstance(inferred_type, T.ArrayType):
        return F.exists(text, lambda element: _has_lossy_double(element, inferred_type.elementType))
    return loses_digits(text, text.cast("double")) if isinstance(inferred_type, T.DoubleType) else F.lit(False)
