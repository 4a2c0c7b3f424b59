"""`inverseTransform`, and `LabelEncoder` in the role of `StringIndexer`."""

import pandas as pd
import pytest
from pyspark.ml import Pipeline
from pyspark.ml.classification import DecisionTreeClassifier
from pyspark.ml.feature import StringIndexer, VectorAssembler
from pyspark.ml.functions import array_to_vector

from sparkenc import BinaryEncoder, LabelEncoder, OneHotEncoder
from sparkenc._ml.serving import convert_to_local
from sparkenc.exceptions import InvalidDataError, InvalidParameterError, InvalidTypeError
from tests.frames import create_frame

VALUES = [*"gfedcbaa", None]
TAGS = [["b", "a"], [], ["c"]] * 3


@pytest.fixture(scope="module")
def df(spark):
    return create_frame(spark, c=VALUES, tags=TAGS)


def collect_restored(model, df, **options):
    return [row.restored for row in model.inverseTransform(df, "restored", **options).collect()]


@pytest.mark.parametrize(
    "encoder",
    [
        OneHotEncoder(inputCol="c", dropFirst=True),
        OneHotEncoder(inputCol="c", vector=True, handleMissing="null"),
        BinaryEncoder(inputCol="c", gray=True),
        BinaryEncoder(inputCol="c", base=3, handleMissing="zeros"),
    ],
    ids=repr,
)
def test_the_inverse_restores_each_category(df, encoder):
    model = encoder.fit(df)
    assert collect_restored(model, model.transform(df)) == VALUES


def test_the_inverse_of_multi_hot_is_an_array(df):
    model = OneHotEncoder(inputCol="tags", vector=True).fit(df)
    assert collect_restored(model, model.transform(df)) == list(map(sorted, TAGS))


def test_values_that_no_single_category_has_give_null(spark):
    train = create_frame(spark, c=[*"aab"])
    values = create_frame(spark, x=[0.0, 1, 1, 0, 0.5, None, 2], y=[1.0, 0, 1, 0, 1, 1, 0])
    vectors = values.fillna(9).selectExpr("array(x, y) AS pair").select(array_to_vector("pair").alias("dense"))
    for encoder, df, names, expected in [
        (OneHotEncoder(), values, ["x", "y"], ["b", "a"]),
        (OneHotEncoder(minCount=2), values, ["x", "y"], [None, "a"]),
        (OneHotEncoder(vector=True), vectors, "dense", ["b", "a"]),
        (BinaryEncoder(), values, ["x", "y"], ["a", "b"]),
    ]:
        assert collect_restored(encoder.setInputCol("c").fit(train), df, inputCols=names) == expected + [None] * 5


def test_invalid_columns_raise(df):
    model = LabelEncoder(inputCol="c").fit(df)
    with pytest.raises(InvalidTypeError, match="reads the column 'c', which is string"):
        model.inverseTransform(df, "restored", inputCols="c")
    with pytest.raises(InvalidParameterError, match=r"inputCols=\['a', 'b'\] needs one name for each"):
        model.inverseTransform(df, "restored", inputCols=["a", "b"])


def test_a_pipeline_with_a_text_label_scores_unlabelled_rows(spark):
    train = create_frame(spark, x=[0.0, 1, 1, 2, 2, 2], grade=["low", "mid", "mid", "top", "top", "top"])
    options = {"inputCol": "grade", "outputCol": "label", "handleInvalid": "error"}
    encoder = LabelEncoder(**options, order="frequency", nominalMetadata=True)
    stages = [encoder, VectorAssembler(inputCols=["x"], outputCol="features"), DecisionTreeClassifier()]
    model = Pipeline(stages=stages).fit(train)
    expected_metadata = StringIndexer(**options).fit(train).transform(train).schema["label"].metadata
    assert model.stages[0].transform(train).schema["label"].metadata == expected_metadata
    predictions = model.transform(create_frame(spark, x=[2.0, 0.0]))
    assert collect_restored(model.stages[0], predictions, inputCols="prediction") == ["top", "low"]
    local = convert_to_local(model, "none")
    assert list(local.transform_row({"x": 2})) == ["features"]
    assert list(local.transform(pd.DataFrame({"x": [2], "grade": ["low"]}))) == ["label", "features"]
    with pytest.raises(InvalidDataError, match="requires the column 'grade'"):
        model.stages[0].toLocal().transform_row({"x": 2})
