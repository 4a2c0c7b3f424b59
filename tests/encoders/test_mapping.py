"""The forms of the `mapping` parameter."""

import numpy as np
import pytest

from sparkenc import LabelEncoder
from sparkenc.exceptions import InvalidParameterError
from tests.encoding import encode_outputs
from tests.frames import create_frame


@pytest.mark.parametrize("mapping", [{np.nan: 0, "low": 1, "high": 2}, [np.nan, "low", "high"]], ids=str)
def test_nan_in_mapping_is_null_category(spark, mapping):
    df = create_frame(spark, c=[None, "low", "high"])
    assert encode_outputs(LabelEncoder(inputCol="c", mapping=mapping), df)["c_label"].tolist() == [0, 1, 2]


@pytest.mark.parametrize(
    ("mapping", "message"),
    [
        ([("low", 1), ("high", 2)], "tuples"),
        ({"low": -1, "high": 1}, "negative"),
    ],
    ids=str,
)
def test_unsupported_mapping_form_is_named_in_error(mapping, message):
    with pytest.raises(InvalidParameterError, match=message):
        LabelEncoder(inputCols=["a", "b"], mapping=mapping)


@pytest.mark.parametrize(
    "mapping",
    [[[2, 1], [0, 1]], [{"col": "b", "mapping": {0: 0, 1: 1}}, {"col": "a", "mapping": {1: 1, 2: 0}}]],
    ids=["scikit-learn", "category_encoders"],
)
def test_mapping_forms_of_other_libraries_keep_their_meaning(spark, mapping):
    actual = encode_outputs(
        LabelEncoder(inputCols=["a", "b"], mapping=mapping), create_frame(spark, a=[1, 2], b=[0, 1])
    )
    assert actual.to_dict("list") == {"a_label": [1, 0], "b_label": [0, 1]}


def test_list_of_lists_requires_one_list_per_input(spark):
    with pytest.raises(InvalidParameterError, match="one list per input"):
        LabelEncoder(inputCol="a", mapping=[[1, 2], [0, 1]]).fit(create_frame(spark, a=[1, 0]))
