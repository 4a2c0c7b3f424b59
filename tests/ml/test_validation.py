"""Invalid input raises early, and names the cause and the remedy."""

import numpy as np
import pytest
from pyspark.sql import functions as F

from sparkenc import (
    ContrastEncoder,
    HashingEncoder,
    LabelEncoder,
    MeanEncoder,
    OneHotEncoder,
    QuantileEncoder,
    WoeEncoder,
)
from sparkenc.exceptions import InvalidDataError, InvalidParameterError, InvalidTypeError, SparkencError
from tests.frames import create_frame, generate_rows


@pytest.fixture(scope="module")
def df(spark):
    return create_frame(spark, generate_rows(1200))


@pytest.mark.parametrize(
    ("encoder", "params", "message"),
    [
        (MeanEncoder, {"numFolds": 1}, "numFolds=1 is not valid. Give an integer from 2 to 50"),
        (MeanEncoder, {"numFolds": 10**6}, "from 2 to 50"),
        (MeanEncoder, {"smoothing": -1}, "smoothing=-1 .* at least 0, or 'auto'"),
        (MeanEncoder, {"prior": np.nan}, "prior=nan"),
        (MeanEncoder, {"method": "fold"}, "'kfold' or 'expanding'"),
        (MeanEncoder, {"numFold": 3}, "Did you mean 'numFolds'"),
        (MeanEncoder, {"crosses": ["a", "b"]}, "lists of two or more columns"),
        (MeanEncoder, {"orderCol": "t", "foldBy": ["g"]}, "drop foldBy"),
        (MeanEncoder, {"orderCol": "t", "method": "kfold"}, "needs method='expanding'"),
        (MeanEncoder, {"stratify": True, "foldCol": "f"}, "stratify=True cannot go with foldCol='f'"),
        (MeanEncoder, {"gap": "soon"}, "a duration such as '7 days'"),
        (MeanEncoder, {"halfLife": 0}, "above zero"),
        (LabelEncoder, {"mapping": ["a", "a"]}, "distinct categories"),
        (LabelEncoder, {"inputCol": "a", "inputCols": ["b"]}, "only one"),
        (HashingEncoder, {"numBuckets": 5000}, "vector=True"),
    ],
)
def test_invalid_parameter_raises_when_set(encoder, params, message):
    with pytest.raises(SparkencError, match=message):
        encoder(**params)


