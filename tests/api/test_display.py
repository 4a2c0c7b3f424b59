"""`repr`, the HTML of notebooks, and `explain()`."""

import pytest

import sparkenc
from sparkenc import MeanEncoder
from tests.frames import create_frame

NAME = "<b>city"


@pytest.fixture(scope="module")
def df(spark):
    return create_frame(spark, id=range(34), **{NAME: [f"c{index % 17}" for index in range(34)]}, label=[0, 1] * 17)


@pytest.fixture(scope="module", params=[*sparkenc.ENCODERS.values(), "CombinedModel"])
def model(request, df):
    if request.param == "CombinedModel":
        return sparkenc.combine([sparkenc.LabelEncoder(inputCol=NAME).fit(df)])
    return getattr(sparkenc, request.param)(inputCol=NAME).fit(df)


def test_encoder_repr_shows_only_set_parameters():
    assert repr(MeanEncoder()) == "MeanEncoder()"
    assert repr(MeanEncoder(inputCol="city").setNumFolds(3)) == "MeanEncoder(inputCol='city', numFolds=3)"


def test_model_repr_shows_class_columns_cardinalities_and_outputs(model):
    text = repr(model)
    assert text.startswith(type(model).__name__) and model.getOutputCols()[0] in text
    assert (" 17 " in text) != isinstance(model, sparkenc.HashingEncoderModel)


def test_model_html_escapes_column_names(model):
    for html in (model._repr_html_(), model.explain()._repr_html_()):
        assert "<table" in html and "&lt;b&gt;city" in html and NAME not in html


def test_explanation_lists_each_input(model):
    total_rows = ["(all)"] if isinstance(model, sparkenc.RandomEffectEncoderModel) else []
    assert [row["column"] for row in model.explain().rows] == [NAME, *total_rows]
    assert NAME in str(model.explain())
