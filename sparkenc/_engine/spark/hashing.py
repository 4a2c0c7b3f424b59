"""SQL for the bucket of a category. `sparkenc.local.categories` has the same rules in Python.

The SQL export uses this module, so it must not import pyspark.
"""

from collections.abc import Sequence

from sparkenc._category_text import FRACTION_STEPS, MAX_FRACTION_STEPS, NULL_TEXT, SEPARATOR
from sparkenc._engine.spark import sql


def format_bucket(values: Sequence[str], sql_types: Sequence[str], bucket_count: int, integers_as_long: bool) -> str:
    """Return the CRC-32 of the text of the canonical `values`, modulo `bucket_count`."""
    texts = [
        f"coalesce({_format_text(value, sql_type, integers_as_long)}, {sql.format_string(NULL_TEXT)})"
        for value, sql_type in zip(values, sql_types, strict=True)
    ]
    text = sql.format_call("concat_ws", [sql.format_string(SEPARATOR), *texts])
    return f"int(crc32(binary({text})) % {bucket_count})"


def _format_text(value: str, sql_type: str, integers_as_long: bool) -> str:
    """Java and Python print fractions differently, so those are counted in millionths, or else as their bits."""
    if not sql_type.startswith(("float", "double", "decimal")):
        return f"string(unix_micros({value}))" if sql_type == "timestamp" else f"string({value})"
    number, max_steps = f"double({value})", f"{MAX_FRACTION_STEPS}D"
    steps = f"{number} * {FRACTION_STEPS} + 0.5D"
    fraction = f"string(floor(IF(abs({steps}) > {max_steps}, sign({steps}) * {max_steps}, {steps})))"
    if not integers_as_long:
        return fraction
    if sql_type.startswith("decimal"):
        is_integral, digits = f"{value} % 1 = 0", f"string(CAST({value} AS decimal(38,0)))"
    else:
        is_integral, digits = f"{number} = rint({number}) AND abs({number}) < pow(2, 63)", f"string(bigint({number}))"
    is_large = f"abs({number}) * {FRACTION_STEPS} > {max_steps} AND abs({number}) < double('inf')"
    bits = f"string({sql.format_double_bits(number)})"
    return f"CASE WHEN {is_integral} THEN {digits} WHEN {is_large} THEN {bits} ELSE {fraction} END"
