"""The decays and windows that tuning tries, scaled to the span of the training rows."""

from dataclasses import replace

import pandas as pd

from sparkenc._config.selection import SELECTION
from sparkenc._engine.schema.categories import InputColumn
from sparkenc._engine.schema.sql_types import is_numeric
from sparkenc._engine.schema.time_spec import Duration, TimeConfig

_UNIT_NAMES = ("days", "hours", "minutes", "seconds")


def list_time_options(config: TimeConfig, order: InputColumn, span: float) -> dict[str, TimeConfig]:
    """Return variations of `config` by their parameters, or none if it sets these. `span` is in the unit of `order`."""
    if config.half_lives or config.windows or config.period or config.retention or not span:
        return {}
    thresholds, options = SELECTION.current, {}
    for share in thresholds.recent_span_shares:
        half_life = _round_duration(span * share, order)
        options[f"halfLife={half_life!r}"] = replace(config, half_lives=[half_life])
        period, window = (
            _round_duration(span * share / thresholds.periods_per_window, order, count)
            for count in (1, thresholds.periods_per_window)
        )
        options[f"period={period!r}, windows=[{window!r}]"] = replace(config, period=period, windows=[window])
    return options


def _round_duration(length: float, order: InputColumn, factor: int = 1) -> Duration:
    """Return `factor` times `length`, after rounding that to one digit and to at least the resolution of `order`."""

    def round_count(count: float) -> float:
        return float(f"{count:.1g}") * factor

    if is_numeric(order.sql_type):
        return int(round_count(max(length, 1))) if order.sql_type == "long" else float(f"{round_count(length):.12g}")
    duration = pd.Timedelta(max(length, 1), "D" if order.sql_type == "date" else "us")
    unit = next((name for name in _UNIT_NAMES if duration >= pd.Timedelta(1, name)), _UNIT_NAMES[-1])
    return f"{round_count(max(duration / pd.Timedelta(1, unit), 1)):.0f} {unit}"
