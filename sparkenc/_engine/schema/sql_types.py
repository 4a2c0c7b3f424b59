"""The SQL types in which categories are compared."""

from pyspark.sql import types as T

_SQL_TYPES: dict[type, str] = {
    T.StringType: "string",
    T.CharType: "string",
    T.VarcharType: "string",
    T.NullType: "string",
    T.IntegralType: "long",
    T.FloatType: "float",
    T.DoubleType: "double",
    T.BooleanType: "boolean",
    T.DateType: "date",
    T.TimestampType: "timestamp",
    T.TimestampNTZType: "timestamp_ntz",
}


def get_sql_type(data_type: T.DataType) -> str | None:
    """Return the type in which a column's values are compared, or None if they cannot be categories."""
    if isinstance(data_type, T.DecimalType):
        return data_type.simpleString()
    return next((sql_type for cls, sql_type in _SQL_TYPES.items() if isinstance(data_type, cls)), None)


def is_numeric(sql_type: str) -> bool:
    return sql_type in ("long", "float", "double") or sql_type.startswith("decimal")


def is_temporal(sql_type: str) -> bool:
    return sql_type in ("date", "timestamp", "timestamp_ntz")


def is_hashable(data_type: T.DataType) -> bool:
    if isinstance(data_type, T.ArrayType):
        return is_hashable(data_type.elementType)
    if isinstance(data_type, T.StructType):
        return all(is_hashable(field.dataType) for field in data_type)
    if isinstance(data_type, T.UserDefinedType):
        return is_hashable(data_type.sqlType())
    return isinstance(data_type, T.AtomicType) and data_type.typeName() != "variant"


def format_cast(value: str, sql_type: str, function: str = "CAST") -> str:
    """The meaning of `timestamp` depends on spark.sql.timestampType, so the type is spelled out."""
    return f"{function}({value} AS {'timestamp_ltz' if sql_type == 'timestamp' else sql_type})"


def format_try_cast(value: str, sql_type: str) -> str:
    """Return null where the value does not fit. A double is cast through a decimal, or 2^63 would pass as a long."""
    source = format_try_cast(value, "decimal(38,0)") if sql_type == "long" else value
    return format_cast(source, sql_type, "try_cast")


def canonicalize_value(value: str, sql_type: str) -> str:
    """Return SQL in which NaN is null, -0.0 is 0.0, integers are long, and text is compared byte by byte."""
    if sql_type in ("float", "double"):
        return f"nanvl({sql_type}({value}) + {sql_type}(0), {sql_type}(NULL))"
    # `greatest` changes no value. But each plain alias of a column would double the constraints that the optimizer
    # infers for any column derived from it, such as a hash of the row.
    return f"greatest({format_cast(value, sql_type)}, NULL)"
