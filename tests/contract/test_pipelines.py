"""Encoders inside Spark ML's Pipeline and CrossValidator."""

import shutil

import numpy as np
import pandas as pd
import pytest
from pyspark.ml import Pipeline, PipelineModel
from pyspark.ml.classification import LogisticRegression
from pyspark.ml.evaluation import BinaryClassificationEvaluator
from pyspark.ml.feature import StringIndexer, VectorAssembler
from pyspark.ml.tuning import CrossValidator, CrossValidatorModel, ParamGridBuilder
from pytest import approx

from sparkenc import CategoricalEncoder, FrequencyEncoder, MeanEncoder, OneHotEncoder
from sparkenc.exceptions import InvalidTypeError
from tests.frames import collect_in_order, collect_sorted, create_frame, generate_rows


def test_saved_pipeline_loads_from_new_path_without_training_data(spark, tmp_path):
    create_frame(spark, generate_rows()).write.parquet(str(tmp_path / "data"))
    stages = [
        StringIndexer(inputCol="shop", outputCol="code"),
        OneHotEncoder(inputCol="fold", vector=True),
        MeanEncoder(inputCols=["city", "code"]),
        CategoricalEncoder(inputCols=["shop"], featuresCol="features", numericCols=["city_mean"]),
    ]
    Pipeline(stages=stages).save(str(tmp_path / "unfitted"))
    model = Pipeline.load(str(tmp_path / "unfitted")).fit(spark.read.parquet(str(tmp_path / "data")))
    shutil.rmtree(tmp_path / "data")
    model.save(str(tmp_path / "saved"))
    loaded = PipelineModel.load(str(shutil.move(tmp_path / "saved", tmp_path / "moved")))
    before, after = (sorted(m.transform(create_frame(spark, generate_rows())).collect()) for m in (model, loaded))
    assert before == after and len(before[0].features) == 5 and len(before[0].fold_onehot) == 3


@pytest.mark.platforms("classic", "cluster", "connect")  # CrossValidator caches its folds.
def test_cross_validator_tunes_encoder_parameter_and_penalizes_leakage(spark, tmp_path):
    random = np.random.default_rng(0)
    data = pd.DataFrame({"id": range(1500), "noise": random.integers(0, 700, 1500), "signal": random.normal(size=1500)})
    df = create_frame(spark, data.assign(label=(data["signal"] + random.normal(size=1500) > 0).astype(float)))
    encoder = MeanEncoder(inputCol="noise")
    assembler = VectorAssembler(inputCols=["noise_mean", "signal"], outputCol="features")
    validator = CrossValidator(
        estimator=Pipeline(stages=[encoder, assembler, LogisticRegression(maxIter=5)]),
        estimatorParamMaps=ParamGridBuilder().addGrid(encoder.method, ["plain", "kfold"]).build(),
        evaluator=BinaryClassificationEvaluator(),
        numFolds=2,
        seed=0,
    )
    model = validator.fit(df)
    assert model.avgMetrics[1] > model.avgMetrics[0] + 0.03
    model.save(str(tmp_path / "model"))
    loaded = CrossValidatorModel.load(str(tmp_path / "model"))
    assert loaded.bestModel.stages[0].getMethod() == "kfold"
    before, after = (collect_sorted(m.transform(df).select("id", "noise_mean"))["noise_mean"] for m in (model, loaded))
    assert before.tolist() == approx(after.tolist())


@pytest.mark.parametrize("columns", [["id", "city", "label"], ["city", "label"]])
def test_training_rows_are_distinguished_from_new_rows(spark, columns):
    train, new = create_frame(spark, generate_rows()[columns]), create_frame(spark, generate_rows(seed=1)[columns])
    model = MeanEncoder(inputCol="city").fit(train)
    assert collect_in_order(model.transform(train.repartition(3)))["city_mean"].nunique() > 40
    assert model.lastDecision == "the training rows: encoded out of fold"
    assert collect_in_order(model.transform(new)).groupby("city")["city_mean"].nunique().max() == 1


@pytest.mark.parametrize("conversion", ["createDataFrame", "to_spark"])
def test_pandas_input_raises_and_names_conversion(spark, conversion):
    if conversion == "to_spark":
        pytest.importorskip("pyspark.pandas", exc_type=ImportError)  # It does not support every pandas version.
    df = create_frame(spark, c=["a"])
    data = df.pandas_api() if conversion == "to_spark" else pd.DataFrame({"c": ["a"]})
    encoder = FrequencyEncoder(inputCol="c")
    model = encoder.fit(df)
    for method in (encoder.fit, model.transform, model.update):
        with pytest.raises(InvalidTypeError, match=conversion):
            method(data)
