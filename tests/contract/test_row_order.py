"""A DataFrame created from local data keeps its row order, because MLflow and users match rows by position."""

import pytest

from sparkenc import MeanEncoder, OneHotEncoder
from sparkenc._config.performance import PERFORMANCE
from tests.frames import collect_in_order, create_frame, generate_rows

TRAIN = generate_rows(300, 100).sample(frac=1, random_state=0)
NEW = generate_rows(100, 150, seed=1, first_id=1000).assign(time=1000).sample(frac=1, random_state=0)


def assert_row_order_is_kept(model, df, data):
    encoded = model.transform(df)
    actual = [row.id for row in encoded.collect()]
    assert actual == data["id"].tolist()


@pytest.mark.parametrize("params", [{}, {"orderCol": "time"}, {"method": "expanding"}, {"stratify": True}], ids=str)
def test_mean_keeps_order_of_training_rows(spark, params):
    train = create_frame(spark, TRAIN)
    assert_row_order_is_kept(MeanEncoder(inputCols=["city", "shop"], **params).fit(train), train, TRAIN)


def test_mean_keeps_order_of_duplicate_rows_without_key(spark):
    data = TRAIN[["city", "label"]].fillna("none").reset_index(drop=True)
    train = create_frame(spark, data)
    actual = collect_in_order(MeanEncoder(inputCol="city").fit(train).transform(train))
    assert actual[["city", "label"]].to_numpy().tolist() == data.to_numpy().tolist()


@pytest.mark.parametrize("encoder", [MeanEncoder(), OneHotEncoder(vector=True)], ids=["mean", "onehot"])
def test_distributed_table_keeps_row_order(spark, encoder, tmp_path):
    with PERFORMANCE.override(max_driver_bytes=1000):
        model = encoder.setParams(inputCol="city", stateDir=str(tmp_path)).fit(create_frame(spark, TRAIN))
    assert list(tmp_path.iterdir()), "The table is not distributed."
    assert_row_order_is_kept(model, create_frame(spark, NEW), NEW)
    assert_row_order_is_kept(model, spark.createDataFrame(NEW[["id", "city"]].fillna("none")), NEW)
