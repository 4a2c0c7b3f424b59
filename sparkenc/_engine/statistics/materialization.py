"""Running a query for tables: they are collected while they fit the driver's budget, and stay distributed beyond."""

from collections.abc import Callable, Iterable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.lib.stride_tricks import sliding_window_view
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F

from sparkenc._config.performance import PERFORMANCE
from sparkenc._engine.spark import sql
from sparkenc._engine.spark.arrow import collect_arrow, collect_at_most
from sparkenc._engine.spark.capabilities import read_byte_setting
from sparkenc._engine.statistics.layout import CODE_INDEX, COUNT_INDEX, INFREQUENT_CODE
from sparkenc._engine.statistics.tables import TABLE_SCHEMA, CategoryTable, create_list_array, extract_statistics
from sparkenc.exceptions import InvalidDataError

_KEY_BYTES, _SHORT_TEXT_BYTES = 32, 32
_TEXT_BYTES = "octet_length(concat_ws('', v))"
_RESULT_OVERHEAD_FACTOR = 4


class KeyCollisionError(InvalidDataError):
    """`fit` recovers from this with another salt. `update` cannot, because the model's keys are fixed."""

    def __init__(self) -> None:
        super().__init__("Two categories have the same 64-bit key. Fit again on all rows, which selects other keys.")


def get_driver_row_limit(spark: SparkSession, width: int) -> int:
    """Return the maximum number of table rows with short categories to collect to the driver."""
    return get_driver_byte_limit(spark) // _get_row_bytes(width)


def materialize_tables(
    query: DataFrame, feature_indices: Iterable[int], width: int, store_rows: Callable[[DataFrame], DataFrame]
) -> dict[int, CategoryTable]:
    """Run `query`, whose rows have `width` statistics. `store_rows` keeps a result that is too large on the cluster.

    Such a result is read twice, so an aggregation should come from `share_shuffle`.
    """
    return materialize_with_counts(query, feature_indices, width, store_rows, 0)[0]


def materialize_with_counts(
    query: DataFrame,
    feature_indices: Iterable[int],
    width: int,
    store_rows: Callable[[DataFrame], DataFrame],
    count_row_count: int,
) -> tuple[dict[int, CategoryTable], pa.Table]:
    """Like `materialize_tables`, for a query that also has about `count_row_count` rows with a negative `c`.

    Those count entries. They are outside the driver's budget, and are returned as `kind`, `entry` and `count`.
    """
    rows = _collect_within_budget(query, width, count_row_count)
    if rows is None:
        stored = store_rows(query)
        tables = _distribute_tables(stored.where("c >= 0"), feature_indices, width)
        counts = collect_arrow(stored.where("c < 0")) if count_row_count else TABLE_SCHEMA.empty_table()
    else:
        counts, parts = rows.filter(pc.less(rows["c"], 0)), _split_by_feature(rows, feature_indices, width)
        tables = {feature_index: create_driver_table(part, width) for feature_index, part in parts.items()}
    entries = {"kind": pc.subtract(-1, counts["c"]), "entry": counts["k"], "count": pc.list_flatten(counts["n"])}
    return tables, pa.table(entries)


