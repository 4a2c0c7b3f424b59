"""The window functions of expanding sums.

A window per category would put a frequent category in one task. Those are instead windowed within ranges of
the order, and get their sums over earlier ranges from a lookup. Features of low cardinality are ranged throughout,
so their windows share one shuffle.
"""

from dataclasses import dataclass

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from sparkenc._config.performance import PERFORMANCE
from sparkenc._engine.spark import sql
from sparkenc._engine.spark.shuffles import share_shuffle
from sparkenc._engine.statistics.layout import COUNT_INDEX, StatisticsLayout
from sparkenc._engine.statistics.materialization import materialize_tables
from sparkenc._engine.statistics.state import FittedStatistics
from sparkenc._engine.transform.binding import name_group_column
from sparkenc._engine.transform.lookup import Lookup, LookupCosts, attach_lookups
from sparkenc._engine.transform.ranges import RANGE, RANK, RangePartitioning

IS_ROW = sql.name_internal("is_row")  # With a gap, false for the events that only carry a row's measures.


@dataclass(frozen=True, eq=False)
class Window:
    """`offsets` has the sums over earlier ranges. `is_frequent` is SQL for the ranged categories, if not all are."""

    feature_index: int
    offsets: Lookup | None = None
    is_frequent: str | None = None

    @property
    def shares_shuffle(self) -> bool:
        return self.offsets is not None and self.is_frequent is None

    @property
    def group(self) -> str:
        return name_group_column(self.feature_index)

    @property
    def cell(self) -> str:
        """A long for the rows that are summed together. Leading with the range keeps a shared window's sort local."""
        if self.shares_shuffle:
            return f"shiftleft(bigint({RANGE}), 53) + shiftrightunsigned({self.group}, 11)"
        ranged = sql.format_hash(self.group, RANGE)
        return f"IF({self.is_frequent}, {ranged}, {self.group})" if self.is_frequent else self.group


def name_window_sum(feature_index: int, measure: int) -> str:
    return sql.name_internal("sum", feature_index, measure)


def apply_windows(
    events: DataFrame, windows: list[Window], measures: list[str], partitioning: RangePartitioning | None
) -> DataFrame:
    """Return the rows with the sums of earlier rows for each window. Without `partitioning`, one task does it."""
    has_gap, is_shuffled_by_range = IS_ROW in events.columns, False
    events = events if partitioning else events.repartition(1)
    for window in sorted(windows, key=lambda window: window.shares_shuffle):
        cell = sql.name_internal("cell", window.feature_index)
        events = events.selectExpr("*", f"{window.cell} AS {cell}")
        if partitioning:
            if not is_shuffled_by_range:
                events = events.repartition(partitioning.task_count, RANGE if window.shares_shuffle else cell)
                is_shuffled_by_range = window.shares_shuffle
            # A window sorts by several keys, comparing rows. Spark sorts by one long with radix sort, which
            # leaves the window's own sort almost nothing to move.
            sort_key = f"shiftleft(shiftright({cell}, 32), 32) + {partitioning.scaled_rank}"
            events = events.sortWithinPartitions(F.expr(sort_key))
        partition = f"{cell}, {window.group}, {RANGE}" if window.shares_shuffle else cell
        over = f"OVER (PARTITION BY {partition} ORDER BY {RANK} RANGE BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING)"
        names = [name_window_sum(window.feature_index, index) for index in range(len(measures))]
        local_sums = {f"{name}_local": f"sum({measure}) {over}" for name, measure in zip(names, measures, strict=True)}
        events = events.selectExpr("*", *sql.format_aliases(local_sums))
        totals = {name: f"coalesce({name}_local, 0D)" for name in names}
        temporary_columns = [cell, window.group, *local_sums]
        if offsets := window.offsets:
            events = attach_lookups(events, [offsets], LookupCosts(), 1 / len(windows))
            totals = {name: f"{totals[name]} + coalesce({offsets.name}[{i}], 0D)" for i, name in enumerate(names)}
            temporary_columns.append(offsets.name)
        events = events.selectExpr("*", *sql.format_aliases(totals)).drop(*temporary_columns)
    return events.where(IS_ROW) if has_gap else events


def list_frequent_groups(statistics: FittedStatistics, feature_index: int, event_count: int) -> list[int]:
    """Return the groups of a feature that have too large a share of `event_count` events for one task."""
    table, min_count = statistics.tables[feature_index], PERFORMANCE.current.min_skewed_row_share * event_count
    return table.driver_keys[table.driver_statistics[:, COUNT_INDEX] >= min_count].tolist() + [0] * table.has_infrequent


def plan_windows(
    events: DataFrame, statistics: FittedStatistics, ranged_groups: dict[int, list[int] | None], measures: list[str]
) -> list[Window]:
    """Run one job for the sums over the ranges before each range. `ranged_groups` has None for all of a feature's."""
    tests = {
        index: groups and f"{name_group_column(index)} {sql.format_call('IN', (f'{key}L' for key in groups))}"
        for index, groups in ranged_groups.items()
        if groups != []
    }
    windows = [Window(index) for index in ranged_groups if index not in tests]
    if not tests:
        return windows
    cells = [f"struct({i} AS c, IF({test or 'true'}, {name_group_column(i)}, NULL) AS g)" for i, test in tests.items()]
    exploded = events.selectExpr(f"inline({sql.format_array(cells)})", RANGE, *measures).where("g IS NOT NULL")
    sums = exploded.groupBy("c", "g", RANGE).agg(*(F.sum(measure).alias(measure) for measure in measures))
    over = f"OVER (PARTITION BY c, g ORDER BY {RANGE} ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING)"
    layout = StatisticsLayout(measures)
    earlier_sums = layout.format_array("1D", [f"coalesce(sum({measure}) {over}, 0D)" for measure in measures])
    query = sums.selectExpr("c", f"{sql.format_hash('g', RANGE)} AS k", "array('') AS v", f"{earlier_sums} AS n")
    for index, table in materialize_tables(share_shuffle(query), tests, layout.width, statistics.store_rows).items():
        key = sql.format_hash(name_group_column(index), RANGE)
        offsets = Lookup.from_table(sql.name_internal("offset", index), key, table, layout.sum_indices)
        windows.append(Window(index, offsets, tests[index] or None))
    return windows