@pytest.mark.parametrize(
    ("encoder", "params", "changes", "message"),
    [
        (MeanEncoder, {"inputCol": None}, {}, "no columns to encode"),
        (MeanEncoder, {"inputCol": "cty"}, {}, "Did you mean 'city'.*id, city, shop"),
        (MeanEncoder, {"labelCol": "y"}, {}, "labelCol names the column 'y'"),
        (MeanEncoder, {"inputCol": "label"}, {}, "among the columns to encode"),
        (MeanEncoder, {}, {"city": "map('a', 1)"}, "map<string,int>, which is not supported"),
        (MeanEncoder, {"outputCol": "Shop"}, {}, "'Shop' is already in use as 'shop'"),
        (MeanEncoder, {"outputCols": ["a", "b"]}, {}, "one name for each"),
        (MeanEncoder, {}, {"label": "double(NULL)"}, "no labelled rows"),
        (MeanEncoder, {"weightCol": "weight"}, {"weight": "0"}, "no labelled rows"),
        (MeanEncoder, {}, {"label": "IF(id = 3, double('-inf'), label)"}, "'label' holds -inf"),
        (MeanEncoder, {}, {"label": "string(id)"}, "more than 100 classes"),
        (MeanEncoder, {"numFolds": 50}, {"label": "string(id % 90)"}, "limit is 2,000"),
        (MeanEncoder, {"positiveLabel": "yes"}, {"label": "string(label)"}, "never occurs.*0.0, 1.0"),
        (MeanEncoder, {"weightCol": "weight"}, {"weight": "id - 2"}, "'weight' holds -2"),
        (MeanEncoder, {"weightCol": "weight"}, {"weight": "nullif(id, 5)"}, "null in 1 rows"),
        (MeanEncoder, {"weightCol": "city"}, {}, "Cast it to a number"),
        (MeanEncoder, {"orderCol": "time"}, {"time": "IF(id = 1, double('nan'), time)"}, "'time' is null in 1 rows"),
        (MeanEncoder, {"orderCol": "city"}, {}, "to_timestamp"),
        (MeanEncoder, {"gap": 3}, {}, "needs an orderCol"),
        (MeanEncoder, {"orderCol": "time", "gap": "3 days"}, {}, "Give a number"),
        (MeanEncoder, {"foldCol": "id"}, {}, "use foldBy for groups"),
        (MeanEncoder, {"foldCol": "weight"}, {}, "null or fractional"),
        (MeanEncoder, {"foldBy": ["fold"]}, {"fold": "1"}, "One fold holds every labelled row"),
        (MeanEncoder, {"stratify": True}, {"label": "id"}, "Leave stratify off"),
        (WoeEncoder, {"labelCol": "shop"}, {}, "needs two classes, and 'shop' has 4"),
        (QuantileEncoder, {}, {"label": "string(label)"}, "numeric label"),
        (OneHotEncoder, {"inputCol": "id"}, {}, "1,200 output columns, and the limit is 1,000. Set maxCategories"),
        (ContrastEncoder, {"inputCol": "time", "contrast": "polynomial"}, {}, "allow 100"),
        (LabelEncoder, {"inputCol": "shop", "mapping": [0, 1, 2]}, {}, "no code for '3' in 'shop'"),
        (LabelEncoder, {"inputCol": "shop", "mapping": ["x"]}, {}, "lists 'x', but 'shop' holds long"),
    ],
)
def test_invalid_data_raises_at_fit(df, encoder, params, changes, message):
    changed = df.withColumns({name: F.expr(value) for name, value in changes.items()}) if changes else df
    with pytest.raises(SparkencError, match=message):
        encoder(**{"inputCol": "city"} | params).fit(changed)


@pytest.mark.parametrize("encoder", [OneHotEncoder, ContrastEncoder])
def test_excessive_cardinality_raises_before_categories_are_collected(spark, encoder):
    ids = spark.range(100_000).selectExpr("0 AS same", "id")
    with pytest.raises(InvalidDataError, match=r"'id' has too many levels: it needs at least (19,999|20,00\d) output"):
        encoder(inputCols=["same", "id"]).fit(ids)


def test_ambiguous_column_and_empty_dataframe_raise_at_fit(df):
    with pytest.raises(InvalidDataError, match="'city' is ambiguous"):
        LabelEncoder(inputCol="city").fit(df.select("city", F.col("shop").alias("City")))
    with pytest.raises(InvalidDataError, match="empty DataFrame"):
        LabelEncoder(inputCol="city").fit(df.limit(0))


def test_type_mismatch_and_existing_output_raise_at_transform(df):
    model = LabelEncoder(inputCol="shop").fit(df)
    with pytest.raises(InvalidTypeError, match="'shop' is string, but held long in training"):
        model.transform(df.withColumn("shop", F.lit("007")))
    with pytest.raises(InvalidDataError, match="'shop_label' is already in use"):
        model.transform(model.transform(df))


def test_model_rejects_fit_only_parameter(df):
    model = MeanEncoder(inputCol="city").fit(df)
    with pytest.raises(InvalidParameterError, match="Set it on the encoder"):
        model.setSmoothing(1)
    assert model.getSmoothing() == 5


def test_errors_extend_builtin_classes_that_callers_catch():
    assert issubclass(InvalidParameterError, ValueError) and issubclass(InvalidDataError, ValueError)
    assert issubclass(InvalidTypeError, TypeError)
