"""SQL that turns the values of a source column into categories."""

from sparkenc._category_text import NO_BREAK_SPACES, WHITE_SPACE
from sparkenc._derivations import Bins
from sparkenc._export.dates import format_date_part
from sparkenc._export.dialects import Dialect
from sparkenc.local.description import InputColumn


def format_category(dialect: Dialect, column: InputColumn, value: str) -> str:
    """Return SQL for the category of `value`, which is a value or an array element of `column`."""
    if isinstance(column.derivation, Bins):
        return _format_interval(dialect, column.derivation, format_category(dialect, column.source, value))
    if column.derivation:
        return format_date_part(dialect, column.derivation, value)
    if column.sql_type in ("float", "double"):
        subject = f"NaN as null in the {column.sql_type} column {column.name!r}"
        return dialect.format_operation("nan_to_null", subject, dialect.format_cast(value, column.sql_type))
    steps = column.text_normalization
    for step in ("nfkc" if "nfkc" in steps else "nfc", "lower", "trim"):
        if step in steps:
            characters = (NO_BREAK_SPACES, " " * len(NO_BREAK_SPACES), WHITE_SPACE) if step == "trim" else ()
            subject = f"textNormalization={step!r} for the column {column.name!r}"
            dialect.require_operation(step, subject)
            value = dialect.format_operation(step, subject, value, *map(dialect.format_text, characters))
    if column.null_values:
        null_values = ", ".join(map(dialect.format_text, column.null_values))
        return f"CASE WHEN {value} IN ({null_values}) THEN NULL ELSE {value} END"
    return value


def format_key_comparison(dialect: Dialect, column: InputColumn, category: str, key: str) -> str:
    """Return the join condition between a category of `column` and the key of a lookup table."""
    is_time = column.sql_type in ("date", "timestamp", "timestamp_ntz")
    return dialect.compare_null_safe(category, key, "'1970-01-01'" if is_time else "'0'")


def _format_interval(dialect: Dialect, bins: Bins, value: str) -> str:
    number = value if bins.source_type == "double" else dialect.format_cast(value, "double")
    conditions = [f"{number} <= {dialect.format_number(edge, is_integer=False)}" for edge in bins.edges]
    cases = zip([*conditions, f"{number} IS NOT NULL"], map(dialect.format_text, bins.intervals), strict=True)
    return f"CASE {' '.join(f'WHEN {condition} THEN {interval}' for condition, interval in cases)} END"
