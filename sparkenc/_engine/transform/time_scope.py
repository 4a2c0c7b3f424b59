"""Which part of a model's history a DataFrame needs. The result affects speed and detail, and never safety."""

from dataclasses import dataclass, field

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from sparkenc._engine.spark import sql
from sparkenc._engine.statistics.periods import PERIOD_INDEX, add_period_index, format_labelled_checksum
from sparkenc._engine.statistics.timeline import Timeline, add_checksums, format_limit


@dataclass(frozen=True)
class TimeScope:
    """No row has a limit below `min_limit`, if that is known.

    `complete_ranges` are the indices of the periods of several times whose training rows the DataFrame holds exactly.
    `is_training_data` says that it holds the training rows of every period, and no other row.
    """

    min_limit: int | None = None
    complete_ranges: list[int] = field(default_factory=list)
    is_training_data: bool = False


def list_ranges(timeline: Timeline) -> list[int]:
    """Return the indices of the periods in which a row can see the earlier rows of its own period."""
    return [index for index, period in enumerate(timeline.periods) if period.is_range and not period.is_merged]


def measure_scope(prepared: DataFrame, timeline: Timeline, has_amounts: bool) -> TimeScope:
    """Run one job. `has_amounts` says whether the rows have their labels and weights."""
    time, ranges = timeline.time, list_ranges(timeline) if has_amounts else []
    min_limit = f"least(min({format_limit(time)}), {timeline.final_limit}L)"
    if not ranges:
        return TimeScope(prepared.selectExpr(min_limit).collect()[0][0])
    # Rows after the end of a range belong to no period, so the ends are boundaries too.
    bounds = sorted({key for period in timeline.periods for key in (period.first_key, period.last_key + 1)})
    aggregates = [min_limit, "count(*)", format_labelled_checksum(prepared.columns, time)]
    summaries = add_period_index(prepared, time, bounds).groupBy(PERIOD_INDEX).agg(*map(F.expr, aggregates)).collect()
    checksums = {bounds[index]: (row_count, checksum) for index, _, row_count, checksum in summaries if index >= 0}
    expected = [add_checksums(period.batches) for period in timeline.periods]
    is_complete = [
        checksums.get(period.first_key) == (each.row_count, each.labelled)
        for period, each in zip(timeline.periods, expected, strict=True)
    ]
    return TimeScope(
        min((summary[1] for summary in summaries), default=timeline.final_limit),
        [index for index in ranges if is_complete[index]],
        all(is_complete) and sum(summary[2] for summary in summaries) == sum(each.row_count for each in expected),
    )


def assert_scope(prepared: DataFrame, timeline: Timeline, scope: TimeScope) -> DataFrame:
    """Return rows that raise an error if a later read of their source has earlier times than `scope` covers."""
    if scope.min_limit is None:
        return prepared
    message = sql.format_string(
        f"The DataFrame now has earlier values in {timeline.time.order.name!r} than when transform was called. "
        "Call transform again, or cache the DataFrame first."
    )
    return prepared.where(f"IF({format_limit(timeline.time)} < {scope.min_limit}L, raise_error({message}), true)")
