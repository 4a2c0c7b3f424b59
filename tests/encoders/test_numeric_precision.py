"""Large numbers lose no digits as categories or as labels."""

import numpy as np
import pytest
from pytest import approx

from sparkenc import HashingEncoder, MeanEncoder
from tests.encoding import encode_outputs
from tests.frames import collect_sorted, create_frame


@pytest.mark.parametrize("sql_type", ["decimal(38,0)", "decimal(20,2)", "double"])
def test_integral_values_hash_to_buckets_of_longs(spark, sql_type):
    barcodes = create_frame(spark, c=4_006_381_333_931 + 7919 * np.arange(1000))
    encoder = HashingEncoder(inputCol="c", numBuckets=8)
    expected = encode_outputs(encoder, barcodes)
    assert expected.sum().min() > 80
    assert encode_outputs(encoder, barcodes.selectExpr(f"CAST(c AS {sql_type}) AS c")).equals(expected)


@pytest.mark.parametrize("params", [{"method": "plain"}, {"foldCol": "fold"}, {"orderCol": "id"}], ids=str)
@pytest.mark.parametrize(("offset", "outlier"), [(1e15, 1e15), (1.7e9, 0.0)])
def test_mean_and_std_are_accurate_for_large_label_offset(spark, offset, outlier, params):
    ids = np.arange(101)
    df = create_frame(spark, id=ids, c=["other"] + ["a"] * 100, label=[outlier, *(offset + ids[:100])], fold=ids % 2)
    model = MeanEncoder(inputCol="c", smoothing=0, stats=["mean", "std"], **params).fit(df)
    new = collect_sorted(model.transform(create_frame(spark, id=[1000], c=["a"])))
    assert (new["c_mean"][0] - offset, new["c_std"][0]) == approx((49.5, np.arange(100).std()), abs=0.13)
    visible = {"method": ids[:100], "foldCol": ids[:100:2], "orderCol": ids[:99]}[next(iter(params))]
    last_row = collect_sorted(model.transform(df)).iloc[-1]
    assert (last_row["c_mean"] - offset, last_row["c_std"]) == approx((visible.mean(), visible.std()), abs=0.13)
