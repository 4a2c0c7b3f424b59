"""The parameters of point-in-time statistics."""

from __future__ import annotations

import datetime
from collections.abc import Sequence
from typing import Any

from sparkenc._engine.schema.time_spec import TimeConfig
from sparkenc._ml.column_params import TableParams
from sparkenc._ml.params import ValidatedParam
from sparkenc._ml.validators import DURATION, NAME, POSITIVE_DURATION, accept_list

Duration = float | str | datetime.timedelta

_DURATIONS = accept_list(POSITIVE_DURATION, "a list of those")


class TimeParams(TableParams):
    orderCol: ValidatedParam[str | None] = ValidatedParam(
        None, NAME, "A time or sequence. Each row is then encoded from strictly earlier training rows only."
    )
    getOrderCol, setOrderCol = orderCol.create_accessors()

    gap: ValidatedParam[Duration | None] = ValidatedParam(
        None, DURATION, "A row ignores training rows younger than this: a number, or a duration for times."
    )
    getGap, setGap = gap.create_accessors()

    halfLife: ValidatedParam[Duration | Sequence[Duration] | None] = ValidatedParam(
        None,
        POSITIVE_DURATION | _DURATIONS,
        "The age at which a row has half its weight. Several give an output each, such as `<col>_mean_hl7d`.",
    )
    getHalfLife, setHalfLife = halfLife.create_accessors()

    period: ValidatedParam[Duration | None] = ValidatedParam(
        None,
        POSITIVE_DURATION,
        """A row sees completed periods of this length only, like a model that is retrained once per period. The
        default is the shortest of `windows`, or else no period: a row sees all earlier rows.""",
    )
    getPeriod, setPeriod = period.create_accessors()

    windows: ValidatedParam[Sequence[Duration] | None] = ValidatedParam(
        None,
        accept_list(POSITIVE_DURATION, "a list of numbers above zero, or of durations such as '7 days'"),
        "Also give each statistic over these trailing windows of whole periods, such as `<col>_mean_7d`.",
    )
    getWindows, setWindows = windows.create_accessors()

    retention: ValidatedParam[Duration | None] = ValidatedParam(
        None, POSITIVE_DURATION, "Older periods are merged into one, which bounds the size of an updated model."
    )
    getRetention, setRetention = retention.create_accessors()

    def _get_time_config(self) -> TimeConfig:
        values: dict[str, Any] = self._get_set_values()  # Their validators have turned each timedelta into text.
        half_life = values.get("halfLife", [])
        return TimeConfig(
            order_column=self.getOrderCol(),
            gap=values.get("gap"),
            half_lives=half_life if isinstance(half_life, list) else [half_life],
            period=values.get("period"),
            windows=values.get("windows", []),
            retention=values.get("retention"),
        )
