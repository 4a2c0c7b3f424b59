"""Whether text can be converted to doubles without losing information."""

from __future__ import annotations

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

_EXACT_DOUBLE_DIGITS = 15  # Every decimal of this many significant digits survives conversion to a double.
_CODE_LIKE_EXPONENT = r"(?i)^\W*\d+e\d+\W*$"  # Programs print an exponent with a sign or after a decimal point.


def loses_digits(text: Column, number: Column) -> Column:
    """Return whether the significant digits of `text` cannot be recovered from `number`, its value as a double."""
    digits = _extract_significant_digits(text)
    # Java before 19 prints some doubles with more digits than necessary, as 2E23 is 1.9999999999999998E23.
    rounded = F.format_string(f"%.{_EXACT_DOUBLE_DIGITS - 1}e", number)
    is_recoverable = digits.isin(*map(_extract_significant_digits, (number.cast("string"), rounded)))
    return ~is_recoverable | text.rlike(rf"^-?\d{{{_EXACT_DOUBLE_DIGITS + 1},}}$")


def _extract_significant_digits(text: Column) -> Column:
    return F.regexp_replace(F.regexp_replace(text, r"[eE].*|\D", ""), "^0+|0+$", "")


def find_lossy_numbers(frame: DataFrame, columns: list[tuple[Column, Column]]) -> dict[int, str]:
    """Return an example cell for the index of each pair of text and double in `columns` that loses information.

    A cell loses information if digits are rounded away, if it may be a code such as 2E2, or if another text has
    the same value, as 1.1 and 1.10 do.
    """
    if not columns:
        return {}
    cells = F.array(*(F.struct(text.alias("text"), number.alias("number")) for text, number in columns))
    text, number = F.col("text"), F.col("number")
    values = (
        frame.select(F.posexplode(cells).alias("index", "cell"))
        .select("index", "cell.*")
        .where(number.isNotNull())
        .groupBy("index", number)
        .agg(F.max(text).alias("text"), F.min(text).alias("other_text"))
    )
    # Spark groups -0.0 with 0.0, although a double keeps the sign.
    is_merged = F.regexp_replace(text, "^-", "") != F.regexp_replace("other_text", "^-", "")
    is_lossy = is_merged | text.rlike(_CODE_LIKE_EXPONENT) | loses_digits(text, number)
    return {row[0]: row[1] for row in values.where(is_lossy).groupBy("index").agg(F.min(text)).collect()}
