import numpy as np
import pytest
from chispa import assert_df_equality

from sparkenc import LabelEncoder
from tests.encoding import encode_outputs
from tests.frames import collect_column, create_frame, generate_rows

PORTS = ["S", "C", "S", None, "Q", "S", "Q"]


@pytest.mark.parametrize(
    ("params", "expected"),
    [
        ({}, [0, 1, 2, 3, 4]),
        ({"order": "frequency"}, [2, 1, 0, 3, 4]),
        ({"mapping": ["S", "X", "Q", "C"]}, [3, 2, 0, 4, 5]),
        ({"mapping": {"port": {"C": 10, "Q": 10, "S": 5, None: 0, "z": 7}}}, [10, 10, 5, 0, 7]),
        ({"minCount": 2}, [2, 0, 1, 2, 3]),
        ({"maxCategories": 2}, [1, 1, 0, 1, 2]),
        ({"maxCategories": 4}, [0, 1, 2, 3, 4]),
    ],
)
def test_codes_follow_order_mapping_and_pooling(spark, params, expected):
    train, new = create_frame(spark, port=PORTS), create_frame(spark, port=["C", "Q", "S", None, "z"])
    assert encode_outputs(LabelEncoder(inputCol="port", **params), train, new)["port_label"].tolist() == expected


def test_numeric_categories_are_sorted_numerically(spark):
    df = create_frame(spark, n=[10, -3, 2**53 + 1, 9, 2**53], x=[1e10, 2.5, -np.inf, np.nan, -0.0])
    actual = encode_outputs(LabelEncoder(inputCols=["n", "x"]), df)
    assert actual.to_dict("list") == {"n_label": [2, 0, 4, 1, 3], "x_label": [3, 2, 0, 4, 1]}


def test_inverse_transform_restores_values_and_types(spark):
    df = create_frame(spark, generate_rows(50)).select("id", "city", "shop")
    model = LabelEncoder(inputCols=["city", "shop"]).fit(df)
    restored = model.inverseTransform(model.transform(df).drop("city", "shop")).select(df.columns)
    assert_df_equality(restored, df, ignore_nullable=True, ignore_row_order=True)


def test_output_cols_pair_with_input_cols_by_position(spark):
    df = create_frame(spark, a=["x", "y", "y"], b=["y", "x", "z"])
    actual = LabelEncoder(inputCols=["b", "a"], outputCols=["first", "second"]).fit(df).transform(df)
    assert (collect_column(actual, "first", None), collect_column(actual, "second", None)) == ([1, 0, 2], [0, 1, 1])
