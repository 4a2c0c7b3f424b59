"""Expanding means."""

import datetime

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from pyspark.sql import functions as F
from pytest import approx

from sparkenc import MeanEncoder
from sparkenc._config.performance import PERFORMANCE
from tests import reference
from tests.encoding import encode_sorted
from tests.frames import collect_sorted, create_frame, generate_rows

ORDER_VALUES = {
    "long": [1, 2, 3],
    "double": [-1e-300, 1.0, np.nextafter(1.0, 2)],
    "negative": [np.nextafter(-4.0, -5), -4.0, 0.0],
    "date": [datetime.date(1969, 12, day) for day in (29, 30, 31)],
    "timestamp": pa.array([10**15, 10**15 + 1, 10**15 + 2], pa.timestamp("us", "UTC")),
}


@pytest.mark.parametrize("type_name", ORDER_VALUES)
def test_expanding_mean_is_independent_of_row_order(spark, type_name):
    df = (
        create_frame(spark, id=[0, 1, 2], c=["a"] * 3, t=ORDER_VALUES[type_name], label=[1, 0, 1])
        .orderBy(F.desc("id"))
        .repartition(3)
    )
    assert encode_sorted(df, orderCol="t", smoothing=1, prior=0.5) == [0.5, 0.75, 0.5]


def test_timestamp_ntz_order_ignores_daylight_saving_time(spark):
    df = create_frame(spark, id=[0, 1, 2], t=["02:30:00.5", "03:10:00", "03:30:00.5"], c=["a"] * 3, label=[1, 0, 1])
    df = df.withColumn("t", F.expr("CAST(concat('2024-03-10 ', t) AS timestamp_ntz)"))
    assert encode_sorted(df, orderCol="t", smoothing=1, prior=0.5) == [0.5, 0.75, 0.5]
    assert encode_sorted(df, orderCol="t", smoothing=1, prior=0.5, gap="1 hour") == [0.5, 0.5, 0.75]


def test_rows_with_equal_time_exclude_each_other(spark):
    df = create_frame(spark, id=[0, 1, 2], c=["a"] * 3, t=[1, 1, 2], label=[1, 0, 1])
    assert encode_sorted(df, orderCol="t", prior=0.1) == [0.1, 0.1, 0.5]


@pytest.mark.parametrize(
    ("gap", "half_life", "rows_per_cell", "crosses", "max_windows"),
    [
        (0, None, 0, [], 3),
        (0, None, 1, [["city", "shop"]], 2),
        (7, None, 1, [], 3),
        (3, 20, 1, [["city", "shop"]], 3),
        (3, None, 1, [["city", "shop"]], 3),
        (3, None, 1, [["city", "shop"]], 2),
    ],
)
def test_range_partitioned_mean_with_gap_and_half_life_equals_reference(
    spark, override_thresholds, gap, half_life, rows_per_cell, crosses, max_windows
):
    """Two features are windowed on whole rows, and three on narrow ones, in a window each or in one."""
    override_thresholds(
        PERFORMANCE,
        min_range_partitioned_rows=0,
        min_rows_per_range_cell=rows_per_cell,
        min_skewed_row_share=0.05,
        max_separate_windows=max_windows,
    )
    train, new = generate_rows(150), generate_rows(20, first_id=500).assign(time=1000)
    train["time"] = train["time"].astype(float if half_life else int)
    assert train.duplicated(["city", "shop", "time"]).any()
    settings = {"orderCol": "time", "gap": gap, "halfLife": half_life, "crosses": crosses or None}
    model = MeanEncoder(inputCols=["city", "shop"], **settings).fit(create_frame(spark, train))
    for rows, method in [(train, "expanding"), (new, "new")]:
        actual = collect_sorted(model.transform(create_frame(spark, rows)))
        for names in (["city"], ["shop"], *crosses):
            expected = reference.compute_means(train, rows, names, method, gap=gap, half_life=half_life)
            assert actual["_".join([*names, "mean"])].tolist() == approx(expected, abs=1e-9)


def test_range_partitioning_does_not_change_shuffled_mean(spark, override_thresholds):
    df = create_frame(spark, generate_rows())
    plain = encode_sorted(df, inputCol="city", method="expanding", minCount=3)
    override_thresholds(PERFORMANCE, min_range_partitioned_rows=0)
    assert encode_sorted(df.repartition(3), inputCol="city", method="expanding", minCount=3) == approx(plain)
    assert len(set(plain)) > 50


def test_shared_window_keeps_features_with_equal_categories_apart(spark, override_thresholds):
    df = spark.range(200).selectExpr("id", *(f"hash(id, {i}) % 7 AS c{i}" for i in range(3)), "hash(id) & 1 AS label")
    model = MeanEncoder(inputCols=["c0", "c1", "c2"], method="expanding", minCount=15).fit(df)
    expected = collect_sorted(model.transform(df))
    override_thresholds(PERFORMANCE, max_separate_windows=2)
    pd.testing.assert_frame_equal(collect_sorted(model.transform(df)), expected)
