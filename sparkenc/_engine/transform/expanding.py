"""Sums over strictly earlier rows by window functions over a DataFrame that holds all training rows.

Each window copies its rows, so several run on narrow rows that are joined back. Many features share one window, over
a row per row and feature.
"""

from collections.abc import Set
from dataclasses import replace

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from sparkenc._config.performance import PERFORMANCE
from sparkenc._engine.identity.folds import KEY
from sparkenc._engine.schema.order import format_decayed, format_rank
from sparkenc._engine.schema.rows import INPUTS_HASH
from sparkenc._engine.schema.spec import SupervisedSpec, TargetSpec
from sparkenc._engine.schema.time_spec import Variant
from sparkenc._engine.spark import sql
from sparkenc._engine.spark.arrow import collect_arrow
from sparkenc._engine.spark.capabilities import get_shuffle_partition_count
from sparkenc._engine.spark.row_order import mark_shuffled
from sparkenc._engine.statistics.state import FittedStatistics
from sparkenc._engine.transform.binding import add_group_columns, name_group_column, name_history_column
from sparkenc._engine.transform.ranges import RANGE, RANK, RangePartitioning
from sparkenc._engine.transform.time_scope import TimeScope
from sparkenc._engine.transform.windows import (
    IS_ROW,
    Window,
    apply_windows,
    list_frequent_groups,
    name_window_sum,
    plan_windows,
)

_ROW_HASH, _SUMS = sql.name_internal("row_hash"), sql.name_internal("sums")
_POSITION_SHIFT = 40

_SAMPLED_RANK_COUNT = 65_536


def get_window_target(statistics: FittedStatistics, scope: TimeScope, feature_indices: Set[int]) -> TargetSpec | None:
    """Return the target for `attach_history` if windows alone give the sums that the model's history would.

    Ranges need windows in any case, so this saves the lookups in the history.
    """
    spec, history = statistics.spec, statistics.history
    if not (history and isinstance(spec, SupervisedSpec) and scope.is_training_data and scope.complete_ranges):
        return None
    time = history.timeline.time
    has_plain_sums = time.variants == [Variant()] and not (time.tracks_recency or time.retention or time.period)
    if has_plain_sums and feature_indices and feature_indices <= statistics.tables.keys():
        return replace(spec.target, gap=time.gap)
    return None


def attach_history(
    df: DataFrame, statistics: FittedStatistics, target: TargetSpec, history_indices: dict[int, list[int]]
) -> DataFrame:
    """Add the history columns of the statistics at `history_indices`, by feature."""
    thresholds, layout, feature_indices = PERFORMANCE.current, statistics.layout, list(history_indices)
    required_indices = {index for indices in history_indices.values() for index in indices}
    amounts = {i: text for m, text in enumerate(layout.measures) if (i := layout.get_index(m)) in required_indices}
    rank = format_rank(target.order) if target.order else f"shiftright({KEY}, 1)"
    df = add_group_columns(df, statistics, feature_indices).selectExpr("*", f"{rank} AS {RANK}")
    reference = sum(target.order_span) / 2
    events, measures = _create_events(df, list(amounts.values()), target, reference)
    if partitioning := _partition_ranks(df, statistics.row_count, target):
        events = partitioning.add_range(events)
    cells = [(index, measure) for index in feature_indices for measure in range(len(measures))]
    sums = {cell: name_window_sum(*cell) for cell in cells}
    if len(feature_indices) <= thresholds.max_windows_without_join:
        windows = _plan_separate_windows(events, statistics, feature_indices, measures, partitioning)
        df = apply_windows(events, windows, measures, partitioning)
    else:
        row_hash = f"{sql.format_hash(INPUTS_HASH, RANK)} AS {_ROW_HASH}"  # Rows equal in both share their sums.
        df, events = df.selectExpr("*", row_hash), events.selectExpr("*", row_hash)
        if len(feature_indices) <= thresholds.max_separate_windows:
            windows = _plan_separate_windows(events, statistics, feature_indices, measures, partitioning)
            summed = _sum_separately(events, windows, measures, partitioning)
        else:
            summed = _sum_together(events, statistics, feature_indices, measures, partitioning)
            sums = {(i, m): f"{_SUMS}[{feature_indices.index(i)}].{name_window_sum(0, m)}" for i, m in cells}
        df = df.join(summed, [_ROW_HASH, RANK], "left")
    histories = {
        name_history_column(index, statistic_index): format_decayed(
            target, f"coalesce({sums[index, measure]}, 0D)", reference, inverse=True
        )
        for index in feature_indices
        for measure, statistic_index in enumerate(amounts)
    }
    return mark_shuffled(df.selectExpr("*", *sql.format_aliases(histories)))


