"""Checks of the timed runs' outputs. They need no peer's output, so they also run under `--only` and `--skip`."""

import numpy as np
import pandas as pd
from pyspark.sql import Window
from pyspark.sql import functions as F

from benchmarks.baselines import FOLD_COUNT, SMOOTHING
from benchmarks.workload import TIME_SPAN

SAMPLE_FILTER = "id % 97 = 0"
# The mean of a binary label over the other folds has a standard deviation of at most 0.25 / sqrt(rows).
_MAX_PRIOR_DEVIATION = 5 * 0.25
# A category of this size misses a fold with a probability below 1e-18.
_MIN_ROWS_FOR_ALL_FOLDS = 200


def check_kfold_means(encoded, columns):
    """Check every row, without knowing the folds: the rows of a category that share a value must be one fold.

    Solving the smoothing formula for the prior, with the sums of the category's other rows, must give the label's mean.
    """
    pairs = [F.struct(F.xxhash64(name).alias("key"), F.col(f"{name}_mean").alias("value")) for name in columns]
    exploded = encoded.select(F.posexplode(F.array(*pairs)), "label")
    cells = exploded.groupBy("pos", "col.key", "col.value").agg(F.count("*").alias("n"), F.sum("label").alias("s"))
    category = Window.partitionBy("pos", "key")
    category_size = F.sum("n").over(category)
    other_count, other_total = category_size - F.col("n"), F.sum("s").over(category) - F.col("s")
    fold_count = F.count("*").over(category)
    derived = cells.select(
        "n",
        "s",
        ((F.col("value") * (other_count + SMOOTHING) - other_total) / SMOOTHING).alias("prior"),
        ((category_size < _MIN_ROWS_FOR_ALL_FOLDS) | (fold_count == FOLD_COUNT)).alias("has_all_folds"),
    )
    aggregates = ["min(nvl(prior, -1))", "max(prior)", "every(has_all_folds)", "sum(s) / sum(n)", "sum(n)"]
    min_prior, max_prior, has_all_folds, label_mean, value_count = derived.selectExpr(*aggregates).first()
    tolerance = _MAX_PRIOR_DEVIATION / np.sqrt(value_count / len(columns))
    assert has_all_folds, f"a frequent category does not have {FOLD_COUNT} distinct values"
    np.testing.assert_allclose([min_prior, max_prior], label_mean, atol=tolerance, rtol=0)
    print("  outputs checked", flush=True)


def check_visible_means(encoded, train, columns, cutoff=str(TIME_SPAN)):
    """Check a sample of `encoded` against NumPy: a row sees the rows of `train` with `time` below the SQL `cutoff`."""
    outputs = [f"{name}_mean" for name in columns]
    keys = [F.xxhash64(name).alias(name) for name in columns]
    sample = encoded.where(SAMPLE_FILTER).select(*keys, *outputs, F.expr(cutoff).alias("cutoff")).toArrow().to_pandas()
    assert len(sample) > 0
    for name, key, output in zip(columns, keys, outputs, strict=True):
        rows = train.select(key, "time", "label").toArrow().to_pandas()
        codes = pd.factorize(np.concatenate([rows[name], sample[name]]))[0]
        # One sortable integer for category and time. A time can be up to twice TIME_SPAN.
        row_offsets, sample_offsets = np.split(codes * 2 * TIME_SPAN, [len(rows)])
        sort_keys = row_offsets + rows["time"].to_numpy()
        order = np.argsort(sort_keys)
        totals = np.append(0, rows["label"].to_numpy()[order].cumsum())
        start, end = np.searchsorted(sort_keys[order], [sample_offsets, sample_offsets + sample["cutoff"].to_numpy()])
        expected = (totals[end] - totals[start] + SMOOTHING * rows["label"].mean()) / (end - start + SMOOTHING)
        np.testing.assert_allclose(sample[output], expected, atol=1e-9, rtol=0, err_msg=output)
    print("  outputs checked", flush=True)


def check_codes(encoded, columns, suffix, build_expected):
    """Check a sample of `<col><suffix>` against `build_expected(code, cardinality)`, for codes in sorted order."""
    sample = encoded.where(SAMPLE_FILTER).select(*columns, *(name + suffix for name in columns)).collect()
    assert len(sample) > 0
    for name in columns:
        categories = sorted(encoded.select(name).distinct().toArrow()[name].to_pylist())
        codes = {category: code for code, category in enumerate(categories)}
        assert all(row[name + suffix] == build_expected(codes[row[name]], len(codes)) for row in sample), name + suffix
    print("  outputs checked", flush=True)
