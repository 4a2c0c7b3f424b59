"""Creating a history from training rows, and adding or replacing periods."""

from dataclasses import dataclass, replace

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from sparkenc._engine.schema.columns import ColumnResolver
from sparkenc._engine.schema.rows import ORDER_VALUE, prepare_rows, select_target_columns
from sparkenc._engine.schema.spec import FitSpec, SupervisedSpec
from sparkenc._engine.schema.time_spec import TimeSpec
from sparkenc._engine.spark import sql
from sparkenc._engine.statistics import history as cells
from sparkenc._engine.statistics.history import History
from sparkenc._engine.statistics.periods import PERIOD_INDEX, add_period_index, split_into_periods
from sparkenc._engine.statistics.state import FittedStatistics
from sparkenc._engine.statistics.timeline import Period, Timeline
from sparkenc.exceptions import InvalidDataError

_ROW_KEY = sql.name_internal("history_row_key")


@dataclass(frozen=True)
class Batch:
    """Rows and their periods, each of which is new or lies within one of the model's."""

    df: DataFrame
    periods: list[Period]


def prepare_timed_rows(
    df: DataFrame, spec: FitSpec, time: TimeSpec, extra_columns: dict[str, str] | None = None, for_output: bool = False
) -> DataFrame:
    """Return prepared rows with their time and, as far as `df` has them, their labels and weights."""
    columns = ColumnResolver(df)
    selected = select_target_columns(columns, spec) if isinstance(spec, SupervisedSpec) else {}
    selected[ORDER_VALUE] = time.order.read_value(columns, "orderCol").value
    return prepare_rows(df, spec, selected | (extra_columns or {}), for_output)


def divide_batch(df: DataFrame, spec: FitSpec, timeline: Timeline, row_key_hash: str) -> Batch:
    """`row_key_hash` is SQL over the columns of `df`."""
    prepared = prepare_timed_rows(df, spec, timeline.time, {_ROW_KEY: row_key_hash})
    return Batch(df, split_into_periods(prepared, timeline, _ROW_KEY))


def select_periods(batch: Batch, spec: FitSpec, time: TimeSpec, periods: list[Period]) -> Batch:
    """Return the part of `batch` that lies in some of its periods."""
    if len(periods) == len(batch.periods):
        return batch
    rows = add_period_index(prepare_timed_rows(batch.df, spec, time), time, [each.first_key for each in batch.periods])
    selected_keys = {period.first_key for period in periods}
    indices = [index for index, period in enumerate(batch.periods) if period.first_key in selected_keys]
    selected = rows.where(F.col(PERIOD_INDEX).isin(indices))
    return Batch(selected.drop(*sql.filter_internal(selected.columns)), periods)


def add_batch(
    statistics: FittedStatistics, timeline: Timeline, batch: Batch, replaces: bool = False
) -> FittedStatistics:
    """Return `statistics` with the history and the tables of its rows and `batch` together.

    With `replaces`, the batch's rows take the place of those in the same periods.
    """
    spark, layout, time = batch.df.sparkSession, statistics.layout, timeline.time
    periods, replaced_indices = dict(enumerate(timeline.periods)), []
    for period in batch.periods:
        index = timeline.find_period(period.first_key)
        if index is None:
            periods[len(periods)] = period
        elif replaces:
            _require_covered(timeline, timeline.periods[index], period)
            periods[index] = period
            replaced_indices.append(index)
        else:
            periods[index] = periods[index].with_batch(period)
    extended = Timeline(time, sorted(periods.values(), key=lambda period: period.first_key)).apply_retention()
    query = cells.aggregate_cells(prepare_timed_rows(batch.df, statistics.spec, time), statistics.spec, extended)
    if statistics.history:
        kept = statistics.history.select_cells(spark).where(~F.col("p").isin(replaced_indices))
        query = _merge_cells(cells.move_cells(kept, layout, timeline, extended), query, statistics, extended, batch)
    history = History.from_query(query, extended, statistics.store_rows)
    tables = cells.compute_final_tables(history.select_cells(spark), layout, extended)
    return replace(statistics, history=history).with_tables(tables, range(len(statistics.spec.features)))


def _merge_cells(
    previous: DataFrame, added: DataFrame, statistics: FittedStatistics, timeline: Timeline, batch: Batch
) -> DataFrame:
    """Only the batch's periods and a merged one can hold a category twice, so the other cells are not shuffled."""
    indices = {timeline.find_period(period.first_key) for period in batch.periods}
    is_changed = F.col("p").isin([*indices, *[0] * timeline.periods[0].is_merged])
    aggregates = cells.format_cell_aggregates(statistics.layout, timeline.time)
    changed = previous.where(is_changed).unionByName(added).groupBy("c", "k", "v", "p")
    return previous.where(~is_changed).unionByName(changed.agg(*map(F.expr, sql.format_aliases(aggregates))))


def _require_covered(timeline: Timeline, existing: Period, replacement: Period) -> None:
    """Refuse to replace a period with rows that span only a part of it, which would lose the others."""
    if existing.is_merged:
        raise InvalidDataError(
            f"update(replace=True) was given rows whose {timeline.time.order.name!r} is older than retention, so "
            "their period no longer exists apart. Leave those rows out, or fit again."
        )
    if (replacement.first_key, replacement.last_key) != (existing.first_key, existing.last_key):
        raise InvalidDataError(
            f"update(replace=True) was given a part of a range of {timeline.time.order.name!r} that the model holds "
            "as one period. Give all rows of an earlier batch, or fit again with period set, such as period='1 day'."
        )
