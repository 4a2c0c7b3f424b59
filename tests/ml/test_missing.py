"""`handleMissing`. `tests/export/test_parity.py` covers it outside Spark."""

import numpy as np
import pytest

import sparkenc
from sparkenc.exceptions import InvalidParameterError
from tests.encoding import encode_outputs
from tests.frames import create_frame

NAN = np.nan


@pytest.fixture(scope="module")
def df(spark):
    return create_frame(spark, id=range(6), c=[None, None, None, "b", "b", "a"], label=[1, 0, 1, 1, 0, 0])


@pytest.mark.parametrize(
    ("encoder", "expected"),
    [
        (sparkenc.LabelEncoder(order="frequency", handleMissing="null"), [[NAN], [0], [1]]),
        (sparkenc.LabelEncoder(mapping=["b", "a"], handleMissing="null"), [[NAN], [0], [1]]),
        (sparkenc.OneHotEncoder(maxCategories=2, handleMissing="zeros"), [[0, 0], [0, 1], [1, 0]]),
        (sparkenc.ContrastEncoder(contrast="polynomial", handleMissing="null"), [[NAN], [0.5**0.5], [-(0.5**0.5)]]),
        (sparkenc.FrequencyEncoder(handleMissing="zeros"), [[0], [2 / 6], [1 / 6]]),
    ],
    ids=repr,
)
def test_null_gets_no_code_and_its_outputs_are_replaced(df, encoder, expected):
    actual = encode_outputs(encoder.copy().setInputCol("c"), df).to_numpy(float)
    np.testing.assert_allclose(actual[[0, 3, 5]], expected)


def test_training_rows_of_a_feature_vector_get_nan(df):
    encoder = sparkenc.CategoricalEncoder(encodings={"c": ["mean", "label"]}, handleMissing="null", featuresCol="x")
    rows = encoder.fit(df).transform(df).orderBy("id").collect()
    assert [np.isnan(row.x.toArray()).tolist() for row in rows] == [[True, True]] * 3 + [[False, False]] * 3


def test_a_missing_value_is_not_invalid_and_gets_an_empty_vector(spark, df, tmp_path):
    encoder = sparkenc.OneHotEncoder(inputCol="c", vector=True, handleMissing="zeros", handleInvalid="error")
    encoder.fit(df.dropna()).save(tmp_path / "model")
    model = sparkenc.load(tmp_path / "model")
    assert model.transform(df).first().c_onehot.toArray().tolist() == [0, 0]
    assert model.toLocal().transform_row({"c": None})["c_onehot"] == (2, [], [])


def test_a_mapping_of_null_contradicts_handle_missing(df):
    with pytest.raises(InvalidParameterError, match="mapping gives null a code in 'c'"):
        sparkenc.LabelEncoder(inputCol="c", mapping=[None, "a", "b"], handleMissing="null").fit(df)
