"""Parsing common date formats, by rewriting them to ISO 8601."""

from __future__ import annotations

from pyspark.sql import Column
from pyspark.sql import functions as F

from sparkenc.cli.io.text.profile import CellKind, ColumnProfile
from sparkenc.exceptions import InvalidDataError

_MONTHS = "janfebmaraprmayjunjulaugsepoctnovdec"
_DATE_FIELDS = r"^(\w+)[-/. ]+(\w+)[-/., ]+(\d+)"
_TIME_OF_DAY = r"(?i)[T ,](\d\d?)(:\d\d(?::\d\d(?:\.\d+)?)?) ?([ap]m)? ?(.*)$"


def infer_date_order(name: str, profile: ColumnProfile, option: str | None, training_order: str | None) -> str | None:
    """Return "dmy" or "mdy" for the column's dates such as 01/02/2024, or None if it has none."""
    day_first, month_first = profile.get(CellKind.DAY_FIRST), profile.get(CellKind.MONTH_FIRST)
    if day_first and month_first:
        raise InvalidDataError(
            f"Column {name!r} has both {day_first.example!r} and {month_first.example!r}. "
            "Write all its dates in one format, such as 2024-01-31."
        )
    order = option or ("dmy" if day_first else "mdy" if month_first else training_order)
    if order is None and (ambiguous := profile.get(CellKind.DAY_OR_MONTH_FIRST)):
        raise InvalidDataError(
            f"In column {name!r}, {ambiguous.example!r} may have the day or the month first. "
            "Set --date-order dmy or --date-order mdy."
        )
    return order


def parse_timestamp(text: Column, order: str | None, time_zone: str) -> Column:
    """Return null where `text` is not a date. A time without a zone is in `time_zone`."""
    first, second, third = (F.lower(F.regexp_extract(text, _DATE_FIELDS, group)) for group in (1, 2, 3))
    year_first = first.rlike(r"^\d{4}$")
    month_first = first.rlike("^[a-z]") | (F.lit(order == "mdy") & ~second.rlike("^[a-z]"))
    year = F.when(year_first, first).otherwise(third)
    month = F.when(~year_first & month_first, first).otherwise(second)
    day = F.when(year_first, third).when(month_first, second).otherwise(first)

    # Two-digit years follow POSIX: 69 is 1969 and 68 is 2068.
    century = F.when(F.length(year) != 2, "").when(year >= "69", "19").otherwise("20")
    month_number = (F.position(F.substring(month, 1, 3), F.lit(_MONTHS)) + 2) / 3
    month = F.when(month.rlike("^[a-z]"), month_number.cast("int").cast("string")).otherwise(month)

    hour, minutes, meridiem, zone = (F.regexp_extract(text, _TIME_OF_DAY, group) for group in (1, 2, 3, 4))
    hours = F.when(hour != "", hour.cast("int"))
    hours = F.when(meridiem == "", hours).otherwise(hours % 12 + (F.lower(meridiem) == "pm").cast("int") * 12)
    time_of_day = F.coalesce(F.concat(hours.cast("string"), minutes), F.lit("0:00"))
    seconds = F.when(time_of_day.rlike(":.*:"), "").otherwise(":00")
    zone = F.when(zone == "", f" {time_zone}").otherwise(zone)
    iso = F.concat(F.concat_ws("-", F.concat(century, year), month, day), F.lit(" "), time_of_day, seconds, zone)
    return F.try_to_timestamp(F.when(text.isNotNull(), iso))
