"""`orderCol` as numbers: a position for arithmetic, and a long rank for window frames."""

import math

from sparkenc._engine.schema.categories import InputColumn
from sparkenc._engine.schema.rows import ORDER_VALUE
from sparkenc._engine.schema.spec import TargetSpec
from sparkenc._engine.spark import sql

_INTEGER_POSITIONS = {
    "long": ORDER_VALUE,
    "date": f"bigint(unix_date({ORDER_VALUE}))",
    "timestamp": f"unix_micros({ORDER_VALUE})",
    # Built from its fields, because a cast would apply the session's time zone.
    "timestamp_ntz": f"(((unix_date(date({ORDER_VALUE})) * 24L + hour({ORDER_VALUE})) * 60 + minute({ORDER_VALUE}))"
    f" * 60000000 + bigint(extract(SECOND FROM {ORDER_VALUE}) * 1000000))",
}


def format_position(order: InputColumn) -> str:
    return _INTEGER_POSITIONS.get(order.sql_type, f"double({ORDER_VALUE})")


def format_rank(order: InputColumn, delay: float = 0) -> str:
    """Return SQL for a long that sorts as the position plus `delay` does."""
    if order.sql_type in _INTEGER_POSITIONS:
        return f"({format_position(order)} + {math.ceil(delay)}L)"
    return sql.format_double_bits(f"({format_position(order)} + {sql.format_double(delay)})")


def format_decayed(target: TargetSpec, amount: str, reference: float, inverse: bool = False) -> str:
    """Return SQL for the value at `reference` of an amount at the row's position, or the reverse."""
    if not (target.order and target.half_life):
        return amount
    age = f"({sql.format_double(reference)} - {format_position(target.order)}) / {sql.format_double(target.half_life)}"
    return f"{amount} * pow({2 if inverse else 0.5}D, {age})"
