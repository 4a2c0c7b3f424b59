import category_encoders
import numpy as np
import pandas as pd
import pytest
from pytest import approx

from sparkenc import BinaryEncoder, ContrastEncoder
from tests.encoding import encode_outputs
from tests.frames import create_frame


@pytest.mark.parametrize(
    ("encoder", "reference_encoder", "reference_params"),
    [
        (BinaryEncoder(), "BinaryEncoder", {}),
        (BinaryEncoder(base=3), "BaseNEncoder", {"base": 3}),
        (ContrastEncoder(contrast="sum"), "SumEncoder", {}),
        (ContrastEncoder(contrast="helmert"), "HelmertEncoder", {}),
        (ContrastEncoder(contrast="difference"), "BackwardDifferenceEncoder", {}),
        (ContrastEncoder(contrast="polynomial"), "PolynomialEncoder", {}),
    ],
)
def test_codings_equal_category_encoders(spark, encoder, reference_encoder, reference_params):
    train, new = pd.DataFrame({"c": list("abcdefgh")}), pd.DataFrame({"c": list("hgfedcbaz")})
    expected = getattr(category_encoders, reference_encoder)(**reference_params).fit(train).transform(new)
    actual = encode_outputs(encoder.setInputCol("c"), create_frame(spark, train), create_frame(spark, new))
    assert actual.to_numpy() == approx(expected.drop(columns="intercept", errors="ignore").to_numpy(), abs=1e-9)


def test_adjacent_gray_codes_differ_in_one_bit(spark):
    bits = encode_outputs(BinaryEncoder(inputCol="c", gray=True), create_frame(spark, c=list(range(20)))).to_numpy()
    assert abs(np.diff(bits, axis=0)).sum(axis=1).tolist() == [1] * 19
    assert len(np.unique(bits, axis=0)) == 20


def test_thermometer_encodes_null_as_zeros(spark):
    encoder = ContrastEncoder(inputCol="c", contrast="thermometer", mapping=["low", "mid", "high"])
    actual = encode_outputs(encoder, create_frame(spark, c=["high", "mid", "low", None]))
    assert actual.to_numpy().tolist() == [[1, 1], [1, 0], [0, 0], [0, 0]]
