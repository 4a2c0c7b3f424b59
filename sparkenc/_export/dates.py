"""SQL for the parts of a date, which the time zone of the database session does not affect."""

import zoneinfo

from sparkenc._derivations import DatePart
from sparkenc._engine.spark import dates
from sparkenc._export.dialects import Dialect
from sparkenc.local.time_zones import parse_time_zone

_EXTRACT_FIELDS = {"dayofyear": "DOY", "weekday": "ISODOW"}
# PostgreSQL reads these names as abbreviations, which have no daylight saving time.
_ZONE_ALIASES = {"CET": "Europe/Brussels", "MET": "Europe/Brussels", "EET": "Europe/Athens", "WET": "Europe/Lisbon"}


def format_date_part(dialect: Dialect, derivation: DatePart, value: str) -> str:
    """Return SQL for the part of `value`, which has the training type."""
    part = derivation.part
    if dialect.is_spark:
        number = dates.format_date_part(value, derivation.source_type, part, derivation.time_zone)
    else:
        if derivation.source_type == "timestamp":
            value = _format_wall_clock(dialect, value, derivation.time_zone)
        number = f"EXTRACT({_EXTRACT_FIELDS.get(part, part.upper())} FROM {value})" + " - 1" * (part == "weekday")
    return dialect.format_operation("date_part", f"dateParts for the column {derivation.source_name!r}", number)


def _format_wall_clock(dialect: Dialect, instant: str, time_zone: str) -> str:
    zone = parse_time_zone(_ZONE_ALIASES.get(time_zone, time_zone))
    if isinstance(zone, zoneinfo.ZoneInfo):
        return f"({instant} AT TIME ZONE {dialect.format_text(zone.key)})"
    # Engines disagree on the sign of an offset that is written as a zone.
    offset = zone.utcoffset(None)
    assert offset is not None
    return f"(({instant} AT TIME ZONE 'UTC') + INTERVAL '{offset.total_seconds():.0f} seconds')"
