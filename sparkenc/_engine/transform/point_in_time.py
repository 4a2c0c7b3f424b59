"""The sums that each row may see, from a model's history. No row sees its future, in whichever DataFrame it is.

A row finds the last period that is visible to it in its category's entry by binary search. A window is the difference
of two cumulative sums.
"""

from dataclasses import dataclass

from pyspark.sql import DataFrame

from sparkenc._config.performance import PERFORMANCE
from sparkenc._engine.schema.order import format_position
from sparkenc._engine.spark import sql
from sparkenc._engine.spark.joins import join_split_table
from sparkenc._engine.spark.plans import add_barrier
from sparkenc._engine.spark.search import add_search_results, format_constant_array
from sparkenc._engine.statistics.history import (
    History,
    name_sum_column,
)
from sparkenc._engine.statistics.materialization import get_driver_byte_limit
from sparkenc._engine.statistics.state import FittedStatistics
from sparkenc._engine.statistics.timeline import Timeline, format_decayed, format_limit
from sparkenc._engine.transform.binding import add_group_columns, name_group_column, name_history_column
from sparkenc._engine.transform.context import RECENCY_REFERENCE
from sparkenc._engine.transform.history_entries import build_entries
from sparkenc._engine.transform.range_windows import LIMIT, RANGE_SUMS, VISIBLE_COUNT, add_range_sums
from sparkenc._engine.transform.time_scope import TimeScope

_AS_OF = sql.name_internal("as_of")  # The position to which sums are decayed.
_ENTRY = sql.name_internal("history_entry")
_BYTES_PER_ENTRY_VALUE = 8


@dataclass(frozen=True)
class _Request:
    """What the formulas read of one feature: a column of the cells, and the slot, by index of the statistics."""

    feature_index: int
    sources: dict[int, tuple[str, int]]

    @property
    def cell_columns(self) -> list[str]:
        return list(dict.fromkeys(name for name, _ in self.sources.values()))


class PointInTimeLookup:
    """Adds the history columns for some `indices` of the statistics, by feature.

    Features are attached one at a time, next to their formulas. The JVM does not optimize a generated method with
    many parameters, so few columns may be live at once.
    """

    def __init__(
        self, statistics: FittedStatistics, history: History, scope: TimeScope, indices: dict[int, list[int]]
    ) -> None:
        self._statistics, self._history = statistics, history
        self._timeline = _merge_unneeded_periods(history.timeline, scope)
        self._requests = {
            index: _create_request(statistics, self._timeline, index, each) for index, each in indices.items()
        }
        merged_count = len(history.timeline.periods) - len(self._timeline.periods)
        self._complete_ranges = [index - merged_count for index in scope.complete_ranges]
        columns = [(index, name) for index, request in self._requests.items() for name in request.cell_columns]
        self._range_columns = columns if self._complete_ranges else []

    def prepare_rows(self, df: DataFrame) -> DataFrame:
        """Add what all features share, and the sums over all categories."""
        df = _add_time_columns(add_group_columns(df, self._statistics, list(self._requests)), self._timeline)
        if self._range_columns:
            df = add_range_sums(df, self._statistics, self._timeline, self._complete_ranges, self._range_columns)
        return self.attach_features(df, self._requests.keys() - self._statistics.tables.keys())

    def attach_features(self, df: DataFrame, feature_indices: set[int]) -> DataFrame:
        for index in sorted(feature_indices & self._requests.keys()):
            request = self._requests[index]
            entries = build_entries(
                df.sparkSession, self._statistics, self._history, self._timeline, index, request.cell_columns
            )
            # The barrier keeps each feature's search in a generated method that is short enough to compile.
            df = _join_entries(add_barrier(df), entries, self._statistics, request, self._is_broadcast(df, index))
            range_values = {
                name: f"{RANGE_SUMS}[{position}]"
                for position, (owner, name) in enumerate(self._range_columns)
                if owner == index
            }
            df = _read_entries(df, self._timeline, request, range_values)
        return df

    def _is_broadcast(self, df: DataFrame, feature_index: int) -> bool:
        """The smallest features are broadcast, as far as their entries fit the driver's budget together."""
        sizes = {
            index: self._history.cell_counts.get(index, 0) * (1 + len(request.cell_columns)) * _BYTES_PER_ENTRY_VALUE
            for index, request in self._requests.items()
        }
        used_bytes = sum(
            size for index, size in sizes.items() if (size, index) <= (sizes[feature_index], feature_index)
        )
        return used_bytes <= get_driver_byte_limit(df.sparkSession)


