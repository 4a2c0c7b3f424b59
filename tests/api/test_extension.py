"""An encoder from outside the package."""

import pytest
from pyspark.ml import Pipeline, PipelineModel

import sparkenc
from sparkenc.exceptions import InvalidParameterError
from tests.api.custom_encoder import LabelSumEncoder, LabelSumEncoderModel
from tests.frames import collect_column, create_frame


def test_custom_encoder_is_cross_fitted_after_saving_in_pipeline(spark, tmp_path):
    train = create_frame(spark, id=[0, 1, 2], c=["a"] * 3, label=[1, 2, 4], fold=[0, 1, 1])
    Pipeline(stages=[LabelSumEncoder(inputCol="c", foldCol="fold", factor=10)]).fit(train).save(str(tmp_path / "model"))
    (model,) = PipelineModel.load(str(tmp_path / "model")).stages
    assert type(model) is LabelSumEncoderModel and model.getFactor() == 10
    assert collect_column(model.transform(train), "c_sum") == [60, 10, 10]
    (stage_path,) = (tmp_path / "model" / "stages").iterdir()
    assert sparkenc.local.load(stage_path).transform_row({"c": "a"})["c_sum"] == 70


def test_custom_parameter_is_validated_and_documented():
    with pytest.raises(InvalidParameterError, match=r"factor='x'.*an integer"):
        LabelSumEncoder(factor="x")
    assert "factor : an integer, default 1" in LabelSumEncoder.__doc__