def _partition_ranks(df: DataFrame, row_count: int, target: TargetSpec) -> RangePartitioning | None:
    """Return None if the rows are few enough for one task."""
    if row_count < PERFORMANCE.current.min_range_partitioned_rows:
        return None
    ranks = None
    if target.order:
        sample = df.select(RANK).sample(fraction=min(1.0, _SAMPLED_RANK_COUNT / row_count), seed=0)
        ranks = collect_arrow(sample.dropna())[RANK].to_numpy()
    return RangePartitioning.from_sample(get_shuffle_partition_count(df.sparkSession), ranks)


def _create_events(
    df: DataFrame, measures: list[str], target: TargetSpec, reference: float
) -> tuple[DataFrame, list[str]]:
    """Return the rows with their measures. With a gap, those are separate rows, just before the label is known."""
    amounts = [format_decayed(target, measure, reference) for measure in measures]
    if target.order and target.gap:
        label_rank = f"greatest({RANK}, {format_rank(target.order, target.gap)} - 1)"
        df = df.selectExpr("*", f"explode(array(true, false)) AS {IS_ROW}")
        df = df.withColumn(RANK, F.expr(f"IF({IS_ROW}, {RANK}, {label_rank})"))
        amounts = [f"IF({IS_ROW}, 0D, {amount})" for amount in amounts]
    named = {sql.name_internal("m", index): amount for index, amount in enumerate(amounts)}
    return df.selectExpr("*", *sql.format_aliases(named)), list(named)


def _plan_separate_windows(
    events: DataFrame,
    statistics: FittedStatistics,
    feature_indices: list[int],
    measures: list[str],
    partitioning: RangePartitioning | None,
) -> list[Window]:
    if not partitioning:
        return [Window(index) for index in feature_indices]
    row_count, range_count = statistics.row_count, len(partitioning.starts) + 1
    min_category_rows = range_count * PERFORMANCE.current.min_rows_per_range_cell
    ranged_groups = {
        index: list_frequent_groups(statistics, index, row_count)
        if statistics.tables[index].cardinality * min_category_rows > row_count
        else None
        for index in feature_indices
    }
    return plan_windows(events, statistics, ranged_groups, measures)


def _sum_separately(
    events: DataFrame, windows: list[Window], measures: list[str], partitioning: RangePartitioning | None
) -> DataFrame:
    """Return the sums of each distinct `_ROW_HASH` and `RANK`."""
    sums = [name_window_sum(window.feature_index, index) for window in windows for index in range(len(measures))]
    # The optimizer would drop the other columns too, but only after reasoning about them at each step.
    required = {_ROW_HASH, RANK, RANGE, IS_ROW, *measures, *(window.group for window in windows)}
    narrow = events.selectExpr(*(name for name in events.columns if name in required))
    is_first = f"lag(true) OVER (PARTITION BY {_ROW_HASH}, {RANK} ORDER BY {RANK}) IS NULL AS is_first"
    summed = apply_windows(narrow, windows, measures, partitioning).selectExpr(_ROW_HASH, RANK, *sums, is_first)
    return summed.where("is_first").drop("is_first")


def _sum_together(
    events: DataFrame,
    statistics: FittedStatistics,
    feature_indices: list[int],
    measures: list[str],
    partitioning: RangePartitioning | None,
) -> DataFrame:
    """Return each distinct `_ROW_HASH` and `RANK` with `_SUMS`: a struct of sums for each of `feature_indices`."""
    keys = [name for name in events.columns if name in {_ROW_HASH, RANK, RANGE, IS_ROW}]
    carried, groups = keys + measures, sql.format_array(map(name_group_column, feature_indices))
    distinct = events.selectExpr(*carried, f"{groups} AS groups").groupBy(*keys, "groups")
    rows = distinct.agg(*(F.sum(name).alias(name) for name in measures))
    # Two features may have the same categories, so a group also gets its feature's position, as that of feature 0.
    group = f"key ^ shiftleft(bigint(position), {_POSITION_SHIFT}) AS {name_group_column(0)}"
    exploded = rows.selectExpr(*carried, "posexplode_outer(groups) AS (position, key)")
    exploded, windows = exploded.selectExpr(*carried, "position", group), [Window(0)]
    if partitioning:
        frequent_groups = [
            key ^ position << _POSITION_SHIFT
            for position, index in enumerate(feature_indices)
            for key in list_frequent_groups(statistics, index, statistics.row_count * len(feature_indices))
        ]
        windows = plan_windows(exploded, statistics, {0: frequent_groups}, measures)
    fields = ["position", *(name_window_sum(0, index) for index in range(len(measures)))]
    summed = apply_windows(exploded, windows, measures, partitioning).selectExpr(_ROW_HASH, RANK, *fields)
    if partitioning:  # Before the aggregation, whose partial step would otherwise sort the rows and combine few.
        summed = summed.repartition(partitioning.task_count, _ROW_HASH, RANK)
    ordered = f"sort_array(collect_list({sql.format_call('struct', fields)})) AS {_SUMS}"
    return summed.groupBy(_ROW_HASH, RANK).agg(F.expr(ordered))
