"""One pass that estimates each column's cardinality, and whether its values mark copies of a row or periods of time.

Categories are hashed into buckets. The more of them share a bucket, the lower is its minimum key, and the categories
with those minimum keys are a uniform sample. Unlike `approx_count_distinct`, this runs as generated code.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from sparkenc._config.detection import DETECTION
from sparkenc._config.selection import SELECTION
from sparkenc._engine.schema.columns import ColumnResolver
from sparkenc._engine.schema.order import format_position
from sparkenc._engine.schema.rows import INPUTS_HASH, LABELS_HASH, prepare_rows, select_target_columns
from sparkenc._engine.schema.spec import FitSpec, TargetSpec
from sparkenc._engine.spark import sql
from sparkenc._engine.spark.arrow import collect_arrow
from sparkenc._engine.statistics.explosion import explode_categories, format_category_key
from sparkenc._engine.statistics.fitting import build_empty_error

# The low bits of a key that are replaced with a tag: another hash, or the row's time.
_HASH_TAG_MASK = 2**8 - 1
_TIME_TAG_MASK = 2**40 - 1


@dataclass(frozen=True)
class ColumnSketch:
    """`determines_label` holds if repeated values agree on the label beyond chance; `determines_inputs` likewise.

    `identifies_periods` holds if the values follow one another along the order column, so that none recurs.
    """

    cardinality: int
    determines_label: bool = False
    determines_inputs: bool = False
    identifies_periods: bool = False


def sketch_columns(df: DataFrame, spec: FitSpec, target: TargetSpec | None = None) -> tuple[int, list[ColumnSketch]]:
    """Return the number of rows, and a sketch of each feature. A cardinality is right to within a few percent."""
    hashes = {"label": LABELS_HASH, "inputs": INPUTS_HASH, "row": "xxhash64(monotonically_increasing_id())"}
    tags = {name: f"{value} & {_HASH_TAG_MASK}" for name, value in hashes.items() if target}
    if target and target.order:
        tags["time"] = _format_time_tag(format_position(target.order))
    prepared = prepare_rows(
        df, spec, select_target_columns(ColumnResolver(df), spec.with_target(target)) if target else None
    )
    keys = explode_categories(prepared, spec, tags).selectExpr("c", f"{format_category_key(spec)} AS k", *tags)
    per_bucket = {"size": "count(*)", "low": "min(k)", "high": "max(k)"}
    per_label = {"size": "sum(size)", "buckets": "count(*)", "minima": "sum(low / pow(2, 64) + 0.5)"}
    per_label |= {"low": "min(low)", "high": "max(high)"}
    for name in tags:  # The lowest and the highest tag among the rows of the bucket's minimum key.
        mask = _HASH_TAG_MASK if name in hashes else _TIME_TAG_MASK
        per_bucket[f"min_{name}"] = f"min((k & {~mask}) | {name}) & {mask}"
        per_bucket[f"max_{name}"] = f"~min((k | {mask}) ^ {name}) & {mask}"
        if name in hashes:
            per_label[f"mixed_{name}"] = f"count_if(min_{name} < max_{name})"
        else:
            per_label["time_spans"] = "flatten(collect_list(array(min_time, max_time)))"
    bucket = F.expr(f"k & {SELECTION.current.cardinality_sketch_buckets - 1}")
    buckets = keys.groupBy("c", bucket).agg(*map(F.expr, sql.format_aliases(per_bucket)))
    labels = buckets.groupBy("c", *(["min_label"] if tags else [])).agg(*map(F.expr, sql.format_aliases(per_label)))
    features = [rows for _, rows in collect_arrow(labels).to_pandas().groupby("c")]
    if not features:
        raise build_empty_error()
    return min(int(rows["size"].sum()) for rows in features), list(map(_read_sketch, features))


def _format_time_tag(position: str) -> str:
    """Return SQL for a 40-bit integer that sorts as `position` does, to ten significant digits."""
    logarithm = f"signum({position}) * log1p(abs(double({position})))"
    return f"bigint((greatest(least({logarithm}, 63D), -63D) + 64) * pow(2, 33))"


def _are_consecutive(time_spans: np.ndarray) -> bool:
    """Return whether the (first, last) times of the categories follow one another instead of overlapping."""
    starts, ends = time_spans[np.lexsort(time_spans.T[::-1])].T
    overlap_count = np.sum(starts[1:] < np.maximum.accumulate(ends)[:-1])
    return bool(starts[0] < starts[-1] and overlap_count <= SELECTION.current.max_period_overlap_share * len(starts))


def _read_sketch(rows: pd.DataFrame) -> ColumnSketch:
    """`rows` has one feature's buckets, summed by the label of their sampled category."""
    bucket_count, used_count = SELECTION.current.cardinality_sketch_buckets, rows["buckets"].sum()
    minima = rows["minima"].sum() + bucket_count - used_count  # An empty bucket adds the whole range.
    estimate = 1 if rows["low"].min() == rows["high"].max() else max(2, round(bucket_count * used_count / minima))
    cardinality = int(min(estimate, rows["size"].sum()))
    if "mixed_row" not in rows:
        return ColumnSketch(cardinality)
    config = DETECTION.current
    expected_count = (rows["mixed_row"] * (1 - rows["buckets"] / used_count)).sum()  # If labels were independent.
    agrees = rows["mixed_label"].sum() <= config.max_copy_disagreement_ratio * expected_count
    return ColumnSketch(
        cardinality,
        determines_label=bool(agrees and expected_count >= config.min_expected_disagreements),
        determines_inputs=bool(
            rows["mixed_inputs"].sum() <= config.max_copy_disagreement_ratio * rows["mixed_row"].sum()
        ),
        identifies_periods="time_spans" in rows
        and _are_consecutive(np.concatenate(rows["time_spans"].tolist()).reshape(-1, 2)),
    )
