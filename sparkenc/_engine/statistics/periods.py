"""Dividing a batch of rows into periods, with the checksums by which those rows are recognized later."""

import itertools

import numpy as np
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from sparkenc._config.history import HISTORY
from sparkenc._config.limits import MAX_MAGNITUDE, MAX_PERIODS
from sparkenc._engine.schema.order import format_position
from sparkenc._engine.schema.rows import INPUTS_HASH, LABELS_HASH, WEIGHT
from sparkenc._engine.schema.time_spec import TimeSpec
from sparkenc._engine.spark import sql
from sparkenc._engine.spark.arrow import collect_arrow
from sparkenc._engine.spark.search import add_search_results, format_constant_array
from sparkenc._engine.statistics.timeline import Period, RowChecksums, Timeline, format_key
from sparkenc.exceptions import InvalidDataError

TIME_KEY, PERIOD_INDEX = sql.name_internal("time_key"), sql.name_internal("period")


def add_period_index(prepared: DataFrame, time: TimeSpec, first_keys: list[int]) -> DataFrame:
    """Add `TIME_KEY`, and `PERIOD_INDEX`: the index of the last of `first_keys` that is not above it, or -1."""
    count, df = sql.name_internal("started"), prepared.selectExpr("*", f"{format_key(time)} AS {TIME_KEY}")
    keys = format_constant_array([key - 1 for key in first_keys], "long")
    df = add_search_results(df, {count: (keys, TIME_KEY)}, len(first_keys))
    return df.selectExpr("*", f"{count} - 1 AS {PERIOD_INDEX}")


def format_labelled_checksum(column_names: list[str], time: TimeSpec) -> str:
    optional_columns = [name for name in (LABELS_HASH, WEIGHT) if name in column_names]
    return sql.format_checksum(sql.format_hash(format_position(time.order), INPUTS_HASH, *optional_columns))


def split_into_periods(prepared: DataFrame, timeline: Timeline, row_key_hash: str) -> list[Period]:
    """Return the batch's periods in order. Each is new, or lies within one of `timeline`."""
    time = timeline.time
    first_keys = None if time.period else _select_range_starts(prepared, timeline)
    position = format_position(time.order)
    # Periods that the model has are kept whole, since a batch is compared with them one by one.
    first_existing_keys = [period.first_key for period in timeline.periods]
    df = add_period_index(prepared, time, first_keys or first_existing_keys)
    existing_ends = {period.first_key: period.last_key for period in timeline.periods}
    last_keys = format_constant_array(
        [existing_ends.get(key, -(2**63)) for key in first_keys or first_existing_keys], "long"
    )
    is_existing = f"{TIME_KEY} <= get({last_keys}, {PERIOD_INDEX})"
    subdivision = _format_epoch(time) if first_keys else TIME_KEY
    aggregates = {
        "first_key": f"min({TIME_KEY})",
        "last_key": f"max({TIME_KEY})",
        "start": f"min({position})",
        "end": f"max({position})",
        "row_count": "count(*)",
        "labelled": format_labelled_checksum(prepared.columns, time),
        "keyed": sql.format_checksum(sql.format_hash(position, INPUTS_HASH, row_key_hash)),
    }
    groups = df.groupBy(PERIOD_INDEX, F.expr(f"{TIME_KEY} IS NULL"), F.expr(f"IF({is_existing}, NULL, {subdivision})"))
    summaries = groups.agg(*(F.expr(value).alias(name) for name, value in aggregates.items())).select(*aggregates)
    rows = collect_arrow(summaries.limit(MAX_PERIODS + 1)).to_pylist()
    _check_summaries(rows, timeline)
    return sorted((_create_period(time, **row) for row in rows), key=lambda period: period.first_key)


def _create_period(time: TimeSpec, first_key: int, last_key: int, start: float, end: float, **checksums: int) -> Period:
    if time.period:
        length = int(time.period) if time.step else time.period
        start, end = first_key * length, (last_key + 1) * length - time.step
    return Period(first_key, last_key, start, end, [RowChecksums(**checksums)])


def _check_summaries(rows: list[dict], timeline: Timeline) -> None:
    name = timeline.time.order.name
    for row in rows:
        if row["start"] is None or max(-row["start"], row["end"]) > MAX_MAGNITUDE:
            raise InvalidDataError(
                f"orderCol {name!r} is {'null' if row['start'] is None else 'out of range'} in {row['row_count']:,} "
                "rows. Give every row a time or position, or drop those rows."
            )
    if len(rows) > MAX_PERIODS:
        raise InvalidDataError(
            f"orderCol {name!r} spans more than {MAX_PERIODS:,} periods, the limit. Give a longer period."
        )


def _select_range_starts(prepared: DataFrame, timeline: Timeline) -> list[int] | None:
    """Return the first keys of ranges of equal row count, or None if each distinct time can be a period.

    No range crosses a bound of the periods that exist.
    """
    thresholds = HISTORY.current
    counts = prepared.selectExpr(f"{format_key(timeline.time)} AS key").groupBy("key").count().dropna()
    sample = collect_arrow(
        counts.selectExpr("*", "xxhash64(key) AS draw").orderBy("draw").limit(thresholds.sampled_times)
    )
    if len(sample) <= thresholds.max_distinct_times:
        return None
    sampled_share = (max(sample["draw"].to_pylist()) + 2**63) / 2**64 if len(sample) == thresholds.sampled_times else 1
    sample = sample.sort_by("key")
    cumulative_counts = np.cumsum(sample["count"].to_numpy())
    task_count = int(cumulative_counts[-1] / sampled_share / thresholds.max_rows_per_range)
    range_count = min(max(thresholds.min_range_count, task_count), thresholds.max_distinct_times)
    quantiles = np.searchsorted(cumulative_counts, np.arange(1, range_count) * cumulative_counts[-1] / range_count)
    starts = [key for key in sample["key"].to_numpy()[quantiles].tolist() if timeline.find_period(key) is None]
    bounds = itertools.chain.from_iterable((period.first_key, period.last_key + 1) for period in timeline.periods)
    return sorted({*starts, *bounds}) or None


def _format_epoch(time: TimeSpec) -> str:
    """A range is also cut wherever the decay within it would otherwise underflow."""
    half_life = min((variant.half_life for variant in time.variants if variant.half_life), default=None)
    if half_life is None:
        return "0L"
    return (
        f"floor({format_position(time.order)} / {sql.format_double(half_life * HISTORY.current.half_lives_per_epoch)})"
    )
