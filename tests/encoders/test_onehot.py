import re

import pytest
from pyspark.ml.feature import VectorAssembler
from pyspark.ml.linalg import SparseVector
from pytest import approx

from sparkenc import FrequencyEncoder, OneHotEncoder
from sparkenc._config.performance import PERFORMANCE
from tests.encoding import encode_outputs
from tests.frames import create_frame

PORTS = ["S", "C", "S", None, "Q", "S", "Q"]


def test_outputs_are_named_after_categories(spark):
    train, new = create_frame(spark, Embarked=PORTS), create_frame(spark, Embarked=["C", "Q", None, "z"])
    actual = encode_outputs(OneHotEncoder(inputCol="Embarked", dropFirst=True), train, new)
    assert actual.to_dict("list") == {"Embarked_Q": [0, 1, 0, 0], "Embarked_S": [0] * 4, "Embarked_null": [0, 0, 1, 0]}
    pooled = encode_outputs(OneHotEncoder(inputCol="Embarked", outputCol="port", maxCategories=2), train, new)
    assert pooled.to_dict("list") == {"port_S": [0] * 4, "port_other": [1, 1, 1, 0]}


@pytest.mark.parametrize(
    "lowered_limits", [[], ["max_inlined_vector_size"], ["max_inlined_vector_size", "max_broadcast_vector_size"]]
)
def test_vector_output_is_sparse_indicator(spark, override_thresholds, lowered_limits):
    for limit in lowered_limits:
        override_thresholds(PERFORMANCE, **{limit: 0})
    model = OneHotEncoder(inputCol="port", vector=True).fit(create_frame(spark, port=PORTS))
    actual = [row.port_onehot for row in model.transform(create_frame(spark, port=["Q", None, "z"])).collect()]
    assert actual == [SparseVector(4, {1: 1}), SparseVector(4, {3: 1}), SparseVector(4, {})]


def test_output_names_are_distinct_and_deterministic(spark):
    df = create_frame(spark, p=["q_r", "q"], p_q=["r", "r"], country=["US", "us"], x=[-1.5, 2.0], same=["a", "a"])
    encoder = OneHotEncoder(inputCols=["p", "p_q", "country", "x"])
    expected = ["p_q_D", "p_q_r", "p_q_r_D", "country_US_D", "country_us_D", "x_minus1_5", "x_2"]
    actual = encoder.fit(df).getOutputCols()
    assert actual == encoder.fit(df.orderBy("p")).getOutputCols()
    assert [re.sub("[0-9a-f]{6}$", "D", name) for name in actual] == expected
    for vector in (False, True):
        assert OneHotEncoder(inputCol="same", dropFirst=True, vector=vector).fit(df).transform(df).columns == df.columns


def test_arrays_are_multi_hot(spark):
    train = create_frame(spark, tags=[["a", "b"], ["c", "a", "a"], []])
    new = create_frame(spark, tags=[["c", "z", "a"], None])
    actual = encode_outputs(OneHotEncoder(inputCol="tags"), train, new).to_numpy().tolist()
    assert actual == [[1, 0, 1, 0], [0, 0, 0, 1]]
    vectors = OneHotEncoder(inputCol="tags", vector=True).fit(train).transform(new)
    assert vectors.first().tags_onehot == SparseVector(4, {0: 1, 2: 1})
    assert encode_outputs(FrequencyEncoder(inputCol="tags"), train)["tags_freq"].tolist() == approx([0.5, 0.5, 1 / 3])


def test_vector_metadata_has_size_for_vector_assembler(spark):
    df = create_frame(spark, port=["S", "C"], tags=[["a", "b"], ["c"]])
    encoded = OneHotEncoder(inputCols=["port", "tags"], vector=True).fit(df).transform(df)
    assembler = VectorAssembler(inputCols=["port_onehot", "tags_onehot"], outputCol="x", handleInvalid="keep")
    assert assembler.transform(encoded).where("port = 'S'").first().x.toArray().tolist() == [0, 1, 1, 1, 0]
