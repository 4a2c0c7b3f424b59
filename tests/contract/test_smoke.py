"""A short run through each upload and download path, for every client, that of databricks-connect included."""

import pytest
from pytest import approx

import sparkenc
from sparkenc import CategoricalEncoder, LabelEncoder, MeanEncoder, OneHotEncoder
from sparkenc._config.performance import PERFORMANCE
from tests.frames import collect_column, collect_sorted

CARDINALITY = 6000


@pytest.fixture(scope="module")
def train(spark):
    """Both rows of a `c` have the same label and different folds, so an unsmoothed mean equals the label."""
    columns = [f"string(id % {CARDINALITY}) AS c", "chr(97 + id % 3) AS letter", f"id % {CARDINALITY} / 4 AS label"]
    return spark.range(2 * CARDINALITY).selectExpr("id", *columns, f"id div {CARDINALITY} AS fold")


def save_and_load(model, directory):
    model.save(directory / "model")
    return sparkenc.load(directory / "model")


def test_label_and_onehot_survive_saving(train, tmp_path):
    encoders = [LabelEncoder(inputCol="letter"), OneHotEncoder(inputCol="letter", dropFirst=True)]
    model = save_and_load(sparkenc.combine([encoder.fit(train) for encoder in encoders]), tmp_path)
    actual = collect_sorted(model.transform(train.where("id < 3")))[["letter_label", "letter_b", "letter_c"]]
    assert actual.to_numpy().tolist() == [[0, 0, 0], [1, 1, 0], [2, 0, 1]]


@pytest.mark.parametrize("max_driver_bytes", [10**8, 10**4], ids=["broadcast", "distributed"])
def test_high_cardinality_mean_survives_saving(train, tmp_path, max_driver_bytes):
    encoder = MeanEncoder(inputCol="c", foldCol="fold", smoothing=0, stateDir=str(tmp_path / "state"))
    with PERFORMANCE.override(max_driver_bytes=max_driver_bytes):
        model = save_and_load(encoder.fit(train), tmp_path)
    assert collect_column(model.transform(train), "c_mean") == approx(collect_column(train, "label"))


def test_default_encoder_normalizes_text_and_encodes_out_of_fold(train):
    padded = train.selectExpr("id", "IF(fold = 0, c, c || ' ') AS c", "pmod(hash(id), 2) AS label")
    model = CategoricalEncoder(textNormalization=["trim", "lower"], nullValues=["?"]).fit(padded)
    actual = collect_sorted(model.transform(padded))
    assert model.describe()[0]["levels"] == CARDINALITY
    assert abs(actual["c_mean"].corr(actual["label"])) < 0.05
