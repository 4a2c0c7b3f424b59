"""The specification of point-in-time statistics, and its resolution from parameters."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, field

import pandas as pd

from sparkenc._engine.schema.categories import InputColumn
from sparkenc._engine.schema.sql_types import is_numeric
from sparkenc.exceptions import InvalidParameterError

Duration = float | str

_UNIT_NAMES = {"d": "D", "h": "h", "m": "min", "s": "s", "ms": "ms", "us": "us"}
_SIMPLE_DURATION = re.compile(r"(\d+) ?(?:(d)(?:ays?)?|(h)(?:ours?)?|(m)(?:in(?:ute)?s?)?|(s)(?:ec(?:ond)?s?)?)")


@dataclass(frozen=True)
class Variant:
    """One weighting of the past: decay by `half_life`, a window of the last `period_count` periods, or neither.

    Its outputs end in `suffix`. Without a suffix it has none, and only supplies the sums of the windows.
    """

    suffix: str | None = ""
    half_life: float | None = None
    period_count: int | None = None


@dataclass(frozen=True)
class TimeSpec:
    """Lengths are in the unit of `order`: days for dates and microseconds for timestamps.

    The windows come last in `variants`, directly after the variant that has no decay.
    """

    order: InputColumn
    gap: float = 0.0
    period: float | None = None
    retention: float | None = None
    variants: list[Variant] = field(default_factory=lambda: [Variant()])
    tracks_recency: bool = False

    @property
    def cumulative_variants(self) -> list[Variant]:
        return [variant for variant in self.variants if variant.period_count is None]

    @property
    def step(self) -> int:
        """The distance between neighbouring positions: 1, or 0 for a continuous order."""
        return int(self.order.sql_type == "long" or not is_numeric(self.order.sql_type))

    @property
    def recency_unit(self) -> float:
        """A day for times, and otherwise 1."""
        return 1.0 if is_numeric(self.order.sql_type) else _convert_to_order_unit("1 day", self.order)

    def get_source_slot(self, slot: int) -> int:
        """Return the index of the cumulative variant from whose sums the variant at `slot` is computed."""
        return min(slot, len(self.cumulative_variants) - 1)


@dataclass(frozen=True)
class TimeConfig:
    """The parameters that concern time, as the user gave them."""

    order_column: str | None = None
    gap: Duration | None = None
    half_lives: Sequence[Duration] = ()
    period: Duration | None = None
    windows: Sequence[Duration] = ()
    retention: Duration | None = None
    tracks_recency: bool = False


def resolve_time(config: TimeConfig, order: InputColumn | None) -> TimeSpec | None:
    """Return the specification, or None without an order column."""
    gap, period, retention = (
        None if value is None else _convert_duration(name, value, order)
        for name, value in [("gap", config.gap), ("period", config.period), ("retention", config.retention)]
    )
    half_lives = {_convert_duration("halfLife", value, order): value for value in config.half_lives}
    windows = {_convert_duration("windows", value, order): value for value in config.windows}
    if order is None:
        if config.tracks_recency:
            raise InvalidParameterError("stats=['recency'] needs an orderCol to measure it along. Set orderCol.")
        return None
    period = period or min(windows, default=None)
    if period and TimeSpec(order).step and period != int(period):
        raise InvalidParameterError(
            f"period={config.period or windows[period]!r} is not a multiple of the resolution of {order.name!r}, "
            f"a {order.sql_type}. Give a longer period, or order by a finer type."
        )
    if retention and retention < max(windows, default=0):
        raise InvalidParameterError(
            f"retention={config.retention!r} is shorter than the window {windows[max(windows)]!r}. Lengthen retention."
        )
    variants = [
        Variant(f"_hl{_abbreviate_duration(value)}" if len(half_lives) > 1 else "", half_life=length)
        for length, value in half_lives.items()
    ]
    if windows or not variants:
        variants.append(Variant(None if variants else ""))
    for length, value in windows.items():
        period_count = length / (period or length)
        if not math.isclose(period_count, round(period_count)):
            raise InvalidParameterError(
                f"windows has {value!r}, which is not a multiple of the period, "
                f"{config.period or windows[min(windows)]!r}. Set a period that divides every window."
            )
        variants.append(Variant(f"_{_abbreviate_duration(value)}", period_count=round(period_count)))
    return TimeSpec(order, gap or 0.0, period, retention, variants, config.tracks_recency)


def _convert_duration(parameter: str, value: Duration, order: InputColumn | None) -> float:
    if order is None:
        raise InvalidParameterError(f"{parameter}={value!r} needs an orderCol to measure it along. Set orderCol.")
    if is_numeric(order.sql_type) == isinstance(value, str):
        expected = "a number" if is_numeric(order.sql_type) else "a duration such as '7 days'"
        raise InvalidParameterError(
            f"{parameter}={value!r} does not suit {order.name!r}, a {order.sql_type}. Give {expected}."
        )
    return _convert_to_order_unit(value, order) if isinstance(value, str) else value


def _convert_to_order_unit(duration: str, order: InputColumn) -> float:
    return pd.Timedelta(duration) / pd.Timedelta(1, "D" if order.sql_type == "date" else "us")


def _abbreviate_duration(value: Duration) -> str:
    """Return a duration for a column name, in the user's unit or else in the largest one that divides it.

    >>> [_abbreviate_duration(value) for value in ("7 days", "24 hours", "1 days 12:00:00", 7.0, 0.5)]
    ['7d', '24h', '36h', '7', '0_5']
    """
    if not isinstance(value, str):
        return f"{value:.15g}".replace(".", "_").replace("-", "minus").replace("+", "")
    if match := _SIMPLE_DURATION.fullmatch(value.strip().lower()):
        return "".join(filter(None, match.groups()))
    counts = {name: pd.Timedelta(value) / pd.Timedelta(1, unit) for name, unit in _UNIT_NAMES.items()}
    return next(f"{count:.0f}{name}" for name, count in counts.items() if count == int(count) or name == "us")
