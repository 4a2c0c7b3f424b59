"""The periods into which a model divides its training span.

A row's key is a long: its period number if `period` is set, and otherwise the rank of its time. A period holds the
keys from its first to its last. It is visible to a row once its last key is below that row's limit.
"""

import bisect
import math
from dataclasses import dataclass, replace
from typing import NamedTuple

from sparkenc._engine.schema.order import format_position, format_rank
from sparkenc._engine.schema.time_spec import TimeSpec
from sparkenc._engine.spark import sql


class RowChecksums(NamedTuple):
    """Of some rows. `labelled` covers times, inputs, labels and weights, and `keyed` times, inputs and row keys."""

    row_count: int
    labelled: int
    keyed: int


def add_checksums(checksums: list[RowChecksums]) -> RowChecksums:
    return RowChecksums(*map(sum, zip(*checksums, strict=True)))


@dataclass(frozen=True)
class Period:
    """`start` and `end` are the first and the last position. `batches` has an entry per `fit` or `update`."""

    first_key: int
    last_key: int
    start: float
    end: float
    batches: list[RowChecksums]
    is_merged: bool = False

    @property
    def is_range(self) -> bool:
        return self.first_key < self.last_key

    def with_batch(self, batch: "Period") -> "Period":
        return replace(self, batches=self.batches + batch.batches)


@dataclass(frozen=True)
class Timeline:
    """The periods that hold training rows, in order."""

    time: TimeSpec
    periods: list[Period]

    @property
    def end(self) -> float:
        return self.periods[-1].end

    @property
    def final_limit(self) -> int:
        """The lowest limit at which every period is visible."""
        return self.periods[-1].last_key + 1

    def find_period(self, key: int) -> int | None:
        """Return the index of the period that holds `key`."""
        index = self.count_visible(key)
        return index if index < len(self.periods) and self.periods[index].first_key <= key else None

    def count_visible(self, limit: int) -> int:
        return bisect.bisect_left(self.periods, limit, key=lambda period: period.last_key)

    def merge_oldest(self, count: int) -> "Timeline":
        """Return this timeline with its first `count` periods as one."""
        if count < 2:
            return self
        first, last = self.periods[0], self.periods[count - 1]
        checksums = add_checksums([batch for period in self.periods[:count] for batch in period.batches])
        merged = Period(first.first_key, last.last_key, first.start, last.end, [checksums], is_merged=True)
        return replace(self, periods=[merged, *self.periods[count:]])

    def apply_retention(self) -> "Timeline":
        """Merge the periods that end at least `retention` before the end of the span."""
        if not self.time.retention:
            return self
        return self.merge_oldest(sum(period.end <= self.end - self.time.retention for period in self.periods))

    def compute_final_weights(self, slot: int) -> list[float]:
        """Return the weight of each period's sums in the variant at `slot`, at the end of the span."""
        variant = self.time.variants[slot]
        if variant.period_count:
            return [float(period.first_key >= self.final_limit - variant.period_count) for period in self.periods]
        return [compute_decay(self.end - period.end, variant.half_life) for period in self.periods]


def compute_decay(age: float, half_life: float | None) -> float:
    return 0.5 ** (age / half_life) if half_life else 1.0


def format_decayed(amount: str, age: str, half_life: float | None) -> str:
    return f"{amount} * pow(0.5D, ({age}) / {sql.format_double(half_life)})" if half_life else amount


def format_key(time: TimeSpec) -> str:
    """Return SQL for the row's key."""
    return _format_period_number(time, format_position(time.order)) if time.period else format_rank(time.order)


def format_limit(time: TimeSpec) -> str:
    """Return SQL for the row's limit: it sees what is strictly earlier, and at least `gap` old."""
    if not time.gap:
        return format_key(time)
    delay = math.ceil(time.gap) if time.step else time.gap
    if not time.period:
        return f"({format_rank(time.order, -delay)} + 1)"
    offset = f"{delay - 1}L" if time.step else sql.format_double(delay)
    return _format_period_number(time, f"({format_position(time.order)} - {offset})")


def _format_period_number(time: TimeSpec, position: str) -> str:
    length = time.period or 1
    if time.step:  # In longs, because a double cannot hold every position.
        return f"(({position} - pmod({position}, {int(length)}L)) div {int(length)}L)"
    return f"floor({position} / {sql.format_double(length)})"
