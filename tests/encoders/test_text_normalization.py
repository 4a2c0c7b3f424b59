"""`textNormalization` and `nullValues` belong to the model, so that every way to apply it gives one value."""

import pytest
from pytest import approx

import sparkenc
from sparkenc import FrequencyEncoder
from tests.contract.cases import CASES
from tests.encoding import encode_counts
from tests.frames import collect_sorted, create_frame, generate_rows

CLEAN = generate_rows(120, 25)
SPELLINGS = [str.upper, "{} ".format, "\u00a0{}\t".format, lambda city: city.replace("c", "\uff43")]


def respell(city, index):
    return ["?", " N/A ", None][index % 3] if city is None else SPELLINGS[index % len(SPELLINGS)](city)


@pytest.mark.parametrize("name", CASES)
def test_normalized_text_gets_values_of_clean_text(spark, name, tmp_path):
    dirty = CLEAN.assign(city=list(map(respell, CLEAN["city"], CLEAN["id"])))
    clean_model = CASES[name].fit(create_frame(spark, CLEAN)).setApplyAs("new")
    encoder = CASES[name].copy().setParams(textNormalization=["trim", "nfkc", "lower"], nullValues=["?", "n/a"])
    encoder.fit(create_frame(spark, dirty)).save(tmp_path)
    model, outputs = sparkenc.load(tmp_path).setApplyAs("new"), clean_model.getOutputCols()
    expected = collect_sorted(clean_model.transform(create_frame(spark, CLEAN.assign(time=1000))))[outputs].to_numpy()
    actual = collect_sorted(model.transform(create_frame(spark, dirty.assign(time=1000))))
    assert actual[outputs].to_numpy() == approx(expected)
    assert actual["city"].fillna("null").tolist() == dirty["city"].fillna("null").tolist()
    assert sparkenc.local.load(tmp_path).transform(dirty)[outputs].to_numpy(float) == approx(expected)


def test_text_is_unchanged_by_default(spark):
    assert encode_counts(create_frame(spark, c=["Paris", "Paris ", "paris", "?", "", None])) == [1] * 6


def test_array_elements_and_cross_columns_are_normalized(spark):
    df = create_frame(spark, tags=[["a ", "A"], ["a"], ["b"]], c=["x ", "x", "?"], n=[1, 1, 1])
    params = {"textNormalization": ["trim", "lower"], "nullValues": ["?"]}
    assert encode_counts(df, inputCol="tags", **params) == [2, 2, 1]
    assert encode_counts(df, create_frame(spark, c=["X", None], n=[1, 1]), crosses=[["c", "n"]], **params) == [2, 1]


def test_null_values_are_literal_text(spark):
    null_values = ["it's", "\\N", "${env:HOME}", "%"]
    df = create_frame(spark, c=[*null_values, None, "N"])
    assert encode_counts(df, inputCol="c", nullValues=null_values) == [5] * 5 + [1]


def test_unknown_normalization_step_raises():
    with pytest.raises(ValueError, match=r"textNormalization.*'upper'.*'trim'"):
        FrequencyEncoder(textNormalization=["upper"])
