"""The names of one-hot outputs and of vector attributes."""

import pytest
from pyspark.ml.feature import VectorAssembler

from sparkenc import OneHotEncoder
from tests.encoding import encode_outputs
from tests.frames import create_frame


def get_names_by_category(spark, categories):
    indicators = encode_outputs(OneHotEncoder(inputCol="c"), create_frame(spark, c=categories))
    return dict(zip(categories, indicators.idxmax(axis=1), strict=True))


@pytest.mark.parametrize(
    "categories",
    [["A+", "A-"], ["<5", ">5"], ["दाल", "दिल"], ["US", "us"], ["a b", "a_b", "a.b"], ["null", None], ["-1", "minus1"]],
    ids=str,
)
def test_name_never_passes_to_another_category_after_refit(spark, categories):
    names = get_names_by_category(spark, categories)
    category_by_name = {name: category for category, name in names.items()}
    assert len({name.lower() for name in category_by_name}) == len(categories)
    for removed in categories:
        refitted = get_names_by_category(spark, [category for category in categories if category != removed] + ["z"])
        assert all(category_by_name.get(name, category) == category for category, name in refitted.items())


def test_names_keep_letters_and_marks_of_any_script(spark):
    categories = ["दाल", "दिल", "서울", "น้ำ", "zürich"]
    assert get_names_by_category(spark, categories) == {category: f"c_{category}" for category in categories}


def test_vector_attributes_are_named_after_categories(spark):
    df = create_frame(spark, port=["S", "C", "Q"])
    encoded = OneHotEncoder(inputCol="port", outputCol="v", vector=True, dropFirst=True).fit(df).transform(df)
    metadata = VectorAssembler(inputCols=["v"], outputCol="x").transform(encoded).schema["x"].metadata
    assert metadata["ml_attr"]["attrs"]["binary"] == [{"idx": 0, "name": "v_Q"}, {"idx": 1, "name": "v_S"}]