def get_driver_byte_limit(spark: SparkSession) -> int:
    max_result_bytes = read_byte_setting(spark, "spark.driver.maxResultSize", "1g", default_unit="b")
    budget = PERFORMANCE.current.max_driver_bytes
    return min(budget, max_result_bytes // _RESULT_OVERHEAD_FACTOR or budget)  # Spark's 0 means no limit.


def format_row_bytes(width: int) -> str:
    """Return SQL for the size on the driver of a row with the text `v` and `width` numbers."""
    return f"{_get_row_bytes(width) - _SHORT_TEXT_BYTES} + greatest({_TEXT_BYTES}, {_SHORT_TEXT_BYTES})"


def _get_row_bytes(width: int) -> int:
    return 8 * width + _KEY_BYTES + _SHORT_TEXT_BYTES


def _collect_within_budget(query: DataFrame, width: int, count_row_count: int) -> pa.Table | None:
    """Return the rows, or None if they exceed the budget.

    A category with long text is followed by null rows in proportion to its size, so that `limit` counts bytes.
    """
    row_limit, row_bytes = get_driver_row_limit(query.sparkSession, width), _get_row_bytes(width)
    padding_count = f"greatest(int(({_TEXT_BYTES} - {_SHORT_TEXT_BYTES}) / {row_bytes} + 0.5), 0)"
    padded = query.selectExpr("*", f"posexplode_outer(array_repeat(true, 1 + {padding_count})) AS (copy, unused)")
    selected = padded.selectExpr(*(f"IF(copy = 0, {name}, NULL) AS {name}" for name in TABLE_SCHEMA.names))
    rows = collect_at_most(selected, row_limit + count_row_count + 1)
    collected_count = pc.sum(pc.less(rows["c"], 0), min_count=0).as_py()
    if len(rows) - min(collected_count, count_row_count) > row_limit:
        return None
    return rows.filter(rows["c"].is_valid()) if rows["c"].null_count else rows


def _split_by_feature(rows: pa.Table, feature_indices: Iterable[int], width: int) -> dict[int, pa.Table]:
    """Frequent categories come first, so that the rows that a lookup mostly reads are adjacent in memory.

    NumPy selects and reorders the statistics, because Arrow would copy the lists one number at a time.
    """
    numbers, lengths = pc.list_flatten(rows["n"]).to_numpy(), pc.list_value_length(rows["n"]).to_numpy()
    features, starts = rows["c"].to_numpy(), np.cumsum(lengths, dtype=np.int64) - lengths
    order = np.lexsort([-np.frexp(numbers[starts + COUNT_INDEX])[1].astype(np.int8), features])
    order = order[features[order] >= 0]
    statistics = sliding_window_view(numbers, width)[starts[order]] if len(order) else np.empty((0, width))
    rows = rows.select(["c", "k", "v"]).take(order).append_column("n", create_list_array(statistics)).cast(TABLE_SCHEMA)
    sorted_indices = rows["c"].to_numpy()
    bounds = {index: np.searchsorted(sorted_indices, [index, index + 1]) for index in feature_indices}
    return {index: rows.slice(start, stop - start) for index, (start, stop) in bounds.items()}


def create_driver_table(rows: pa.Table, width: int) -> CategoryTable:
    keys, statistics = np.sort(rows["k"].to_numpy()), extract_statistics(rows, width)
    if (keys[1:] == keys[:-1]).any():
        raise KeyCollisionError
    codes = statistics[:, CODE_INDEX]
    # Extended precision makes the totals almost independent of the order in which tasks finished.
    totals, infrequent_totals = (
        part.sum(axis=0, dtype=np.longdouble).astype(float)
        for part in (statistics, statistics[codes == INFREQUENT_CODE])
    )
    return CategoryTable(rows, None, len(rows), int(codes.max(initial=-1)) + 1, totals, infrequent_totals)


def _distribute_tables(stored: DataFrame, feature_indices: Iterable[int], width: int) -> dict[int, CategoryTable]:
    """Collect the smallest tables whole, within half the budget, and the frequent categories of the others."""
    infrequent_sums = (f"sum(IF(n[{CODE_INDEX}] = {INFREQUENT_CODE}, n[{index}], 0))" for index in range(width))
    row_bytes = format_row_bytes(width)
    aggregates = {
        "cardinality": "count(*)",
        "byte_count": f"sum({row_bytes})",
        "max_code": f"max(n[{CODE_INDEX}])",
        "totals": sql.format_array(f"sum(n[{index}])" for index in range(width)),
        "infrequent_totals": sql.format_array(infrequent_sums),
    }
    summaries = stored.groupBy("c").agg(*map(F.expr, sql.format_aliases(aggregates))).collect()
    summaries.sort(key=lambda summary: (summary.byte_count, summary.c))
    if stored.groupBy("c", "k").count().where("count > 1").take(1):
        raise KeyCollisionError
    half_budget = get_driver_byte_limit(stored.sparkSession) / 2
    cumulative_bytes = np.cumsum([summary.byte_count for summary in summaries])
    large = [summary for summary, used in zip(summaries, cumulative_bytes, strict=True) if used > half_budget]
    # A category is collected if its share of the rows is at least its share of the budget, which bounds the total.
    min_share = f"greatest({PERFORMANCE.current.min_broadcast_row_share}D, ({row_bytes}) / {half_budget}D)"
    cases = " ".join(
        f"WHEN {each.c} THEN greatest(2, floor({each.totals[COUNT_INDEX]}D * {min_share}))" for each in large
    )
    is_collected = f"n[{COUNT_INDEX}] >= CASE c {cases} ELSE 0 END" if large else "true"
    driver_rows = _split_by_feature(collect_arrow(stored.where(is_collected)), feature_indices, width)
    tables = {index: create_driver_table(rows, width) for index, rows in driver_rows.items()}
    for summary in large:
        tables[summary.c] = CategoryTable(
            driver_rows[summary.c],
            stored.where(f"c = {summary.c} AND NOT {is_collected}"),
            summary.cardinality,
            int(summary.max_code) + 1,
            np.array(summary.totals),
            np.array(summary.infrequent_totals),
        )
    return tables
