"""Which values count as the same category."""

import datetime
from decimal import Decimal

import numpy as np
import pyarrow as pa
import pytest
from pyspark.sql import functions as F

from sparkenc import MeanEncoder
from tests.encoding import encode_counts
from tests.frames import collect_column, create_frame


def test_null_like_strings_are_distinct_categories(spark):
    assert encode_counts(create_frame(spark, c=["", "None", "-1", "__unknown", "null", None])) == [1] * 6


def test_nan_is_null_and_negative_zero_is_zero(spark):
    actual = encode_counts(create_frame(spark, c=pa.array([np.nan, None, np.nan, 0.0, -0.0], from_pandas=False)))
    assert actual == [3, 3, 3, 2, 2]


def test_row_with_nan_label_is_encoded_but_not_aggregated(spark):
    df = create_frame(spark, c=["a"] * 4, label=[1.0, 0.0, np.nan, None], f=[0, 1, 0, 1])
    actual = collect_column(
        MeanEncoder(inputCol="c", foldCol="f", smoothing=0).fit(df).transform(df), "c_mean", sort_by=None
    )
    assert actual == [0, 1, 0.5, 0.5]


def test_cross_values_do_not_collide_on_separator(spark):
    df = create_frame(spark, a=["a_b", "a", "a", None], b=["c", "b_c", None, "a"])
    assert encode_counts(df, crosses=[["a", "b"]]) == [1] * 4


@pytest.mark.parametrize(
    ("training_values", "new_values", "expected"),
    [
        (pa.array([1, 2, 2, None], pa.int32()), [2, 3, None], [2, 0, 1]),
        ([1, 2, 2, None], [2.0, 2.5, 1e30, np.inf, np.nan], [2, 0, 0, 0, 1]),
        ([2**53, 2**53 + 1, 2**53 + 1], [2**53, 2**53 + 1], [1, 2]),
        ([2.0**53, 0.5], [2**53, 2**53 + 1, 0], [1, 0, 0]),
        (pa.array([0.1], pa.float32()), [0.1, 0.2], [1, 0]),
        ([Decimal("1.50"), Decimal("2.00")], [Decimal("1.500"), Decimal("1.501"), Decimal("1000.000")], [1, 0, 0]),
        ([Decimal("1.50"), Decimal("2.00")], [2, 1], [1, 0]),
        (["a", None], pa.nulls(1), [1]),
    ],
)
def test_equal_values_match_across_numeric_types(spark, training_values, new_values, expected):
    assert encode_counts(create_frame(spark, c=training_values), create_frame(spark, c=new_values)) == expected


def test_date_matches_only_midnight_timestamp(spark):
    new = create_frame(spark, c=["2024-01-02 00:00:00", "2024-01-02 10:00:00"]).withColumn("c", F.to_timestamp("c"))
    assert encode_counts(create_frame(spark, c=[datetime.date(2024, 1, 2)]), new) == [1, 0]


def test_collation_does_not_merge_categories(spark):
    assert encode_counts(create_frame(spark, c=["us", "US", "US"]).selectExpr("c COLLATE UTF8_LCASE AS c")) == [1, 2, 2]
