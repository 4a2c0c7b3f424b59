"""The bins of numbers and the parts of dates, for one value or an Arrow array."""

import bisect
import datetime
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from sparkenc._derivations import Bins, Derivation
from sparkenc.local.time_zones import parse_time_zone


def find_interval(bins: Bins, number: Any) -> str:
    return bins.intervals[bisect.bisect_left(bins.edges, float(number))]


def get_date_part(wall_clock: datetime.datetime, part: str) -> int:
    return _extract_part(pd.Timestamp(wall_clock), part)


def derive_categories(derivation: Derivation, array: pa.Array) -> list[Any] | None:
    """Return the category of each value, or None if the values of this array must be converted one by one."""
    if array.null_count:
        return None
    if isinstance(derivation, Bins):
        if not (pa.types.is_integer(array.type) or pa.types.is_floating(array.type)):
            return None
        numbers = array.to_numpy().astype(float)
        indices = np.where(np.isnan(numbers), -1, np.searchsorted(derivation.edges, numbers))
        return np.array([*derivation.intervals, None], object)[indices].tolist()
    if not pa.types.is_timestamp(array.type):
        return None
    times = pd.DatetimeIndex(array.to_numpy())
    if array.type.tz:
        times = times.tz_localize("UTC").tz_convert(parse_time_zone(derivation.time_zone)).tz_localize(None)
    return _extract_part(times, derivation.part).tolist()


def _extract_part(times: pd.Timestamp | pd.DatetimeIndex, part: str) -> Any:
    if part == "week":
        return times.isocalendar().week
    return getattr(times, {"weekday": "day_of_week", "dayofyear": "day_of_year"}.get(part, part))
