"""The behaviour that every encoder must have on every Spark platform."""

import shutil

import numpy as np
import pandas as pd
import pytest
from chispa import assert_df_equality
from pytest import approx

import sparkenc
from sparkenc._config.performance import PERFORMANCE
from tests.contract.cases import CASES
from tests.frames import collect_sorted, create_frame, generate_rows

TRAIN, NEW = generate_rows(300, 40), generate_rows(60, 60, seed=1, first_id=1000).assign(time=1000)
SCORING_COLUMNS = ["id", "city", "shop", "fold"]


@pytest.fixture(scope="module")
def train(spark):
    return create_frame(spark, TRAIN)


@pytest.fixture(scope="module")
def new(spark):
    return create_frame(spark, NEW[SCORING_COLUMNS])


@pytest.fixture(scope="module", params=CASES)
def name(request):
    return request.param


@pytest.fixture(scope="module")
def model(name, train):
    return CASES[name].fit(train)


@pytest.fixture(scope="module")
def expected(model, train, new):
    """The outputs for the training rows and for new ones."""
    return [collect_outputs(model, df) for df in (train, new)]


def collect_outputs(model, df):
    return collect_sorted(model.transform(df))[model.getOutputCols()].to_numpy(float)


def test_every_encoder_is_covered():
    assert {type(encoder).__name__ for encoder in CASES.values()} == set(sparkenc.ENCODERS.values())


def test_rows_and_columns_are_kept_and_outputs_are_finite(model, train, expected):
    actual = model.transform(train)
    assert actual.columns == train.columns + model.getOutputCols()
    assert_df_equality(actual.select(train.columns), train, ignore_row_order=True)
    assert all(np.isfinite(values).all() for values in expected)


def test_values_precomputed_per_category_equal_those_per_row(model, train, new, expected, override_thresholds):
    override_thresholds(PERFORMANCE, min_rows_for_final_values=0)
    for df, values in zip((train, new), expected, strict=True):
        assert collect_outputs(model, df) == approx(values, abs=1e-12)


def test_empty_dataframe_gets_same_schema(model, new):
    empty = model.transform(new.limit(0))
    assert empty.dtypes == model.transform(new).dtypes and empty.count() == 0


def test_moved_model_gives_same_values_on_spark_and_locally(model, new, expected, tmp_path):
    model.save(str(tmp_path / "first"))
    model.write().overwrite().save(str(tmp_path / "first"))
    path = shutil.move(tmp_path / "first", tmp_path / "moved [1]")
    loaded = type(model).load(str(path))
    assert (loaded.uid, loaded._get_set_values(), loaded.describe()) == (
        model.uid,
        model._get_set_values(),
        model.describe(),
    )
    assert collect_outputs(loaded, new) == approx(expected[1])
    local = sparkenc.local.load(path)
    assert local.transform(NEW[SCORING_COLUMNS])[model.getOutputCols()].to_numpy(float) == approx(expected[1])
    rows = pd.DataFrame([local.transform_row(row) for row in NEW[SCORING_COLUMNS].to_dict("records")])
    assert rows[model.getOutputCols()].to_numpy(float) == approx(expected[1])


def test_stream_is_encoded_as_new_rows(spark, model, new, expected, tmp_path):
    new.write.parquet(str(tmp_path / "in"))
    stream = model.transform(spark.readStream.schema(new.schema).parquet(str(tmp_path / "in")))
    writer = stream.writeStream.option("checkpointLocation", str(tmp_path / "state")).trigger(availableNow=True)
    writer.start(str(tmp_path / "out")).awaitTermination()
    actual = collect_sorted(spark.read.parquet(str(tmp_path / "out")))
    assert actual[model.getOutputCols()].to_numpy(float) == approx(expected[1])


def test_handle_invalid_error_raises_on_unseen_category(spark, name, model):
    strict = model.copy({model.handleInvalid: "error", model.applyAs: "new"})
    unseen = strict.transform(create_frame(spark, city=["Atlantis"], shop=[0], fold=[0]))
    if name == "hashing":  # It has a bucket for any category.
        assert len(unseen.collect()) == 1
    else:
        with pytest.raises(Exception, match="'city' holds a category that training lacked: Atlantis"):
            unseen.collect()


@pytest.mark.parametrize("case", ["auto", "mean"])
def test_distributed_tables_give_same_values(request, spark, case, train, new, override_thresholds, tmp_path):
    driver_model = CASES[case].fit(train)
    expected = [collect_outputs(driver_model, df) for df in (train, new)]
    override_thresholds(PERFORMANCE, max_driver_bytes=6400, min_broadcast_row_share=0.05, broadcast_job_cost_values=0)
    encoder = CASES[case].copy()
    if request.config.getoption("spark") == "serverless":
        with pytest.raises(ValueError, match="Set stateDir"):
            encoder.fit(train)
        encoder.setStateDir(str(tmp_path / "state"))
    distributed_model = encoder.fit(train)
    assert any(
        table.distributed_rows is not None and len(table.driver_rows)
        for table in distributed_model._statistics.tables.values()
    )
    distributed_model.save(str(tmp_path / "model"))
    assert str(tmp_path) not in next((tmp_path / "model").glob("a/manifest/*.txt")).read_text()
    assert collect_outputs(distributed_model, train) == approx(expected[0])
    assert collect_outputs(sparkenc.load(tmp_path / "model"), new) == approx(expected[1])
