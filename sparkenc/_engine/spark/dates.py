"""Spark SQL for the parts of a date, which the session's time zone does not affect."""

from sparkenc._engine.spark import sql


def format_wall_clock(instant: str, time_zone: str) -> str:
    """Return the `timestamp_ntz` of an instant in `time_zone`. A cast would apply the session's zone."""
    microseconds = f"unix_micros(from_utc_timestamp({instant}, {sql.format_string(time_zone)}))"
    return f"(TIMESTAMP_NTZ '1970-01-01 00:00:00' + INTERVAL '0.000001' SECOND * {microseconds})"


def format_date_part(value: str, sql_type: str, part: str, time_zone: str) -> str:
    """Return `part` of a date, a `timestamp_ntz`, or a `timestamp` in `time_zone`."""
    wall_clock = format_wall_clock(value, time_zone) if sql_type == "timestamp" else f"CAST({value} AS timestamp_ntz)"
    return f"bigint({'weekofyear' if part == 'week' else part}({wall_clock}))"
