"""Sums over the earlier rows of a row's own period, by window functions. All features share one shuffle by period."""

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from sparkenc._config.performance import PERFORMANCE
from sparkenc._engine.spark import sql
from sparkenc._engine.spark.row_order import mark_shuffled
from sparkenc._engine.spark.search import format_constant_array
from sparkenc._engine.statistics.history import format_row_amounts
from sparkenc._engine.statistics.periods import PERIOD_INDEX, TIME_KEY, add_period_index
from sparkenc._engine.statistics.state import FittedStatistics
from sparkenc._engine.statistics.timeline import Timeline
from sparkenc._engine.transform.binding import name_group_column

LIMIT = sql.name_internal("limit")
VISIBLE_COUNT = sql.name_internal("visible_periods")  # Also the index of the period in which the row's limit lies.
RANGE_SUMS = sql.name_internal("range_sums")

_IS_QUERY, _RANGE, _RANK, _SCALED_RANK = map(sql.name_internal, ("is_query", "range", "rank", "scaled_rank"))
_PARTITIONS_PER_RANGE = 4  # Ranges are assigned by hash, so with fewer partitions several would share one task.
_RANK_BITS = 28


def _name_sum_column(feature_index: int, cell_column: str) -> str:
    return f"{sql.name_internal('range', feature_index)}_{cell_column}"


def add_range_sums(
    df: DataFrame, statistics: FittedStatistics, timeline: Timeline, ranges: list[int], columns: list[tuple[int, str]]
) -> DataFrame:
    """Add `RANGE_SUMS`: an element per feature and cell column of `columns`, null unless the row reads one of `ranges`.

    Each sums the rows that the row may see in the period that is not yet complete for it.
    """
    events = _create_events(df, statistics, timeline, ranges, {name for _, name in columns})
    is_large = statistics.row_count >= PERFORMANCE.current.min_range_partitioned_rows
    events = events.repartition(_PARTITIONS_PER_RANGE * len(ranges), _RANGE) if is_large else events.repartition(1)
    for feature_index in dict(columns):
        group, cell = name_group_column(feature_index), sql.name_internal("cell", feature_index)
        prefix = f"shiftleft(shiftright({sql.format_hash(group, _RANGE)}, {_RANK_BITS}), {_RANK_BITS})"
        events = events.selectExpr("*", f"{prefix} AS {cell}")
        if is_large:  # Spark sorts by one long with radix sort, which leaves the window's own sort nothing to move.
            events = events.sortWithinPartitions(F.expr(f"{cell} + {_SCALED_RANK}"))
        frame = "RANGE BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING"
        over = f"OVER (PARTITION BY {cell}, {group}, {_RANGE} ORDER BY {_RANK} {frame})"
        sums = {
            _name_sum_column(
                feature_index, name
            ): f"{'max' if name == 'latest' else 'sum'}({_name_amount(name)}) {over}"
            for owner, name in columns
            if owner == feature_index
        }
        events = events.selectExpr("*", *sql.format_aliases(sums)).drop(cell)
    sum_columns = [_name_sum_column(*column) for column in columns]
    events = events.selectExpr("*", f"{sql.format_array(sum_columns)} AS {RANGE_SUMS}").drop(*sum_columns)
    return mark_shuffled(events.where(_IS_QUERY) if timeline.time.gap else events)


def _name_amount(cell_column: str) -> str:
    return sql.name_internal(f"amount_{cell_column}")


def _create_events(
    df: DataFrame, statistics: FittedStatistics, timeline: Timeline, ranges: list[int], cell_columns: set[str]
) -> DataFrame:
    """Return the rows with their amounts. With a gap, a row contributes at its own time and reads at an earlier one."""
    periods, time = timeline.periods, timeline.time
    df = add_period_index(df, time, [period.first_key for period in periods])
    last_keys = [period.last_key if index in ranges else None for index, period in enumerate(periods)]
    contributes = f"{TIME_KEY} <= get({format_constant_array(last_keys, 'long')}, {PERIOD_INDEX})"
    range_index, rank = VISIBLE_COUNT, LIMIT
    if time.gap:
        df = df.selectExpr("*", f"explode(IF({contributes}, array(true, false), array(true))) AS {_IS_QUERY}")
        contributes = f"NOT {_IS_QUERY}"
        range_index, rank = f"IF({_IS_QUERY}, {VISIBLE_COUNT}, {PERIOD_INDEX})", f"IF({_IS_QUERY}, {LIMIT}, {TIME_KEY})"
    amounts = format_row_amounts(statistics.layout, timeline)
    added = {_name_amount(name): f"IF({contributes}, {amounts[name]}, NULL)" for name in sorted(cell_columns)}
    # Rows that read no range are spread over partitions of their own, so that they make no skewed task.
    reads_range = f"get({format_constant_array(last_keys, 'long')}, {range_index}) IS NOT NULL"
    added[_RANGE] = f"IF({reads_range}, {range_index}, -1 - spark_partition_id())"
    df = df.selectExpr("*", f"{rank} AS {_RANK}", *sql.format_aliases(added))
    starts = format_constant_array([period.first_key for period in periods], "double")
    scales = format_constant_array([(2**_RANK_BITS - 1) / (p.last_key - p.first_key + 1) for p in periods], "double")
    scaled_rank = f"bigint(greatest(({_RANK} - get({starts}, {_RANGE})) * get({scales}, {_RANGE}), 0D))"
    return df.selectExpr("*", f"{scaled_rank} AS {_SCALED_RANK}")
