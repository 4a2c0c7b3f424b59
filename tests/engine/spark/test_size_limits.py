"""Models that exceed the task, message and result size limits, which tests/sessions.py lowers."""

from unittest import mock

import pytest
from pytest import approx

import sparkenc
from sparkenc import FrequencyEncoder, MeanEncoder
from tests.sessions import MAX_MESSAGE_BYTES, MAX_RESULT_BYTES

pytestmark = pytest.mark.platforms("cluster", "connect")


def test_tables_larger_than_message_limit_transform_and_save(spark, tmp_path):
    names, cardinality = ["a", "b", "c", "d"], 8000
    categories = [f"concat('{name}', id % {cardinality}) AS {name}" for name in names]
    df = spark.range(2 * cardinality).selectExpr("id", *categories, f"sqrt(id % {cardinality}) AS label")
    df = df.selectExpr("*", f"(id + id div {cardinality}) % 10 AS fold")
    model = MeanEncoder(inputCols=names, foldCol="fold", smoothing=0, stateDir=str(tmp_path / "state")).fit(df)
    assert not (tmp_path / "state").exists(), "The tables must be on the driver."
    assert len(names) * cardinality * 10 * 2 * 8 > MAX_MESSAGE_BYTES  # Two doubles for each of ten folds.
    model.save(tmp_path / "model")
    # Both rows of a category have the same label and different folds, so each mean equals the label.
    error = f"max({' + '.join(f'abs({name}_mean - label)' for name in names)})"
    assert sparkenc.load(tmp_path / "model").transform(df).selectExpr(error).first()[0] == approx(0, abs=1e-9)


def test_long_categories_beyond_max_result_size_stay_distributed(spark):
    category_bytes = 10_000
    cardinality = MAX_RESULT_BYTES // category_bytes + 1000
    df = spark.range(cardinality).selectExpr(f"repeat(md5(string(id)), {category_bytes // 32}) AS c")
    encoded = FrequencyEncoder(inputCol="c", normalize=False).fit(df).transform(df)
    assert [tuple(row) for row in encoded.groupBy("c_freq").count().collect()] == [(1, cardinality)]


@pytest.mark.platforms("connect")
def test_planning_of_wide_dataframe_sends_plan_few_times(spark):
    names = [f"c{index}" for index in range(100)]
    df = spark.range(200).selectExpr("id", *(f"id % {index + 2} AS {name}" for index, name in enumerate(names)))
    df = df.selectExpr("*", "id % 2 AS label")
    model = MeanEncoder(inputCols=names).fit(df)
    with mock.patch.object(spark.client, "_analyze", wraps=spark.client._analyze) as analyze:
        encoded = model.transform(df)
    sent_bytes = sum(call.kwargs["plan"].ByteSize() for call in analyze.call_args_list if "plan" in call.kwargs)
    assert 0 < sent_bytes < 3 * encoded._plan.to_proto(spark.client).ByteSize()
