"""Pipelines served by the pyfunc of `mlflow.spark`, which matches predictions to rows by position."""

import mlflow
import pytest
from pyspark.ml import Pipeline
from pyspark.ml.feature import SQLTransformer
from pytest import approx

from sparkenc import LabelEncoder, MeanEncoder
from sparkenc._config.performance import PERFORMANCE
from tests import reference
from tests.frames import create_frame, generate_rows

TRAIN = generate_rows(200, 60).fillna("none").sample(frac=1, random_state=0)


@pytest.fixture
def serve_model(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MLFLOW_DFS_TMP", str(tmp_path / "dfs"))

    def save_and_load(model, **options):
        mlflow.spark.save_model(model, tmp_path / "model", pip_requirements=["pyspark"], **options)
        return mlflow.pyfunc.load_model(str(tmp_path / "model"))

    return save_and_load


def fit_pipeline(spark, encoder):
    predictor = SQLTransformer(statement="SELECT *, city_mean AS prediction FROM __THIS__")
    return Pipeline(stages=[encoder, predictor]).fit(create_frame(spark, TRAIN))


def test_distributed_table_keeps_predictions_on_their_rows(spark, serve_model, tmp_path):
    new = generate_rows(100, 80, seed=1, first_id=1000).fillna("none")
    with PERFORMANCE.override(max_driver_bytes=1000):
        model = fit_pipeline(spark, MeanEncoder(inputCol="city", stateDir=str(tmp_path / "state")))
        actual = serve_model(model).predict(new[["city"]])
    assert any((tmp_path / "state").iterdir()), "The table must be distributed."
    assert actual == approx(reference.compute_means(TRAIN, new, ["city"], "new"))


def test_expanding_mean_keeps_predictions_on_their_rows(spark, serve_model):
    actual = serve_model(fit_pipeline(spark, MeanEncoder(inputCol="city", orderCol="time"))).predict(TRAIN)
    assert actual == approx(reference.compute_means(TRAIN, TRAIN, ["city"], "expanding"))


@pytest.mark.parametrize("params", [{"inputCol": "city"}, {"inputCols": ["city"], "outputCols": ["x"]}], ids=str)
def test_encoder_as_last_stage_predicts_and_has_signature(spark, serve_model, params):
    model = Pipeline(stages=[MeanEncoder(**params)]).fit(create_frame(spark, TRAIN))
    output_names, new = model.stages[0].getOutputCols(), TRAIN[["city"]].head(5)
    served = serve_model(model, input_example=new)
    assert served.metadata.signature.outputs.input_types() == [mlflow.types.DataType.double]
    assert served.predict(new) == approx(reference.compute_means(TRAIN, TRAIN.head(5), ["city"], "new"))
    assert model.stages[0].getOutputCols() == output_names


def test_set_output_col_renames_output_of_fitted_model(spark):
    df = create_frame(spark, c=["b", "a"])
    model = LabelEncoder(inputCol="c").fit(df).setOutputCol("prediction")
    assert model.getOutputCols() == ["prediction"]
    assert [row.asDict() for row in model.transform(df).collect()] == [
        {"c": "b", "prediction": 1},
        {"c": "a", "prediction": 0},
    ]
