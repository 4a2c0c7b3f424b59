"""RandomEffectEncoder against scikit-learn's Ridge, and its distributed solvers against the one on the driver."""

import logging

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from sklearn.linear_model import Ridge

import sparkenc
from sparkenc import RandomEffectEncoder
from sparkenc._config.effects import EFFECTS
from sparkenc._config.performance import PERFORMANCE
from sparkenc.exceptions import InvalidDataError, InvalidParameterError, InvalidTypeError
from tests.frames import collect_sorted, create_frame, generate_noise_rows, generate_rows

ROWS = generate_rows().assign(
    fold=lambda rows: rows["fold"] % 2, label=lambda rows: rows["label"].mask(rows["id"] % 20 == 0)
)
COLUMNS = ["city", "shop"]
OUTPUTS = ["city_effect", "shop_effect"]
PENALTIES = {"city": 2.0, "shop": 7.0}
PARAMS = {"inputCols": COLUMNS, "foldCol": "fold", "weightCol": "weight", "minCount": 2}
FEW_SCORING_STEPS = {"initial_scoring_steps": 1}
WITHOUT_COOCCURRENCES = {"max_cooccurrence_features": 0, "max_cooccurrence_exploded_rows": 0}


def fit_ridge(labels, is_visible, penalties):
    """Return each row's coefficients and the intercept. Scaling a column by 1 / sqrt(p) gives it the penalty p."""
    categories = ROWS[COLUMNS].fillna("null").astype(str)
    blocks = [
        pd.get_dummies(values.where(values.map(values.value_counts()) >= PARAMS["minCount"], "other")).to_numpy(float)
        / np.sqrt(penalties[name])
        for name, values in categories.items()
    ]
    is_visible = is_visible & labels.notna()
    ridge = Ridge(alpha=1).fit(np.hstack(blocks)[is_visible], labels[is_visible], ROWS["weight"][is_visible])
    coefficients = np.split(ridge.coef_, [blocks[0].shape[1]])
    return np.column_stack([block @ each for block, each in zip(blocks, coefficients, strict=True)]), ridge.intercept_


def cross_fit_ridge(labels):
    """A row without a label is a new row."""
    effects = fit_ridge(labels, True, PENALTIES)[0]
    for fold in ROWS["fold"].unique():
        is_in_fold = ROWS["fold"] == fold
        effects[is_in_fold & labels.notna()] = fit_ridge(labels, ~is_in_fold, PENALTIES)[0][is_in_fold & labels.notna()]
    return effects


def collect_effects(model, df, names=OUTPUTS):
    return collect_sorted(model.transform(df))[names].to_numpy()


@pytest.fixture(scope="module")
def train(spark):
    return create_frame(spark, ROWS)


@pytest.fixture(scope="module")
def model(train):
    return RandomEffectEncoder(**PARAMS).fit(train)


def test_each_class_equals_ridge_on_the_other_folds(spark):
    classes = pd.Series(np.array(["a", "b", "c"])[(ROWS["shop"] + ROWS["time"] % 2) % 3])
    df = create_frame(spark, ROWS.assign(label=classes))
    model = RandomEffectEncoder(**PARAMS, penalty=PENALTIES, totalCol="sum.all").fit(df)
    actual = collect_sorted(model.transform(df))
    for name in "abc":
        expected = cross_fit_ridge((classes == name).astype(float))
        assert actual[[f"{output}_{name}" for output in OUTPUTS]].to_numpy() == approx(expected, abs=1e-7)
        assert actual[f"sum.all_{name}"].to_numpy() == approx(expected.sum(axis=1), abs=1e-7)


def test_new_rows_equal_ridge_with_the_estimated_penalties_after_loading(model, train, tmp_path):
    model.save(tmp_path / "model")
    loaded = sparkenc.load(tmp_path / "model").setApplyAs("new")
    expected, intercept = fit_ridge(ROWS["label"], True, loaded.penalties)
    assert loaded.converged and loaded.intercept == approx(intercept)
    assert collect_effects(loaded, train) == approx(expected, abs=1e-7)


def test_unseen_category_has_no_effect(model):
    outputs = model.toLocal().transform_row({"city": "Atlantis", "shop": 1})
    assert outputs["city_effect"] == 0 and outputs["effect_total"] == outputs["shop_effect"] != 0


def test_labels_of_a_fold_do_not_change_its_effects(spark, model, train):
    is_changed = (ROWS["fold"] == 0) & ROWS["label"].notna()
    changed = create_frame(spark, ROWS.assign(label=ROWS["label"].mask(is_changed, ROWS["shop"] * 9.0)))
    differences = collect_effects(RandomEffectEncoder(**PARAMS).fit(changed), changed) - collect_effects(model, train)
    assert np.abs(differences[is_changed]).max() < 1e-12 and np.abs(differences[~is_changed]).max() > 1


