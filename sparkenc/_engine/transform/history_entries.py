"""A history as lookup entries: per category, the indices of its periods and its cumulative sums after each."""

from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F

from sparkenc._config.history import HISTORY
from sparkenc._engine.spark import sql
from sparkenc._engine.spark.search import format_constant_array
from sparkenc._engine.statistics.history import (
    History,
    format_cell_aggregates,
    list_sum_columns,
    move_cells,
)
from sparkenc._engine.statistics.layout import CODE_INDEX, INFREQUENT_CODE
from sparkenc._engine.statistics.state import FittedStatistics
from sparkenc._engine.statistics.tables import create_table_frame
from sparkenc._engine.statistics.timeline import Timeline


def build_entries(
    spark: SparkSession,
    statistics: FittedStatistics,
    history: History,
    timeline: Timeline,
    feature_index: int,
    cell_columns: list[str],
) -> DataFrame:
    """Return each category's key `k`, its `entry` with an array for `p` and each of `cell_columns`, and `row_count`."""
    cells = _select_cells(spark, statistics, history, timeline, feature_index)
    half_lives = {
        name: half_life for name, (_, half_life) in list_sum_columns(statistics.layout, timeline.time).items()
    }
    cumulative = {
        name: name if name == "latest" else _format_cumulative_sum(name, half_lives[name], timeline)
        for name in cell_columns
    }
    cells = cells.selectExpr("k", "p", "row_count", *sql.format_aliases(cumulative))
    ordered = f"sort_array(collect_list({sql.format_call('struct', ['p', *cumulative])})) AS ordered"
    entries = cells.groupBy("k").agg(F.expr(ordered), F.expr("sum(row_count) AS row_count"))
    arrays = sql.format_call("struct", (f"ordered.{name} AS {name}" for name in ["p", *cumulative]))
    return entries.selectExpr("k", f"{arrays} AS entry", "row_count")


def _select_cells(
    spark: SparkSession, statistics: FittedStatistics, history: History, timeline: Timeline, index: int
) -> DataFrame:
    """Return the feature's cells in the periods of `timeline`, keyed by the group that shares statistics."""
    is_total = index not in statistics.tables
    cells = history.select_cells(spark, statistics.spec.total_feature_index if is_total else index)
    if is_total:
        cells = cells.withColumn("k", F.expr("0L"))
    elif has_infrequent := statistics.tables[index].has_infrequent:
        table = create_table_frame(spark, [statistics.tables[index]])
        infrequent = table.where(f"n[{CODE_INDEX}] = {INFREQUENT_CODE}").selectExpr("k", "0L AS shared_key")
        cells = cells.join(infrequent, "k", "left").withColumn("k", F.coalesce("shared_key", "k"))
    if timeline is history.timeline and not (is_total or has_infrequent):
        return cells
    aggregates = format_cell_aggregates(statistics.layout, timeline.time)
    moved = move_cells(cells, statistics.layout, history.timeline, timeline)
    return moved.groupBy("k", "p").agg(*map(F.expr, sql.format_aliases(aggregates)))


def _format_cumulative_sum(name: str, half_life: float | None, timeline: Timeline) -> str:
    """Return the sum over this and all earlier cells, as of the end of this cell's period."""
    if not half_life:
        return f"sum({name}) OVER (PARTITION BY k ORDER BY p ROWS UNBOUNDED PRECEDING)"
    # Weights relative to the start of an epoch cannot overflow, however long the span is.
    epoch_length = HISTORY.current.half_lives_per_epoch
    epochs, offsets = zip(*(divmod(period.end / half_life, epoch_length) for period in timeline.periods), strict=True)
    epoch = f"{format_constant_array([int(each) for each in epochs], 'long')}[p]"
    growth = f"{format_constant_array([2**offset for offset in offsets], 'double')}[p]"
    current = f"sum({name} * {growth}) OVER (PARTITION BY k, {epoch} ORDER BY p ROWS UNBOUNDED PRECEDING)"
    previous = (
        f"sum({name} * {growth}) OVER (PARTITION BY k ORDER BY {epoch} RANGE BETWEEN 1 PRECEDING AND 1 PRECEDING)"
    )
    return f"({current} + coalesce({previous}, 0D) * {sql.format_double(0.5**epoch_length)}) / {growth}"
