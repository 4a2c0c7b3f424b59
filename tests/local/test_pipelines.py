"""Saved Spark pipelines run locally, up to their predictor."""

import runpy
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from pyspark.ml import Pipeline, PipelineModel
from pyspark.ml.feature import Binarizer, VectorAssembler

import sparkenc
from sparkenc.exceptions import InvalidDataError, InvalidTypeError
from tests.frames import create_frame

EXAMPLE = Path(__file__).parents[2] / "examples" / "serve_xgboost.py"


@pytest.fixture(autouse=True)
def require_classic_spark(request):
    if request.config.getoption("spark") in ("connect", "serverless"):
        pytest.skip("xgboost.spark and Spark's pipeline writer require a SparkContext.")


def test_the_xgboost_example_predicts_as_spark_does(spark, tmp_path, caplog):
    pytest.importorskip("xgboost")
    on_spark, without_spark = runpy.run_path(str(EXAMPLE))["compare_predictions"](spark, tmp_path)
    assert len(set(on_spark)) > 20
    np.testing.assert_allclose(without_spark, on_spark, atol=1e-6)
    assert "stops before the final stage, SparkXGBClassifierModel" in caplog.text


def test_a_nested_pipeline_of_jvm_stages_runs_and_rejects_nulls_as_spark_does(spark, tmp_path):
    inner = PipelineModel([VectorAssembler(inputCols=["x", "y"], outputCol="pair")])
    PipelineModel([inner, VectorAssembler(inputCols=["y", "pair"], outputCol="features")]).save(str(tmp_path / "model"))
    model = sparkenc.local.load(tmp_path / "model")
    assert model.transform_to_numpy(pd.DataFrame({"x": [1.5], "y": [True]})).tolist() == [[1, 1.5, 1]]
    with pytest.raises(InvalidDataError, match="'x' holds a null or NaN"):
        model.transform_row({"x": None, "y": 1})


def test_any_other_stage_is_refused_by_name(spark, tmp_path):
    stages = [sparkenc.HashingEncoder(inputCol="x", numBuckets=2), Binarizer(inputCol="x", outputCol="is_positive")]
    Pipeline(stages=stages).fit(create_frame(spark, x=[1.0])).save(str(tmp_path / "model"))
    with pytest.raises(InvalidTypeError, match="stage Binarizer cannot run without Spark"):
        sparkenc.local.load(tmp_path / "model")