@pytest.fixture(scope="module")
def unconverged_model(train):
    with EFFECTS.override(**FEW_SCORING_STEPS):
        return RandomEffectEncoder(**PARAMS, penalty={"shop": 7}, maxIter=2).fit(train)


@pytest.mark.parametrize(
    ("is_distributed", "max_joins"), [(False, 2), (False, 0), (True, 2)], ids=["joins", "grouping", "distributed"]
)
def test_passes_take_the_same_steps_as_cooccurrences(
    request, unconverged_model, train, is_distributed, max_joins, override_thresholds, tmp_path, caplog
):
    caplog.set_level(logging.INFO, "sparkenc")
    expected = collect_effects(unconverged_model, train)
    encoder = RandomEffectEncoder(**unconverged_model._get_set_values())
    if request.config.getoption("spark") != "classic":
        encoder.setStateDir(str(tmp_path))
    override_thresholds(EFFECTS, **FEW_SCORING_STEPS, **WITHOUT_COOCCURRENCES, progress_interval_seconds=0)
    override_thresholds(EFFECTS, max_joins_per_pass=max_joins)
    if is_distributed:
        override_thresholds(PERFORMANCE, max_driver_bytes=2400)
    model = encoder.fit(train)
    assert (model._statistics.tables[0].distributed_rows is not None) == is_distributed
    assert model.penalties == approx(unconverged_model.penalties) and model.penalties["shop"] == 7
    assert collect_effects(model, train) == approx(expected)
    assert not model.converged and model.numIterations == 2
    assert "after 1 iterations" in caplog.text and "did not converge in maxIter=2" in caplog.text
    assert "above tol=0.01" in caplog.text


def test_rows_without_their_key_get_effects_from_new_folds(spark):
    df = create_frame(spark, generate_noise_rows()).selectExpr("*", "label + 2 * int(kind = 'p') AS y").drop("label")
    model = RandomEffectEncoder(inputCols=["c", "kind"], labelCol="y", penalty=1).fit(df)
    actual = collect_sorted(model.transform(df.where("x > 0").drop("id")), "x")
    noise = actual["y"] % 2
    assert "out of fold" in model.lastDecision and abs(actual["c_effect"].corr(noise)) < 0.1
    assert actual["kind_effect"].to_numpy() == approx(np.where(actual["kind"] == "p", 1, -1), abs=0.1)


@pytest.mark.parametrize("params", [{"stratify": True}, {"foldBy": "c"}], ids=["stratify", "foldBy"])
def test_keyless_noise_is_not_predicted(spark, params):
    df = create_frame(spark, generate_noise_rows()[["c", "label"]])
    model = RandomEffectEncoder(inputCol="c", penalty=1, **params).fit(df)
    actual = collect_sorted(model.transform(df), "c")
    assert abs(actual["effect_total"].cov(actual["label"])) < 0.01  # 0.06 in sample.
    assert (actual["c_effect"] == 0).all() == ("foldBy" in params)


def test_input_that_changes_between_reads_is_refused(train):
    df = train.selectExpr("id", "shop", "fold", "double(unix_micros(current_timestamp()) % 999983) AS label")
    with pytest.raises(InvalidDataError, match="second read gave other rows"):
        RandomEffectEncoder(inputCol="shop", foldCol="fold").fit(df)


@pytest.mark.parametrize(
    ("params", "error", "message"),
    [
        ({"penalty": 0}, InvalidParameterError, "penalty=0 is not valid"),
        ({"penalty": {"cty": 1}}, InvalidParameterError, "penalty names 'cty'.*'city'"),
        ({"method": "loo"}, InvalidParameterError, "'kfold' or 'plain'"),
        ({"orderCol": "time"}, InvalidTypeError, "no parameter 'orderCol'"),
        ({"inputCols": ["tags"]}, InvalidTypeError, "'tags'"),
        ({"totalCol": "time"}, InvalidDataError, "'time' is already in use. Choose another totalCol"),
        ({"totalCol": "city_effect"}, InvalidDataError, "'city_effect' is already in use"),
    ],
)
def test_invalid_parameters_are_refused(train, params, error, message):
    with pytest.raises(error, match=message):
        RandomEffectEncoder(**{"inputCols": COLUMNS} | params).fit(train.selectExpr("*", "array(city) AS tags"))


def test_update_is_refused(model, train):
    with pytest.raises(InvalidTypeError, match="cannot be updated"):
        sparkenc.combine([model]).update(train)
