"""Writing JSON Lines, and the JSON of nested values in CSV cells."""

from __future__ import annotations

from pyspark.sql import DataFrame
from pyspark.sql import types as T

from sparkenc.exceptions import InvalidTypeError

# Spark's default patterns drop microseconds, and the seconds of historical zone offsets.
TIMESTAMP_OPTIONS = {
    "timestampFormat": "yyyy-MM-dd'T'HH:mm:ss.SSSSSSXXXXX",
    "timestampNTZFormat": "yyyy-MM-dd'T'HH:mm:ss.SSSSSS",
    "timeFormat": "HH:mm:ss.SSSSSS",
}
JSON_OPTIONS = TIMESTAMP_OPTIONS | {"ignoreNullFields": "false"}


def write_json(frame: DataFrame, uri: str, compression: str) -> None:
    for field in frame.schema:
        require_json_compatible(field.name, field.dataType)
    frame.write.options(**JSON_OPTIONS).json(uri, compression=compression)


def require_json_compatible(column_name: str, data_type: T.DataType) -> None:
    """Raise if `data_type` contains a map whose keys Spark would print in their internal representation."""
    if isinstance(data_type, T.StructType):
        for field in data_type:
            require_json_compatible(column_name, field.dataType)
    elif isinstance(data_type, T.ArrayType):
        require_json_compatible(column_name, data_type.elementType)
    elif isinstance(data_type, T.MapType):
        if not isinstance(data_type.keyType, T.StringType | T.NumericType | T.BooleanType):
            raise InvalidTypeError(
                f"Column {column_name!r} has map keys of type {data_type.keyType.simpleString()}, which a text "
                "format cannot store. Set an --output without a suffix to write Parquet."
            )
        require_json_compatible(column_name, data_type.valueType)