def _merge_unneeded_periods(timeline: Timeline, scope: TimeScope) -> Timeline:
    """Merge the periods that every row sees, and that no window reaches."""
    if scope.min_limit is None:
        return timeline
    longest_window = max(variant.period_count or 0 for variant in timeline.time.variants)
    return timeline.merge_oldest(timeline.count_visible(scope.min_limit - longest_window))


def _create_request(
    statistics: FittedStatistics, timeline: Timeline, feature_index: int, indices: list[int]
) -> _Request:
    layout = statistics.layout
    sources = {layout.recency_index: ("latest", 0)} | {
        layout.get_index(measure, slot): (name_sum_column(layout, measure, timeline.time.get_source_slot(slot)), slot)
        for slot in range(layout.slot_count)
        for measure in range(len(layout.measures))
    }
    return _Request(feature_index, {index: sources[index] for index in indices})


def _name_hidden_count(slot: int) -> str:
    """Return the column with the number of periods before the row's window."""
    return sql.name_internal("before_window", slot)


def _add_time_columns(df: DataFrame, timeline: Timeline) -> DataFrame:
    """`least` ignores null, so a row without a time gets the state at the end of the span."""
    time, position = timeline.time, f"double({format_position(timeline.time.order)})"
    df = df.selectExpr("*", f"least({format_limit(time)}, {timeline.final_limit}L) AS {LIMIT}")
    if time.period:
        reference = f"{LIMIT} * {sql.format_double(time.period)}"
        as_of = f"{reference} - {time.step}"
    else:
        reference, as_of = (f"least({position}, {sql.format_double(timeline.end + step)})" for step in (time.step, 0))
    first_keys = format_constant_array([period.first_key for period in timeline.periods], "long")
    searches = {
        _name_hidden_count(slot): (first_keys, f"{LIMIT} - {variant.period_count}")
        for slot, variant in enumerate(time.variants)
        if variant.period_count
    }
    searches[VISIBLE_COUNT] = format_constant_array([period.last_key for period in timeline.periods], "long"), LIMIT
    df = add_search_results(df, searches, len(timeline.periods))
    return df.selectExpr("*", f"{as_of} AS {_AS_OF}", f"{reference} AS {RECENCY_REFERENCE}")


def _join_entries(
    df: DataFrame, entries: DataFrame, statistics: FittedStatistics, request: _Request, is_broadcast: bool
) -> DataFrame:
    key = name_group_column(request.feature_index)
    if is_broadcast:
        return join_split_table(df, key, _ENTRY, entries.drop("row_count"), None)
    is_frequent = f"row_count >= {max(2, PERFORMANCE.current.min_broadcast_row_share * statistics.row_count)}D"
    frequent, rare = (entries.where(test).drop("row_count") for test in (is_frequent, f"NOT {is_frequent}"))
    return join_split_table(df, key, _ENTRY, frequent, rare)


def _read_entries(df: DataFrame, timeline: Timeline, request: _Request, range_values: dict[str, str]) -> DataFrame:
    """Replace the entry with the values that the row may see."""
    variants, periods = timeline.time.variants, f"{_ENTRY}.p"
    visible = sql.name_internal("visible_cells")
    hidden = {
        slot: sql.name_internal("hidden_cells", slot)
        for _, slot in request.sources.values()
        if variants[slot].period_count
    }
    searches = {name: (periods, f"least({_name_hidden_count(slot)}, {VISIBLE_COUNT})") for slot, name in hidden.items()}
    df = add_search_results(df, searches | {visible: (periods, VISIBLE_COUNT)}, len(timeline.periods))
    ends = format_constant_array([period.end for period in timeline.periods], "double")
    values = {}
    for index, (name, slot) in request.sources.items():
        value, half_life = f"get({_ENTRY}.{name}, {visible} - 1)", variants[slot].half_life
        range_value = range_values.get(name)
        if name == "latest":
            value = f"coalesce({range_value}, {value})" if range_value else value
        else:
            age = f"{_AS_OF} - get({ends}, get({periods}, {visible} - 1))"
            value = f"coalesce({format_decayed(value, age, half_life)}, 0D)"
            if slot in hidden:
                value += f" - coalesce(get({_ENTRY}.{name}, {hidden[slot]} - 1), 0D)"
            if range_value:
                range_age = f"{_AS_OF} - get({ends}, {VISIBLE_COUNT})"
                value += f" + coalesce({format_decayed(range_value, range_age, half_life)}, 0D)"
        values[name_history_column(request.feature_index, index)] = value
    return df.selectExpr("*", *sql.format_aliases(values)).drop(_ENTRY, visible, *hidden.values())
