"""Input whose type differs between `fit` and `transform`."""

import pyarrow as pa
import pytest

from sparkenc import FrequencyEncoder, HashingEncoder
from tests.encoding import encode_counts
from tests.frames import collect_in_order, create_frame
from tests.sessions import override_settings

NTZ_DEFAULT = {"spark.sql.timestampType": "TIMESTAMP_NTZ"}


@pytest.mark.parametrize("encoder", [FrequencyEncoder(), HashingEncoder(numBuckets=16)], ids=["frequency", "hashing"])
@pytest.mark.parametrize("sql_type", ["timestamp_ltz", "timestamp_ntz", "date"])
def test_timestamp_type_setting_does_not_change_categories(spark, encoder, sql_type):
    df = create_frame(spark, c=["2024-01-02 10:00:00", "2024-07-02 00:00:00"]).selectExpr(f"CAST(c AS {sql_type}) c")
    model = encoder.setInputCol("c").fit(df)
    expected = collect_in_order(model.transform(df))
    with override_settings(spark, NTZ_DEFAULT):
        ntz_model = encoder.fit(df)
        assert collect_in_order(model.transform(df)).equals(expected)
    assert collect_in_order(ntz_model.transform(df)).equals(expected)


def test_floats_match_double_categories(spark):
    train, new = create_frame(spark, c=[1.1, 1.2, 1.2]), create_frame(spark, c=pa.array([1.1, 1.2, 1.3], pa.float32()))
    assert encode_counts(train, new) == [1, 2, 0]


def test_all_null_double_column_matches_null_text_category(spark):
    train = create_frame(spark, c=["a", None, None])
    assert encode_counts(train, create_frame(spark, c=pa.array([None, float("nan")], pa.float64()))) == [2, 2]


def test_double_value_against_text_categories_raises(spark):
    with pytest.raises(Exception, match=r"'c'.*double.*string"):
        encode_counts(create_frame(spark, c=["1.5", None]), create_frame(spark, c=[None, 1.5]))
