"""The history of a model with `orderCol`: sums per category and period, from which its tables are derived.

A cell has the `c`, `k` and `v` of a table row, the index `p` of its period, its `row_count`, a column per sum of each
cumulative variant, and for recency the `latest` time of its rows. Decayed sums are as of the end of their period.
"""

from collections.abc import Callable
from dataclasses import dataclass

import pyarrow as pa
import pyarrow.compute as pc
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F

from sparkenc._engine.schema.order import format_position
from sparkenc._engine.schema.spec import FitSpec
from sparkenc._engine.schema.time_spec import TimeSpec
from sparkenc._engine.spark import sql
from sparkenc._engine.spark.arrow import collect_arrow, create_from_arrow
from sparkenc._engine.spark.checkpoints import try_checkpoint
from sparkenc._engine.spark.search import format_constant_array
from sparkenc._engine.statistics.explosion import explode_categories, group_categories_by
from sparkenc._engine.statistics.layout import StatisticsLayout
from sparkenc._engine.statistics.materialization import format_row_bytes, get_driver_byte_limit
from sparkenc._engine.statistics.periods import PERIOD_INDEX, add_period_index
from sparkenc._engine.statistics.timeline import Timeline, compute_decay, format_decayed

CELL_KEY_COLUMNS = {"c": "int", "k": "long", "v": "array<string>", "p": "int"}


@dataclass(frozen=True)
class History:
    """`cells` are on the driver if they fit its budget. `cell_counts` has their number per feature."""

    timeline: Timeline
    cells: pa.Table | DataFrame
    cell_counts: dict[int, int]

    @classmethod
    def from_query(
        cls, query: DataFrame, timeline: Timeline, store_rows: Callable[[DataFrame], DataFrame]
    ) -> "History":
        row_bytes = format_row_bytes(len(query.columns) - len(CELL_KEY_COLUMNS))
        cells = try_checkpoint(query, replicated=False)  # Read twice: for its size, and then to keep it.
        sizes = cells.groupBy("c").agg(F.count("*"), F.expr(f"sum({row_bytes})")).collect()
        fits_driver = sum(byte_count for _, _, byte_count in sizes) <= get_driver_byte_limit(query.sparkSession)
        cell_counts = {feature_index: cell_count for feature_index, cell_count, _ in sizes}
        return cls(timeline, collect_arrow(cells) if fits_driver else store_rows(cells), cell_counts)

    def select_cells(self, spark: SparkSession, feature_index: int | None = None) -> DataFrame:
        """Return all cells, or those of one feature without their text."""
        if not isinstance(self.cells, pa.Table):
            return self.cells if feature_index is None else self.cells.where(f"c = {feature_index}").drop("v")
        if feature_index is None:
            return create_from_arrow(spark, self.cells)
        names = [name for name in self.cells.column_names if name != "v"]
        return create_from_arrow(spark, self.cells.select(names).filter(pc.equal(self.cells["c"], feature_index)))


def name_sum_column(layout: StatisticsLayout, measure: int, slot: int) -> str:
    return f"s{layout.get_index(measure, slot)}"


def list_sum_columns(layout: StatisticsLayout, time: TimeSpec) -> dict[str, tuple[int, float | None]]:
    """Return the measure and the half-life of each sum of a cell, by its column."""
    return {
        name_sum_column(layout, measure, slot): (measure, variant.half_life)
        for slot, variant in enumerate(time.cumulative_variants)
        for measure in range(len(layout.measures))
    }


def format_cell_aggregates(layout: StatisticsLayout, time: TimeSpec) -> dict[str, str]:
    """Return the aggregates that combine cells of one period."""
    sums = {name: f"sum({name})" for name in ["row_count", *list_sum_columns(layout, time)]}
    return sums | {"latest": "max(latest)"} if time.tracks_recency else sums


def format_row_amounts(layout: StatisticsLayout, timeline: Timeline) -> dict[str, str]:
    """Return SQL for what a row with a `PERIOD_INDEX` contributes to each column of its cell."""
    time, position = timeline.time, format_position(timeline.time.order)
    ends = format_constant_array([period.end for period in timeline.periods], "double")
    age = f"get({ends}, {PERIOD_INDEX}) - {position}"
    latest = f"{position} - pmod({position}, {sql.format_double(time.period)})" if time.period else position
    amounts = {
        name: f"coalesce({format_decayed(layout.measures[measure], age, half_life)}, 0D)"
        for name, (measure, half_life) in list_sum_columns(layout, time).items()
    }
    return {"row_count": "1D", **amounts} | ({"latest": f"double({latest})"} if time.tracks_recency else {})


def aggregate_cells(prepared: DataFrame, spec: FitSpec, timeline: Timeline) -> DataFrame:
    """Return the cells of rows that lie within the periods of `timeline`."""
    layout = StatisticsLayout.from_spec(spec)
    rows = add_period_index(prepared, timeline.time, [period.first_key for period in timeline.periods])
    exploded = explode_categories(rows, spec, {"p": PERIOD_INDEX, **format_row_amounts(layout, timeline)})
    return group_categories_by(exploded, spec, ["p"], format_cell_aggregates(layout, timeline.time))


def move_cells(cells: DataFrame, layout: StatisticsLayout, source: Timeline, destination: Timeline) -> DataFrame:
    """Return `cells` with the period indices of `destination`. Cells of a period that it lacks are dropped.

    Where periods are merged, a category has several cells per period until they are aggregated again.
    """
    indices = [destination.find_period(period.first_key) for period in source.periods]
    ages = [
        0 if index is None else destination.periods[index].end - period.end
        for index, period in zip(indices, source.periods, strict=True)
    ]
    columns = {name: name for name in cells.columns}
    columns["p"] = f"{format_constant_array([-1 if index is None else index for index in indices], 'int')}[p]"
    for name, (_, half_life) in list_sum_columns(layout, source.time).items():
        if half_life:
            columns[name] += f" * {format_constant_array([compute_decay(age, half_life) for age in ages], 'double')}[p]"
    return cells.selectExpr(*sql.format_aliases(columns)).where("p >= 0")


def compute_final_tables(cells: DataFrame, layout: StatisticsLayout, timeline: Timeline) -> DataFrame:
    """Return table rows with the state at the end of the span."""
    sums = []
    for slot in range(layout.slot_count):
        weights = timeline.compute_final_weights(slot)
        factor = "" if set(weights) == {1.0} else f" * {format_constant_array(weights, 'double')}[p]"
        source_slot = timeline.time.get_source_slot(slot)
        sums += [f"sum({name_sum_column(layout, each, source_slot)}{factor})" for each in range(len(layout.measures))]
    statistics = layout.format_array("sum(row_count)", sums + ["max(latest)"] * timeline.time.tracks_recency)
    return cells.groupBy("c", "k", "v").agg(F.expr(f"{statistics} AS n"))
