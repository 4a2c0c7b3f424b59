from sparkenc import FrequencyEncoder
from tests.encoding import encode_outputs
from tests.frames import create_frame, generate_titanic_rows


def test_normalize_selects_share_or_count(spark):
    train, new = create_frame(spark, generate_titanic_rows()), create_frame(spark, Sex=["male", "female", "z"])
    actual = encode_outputs(FrequencyEncoder(inputCol="Sex"), train, new)["Sex_freq"].tolist()
    assert actual == [577 / 891, 314 / 891, 0]
    actual = encode_outputs(FrequencyEncoder(inputCol="Sex", normalize=False), train, new)["Sex_freq"].tolist()
    assert actual == [577, 314, 0]
