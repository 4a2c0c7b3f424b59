"""CategoricalEncoder with tune=True."""

import re

import numpy as np
import pandas as pd
import pytest
from pytest import approx

import sparkenc
from sparkenc import CategoricalEncoder, MeanEncoder
from tests.encoding import get_selected_encodings
from tests.frames import collect_column, create_frame, generate_noise_rows
from tests.selection.generation import generate_confounded_rows, generate_drifting_rows, generate_sparse_rows


def generate_interaction_rows(rows=6000):
    """The label depends on the pair (a, b) and on the triple with c, but on no column alone."""
    random = np.random.default_rng(0)
    data = pd.DataFrame({name: random.integers(0, 8, rows) for name in "abcd"})
    score = (data["a"] + data["b"]) % 2 + (data["a"] + data["b"] * 3 + data["c"]) % 4 / 2
    return data.assign(id=range(rows), label=score + random.normal(size=rows))


def test_tuning_finds_pairs_then_triples(spark):
    encoder = CategoricalEncoder(inputCols=list("abcd"), tune=True, modelType="linear")
    model = encoder.fit(create_frame(spark, generate_interaction_rows()))
    assert [name for name in get_selected_encodings(model) if "_" in name] == ["a_b", "a_b_c"]
    assert "10 folds" in str(model.explain()) and not encoder.isSet("numFolds")


def test_peer_count_of_cross_excludes_own_row(spark, tmp_path):
    data = generate_interaction_rows()
    train, counts = create_frame(spark, data), data.groupby(["a", "b"])["id"].transform("size")
    CategoricalEncoder(inputCols=list("ab"), tune=True).fit(train).save(tmp_path)
    model = sparkenc.load(tmp_path)
    assert collect_column(model.transform(train), "a_b_peers") == (counts - 1).tolist()
    new = pd.concat([data[["a", "b"]].head(3), pd.DataFrame({"a": [99], "b": [0]})]).assign(id=range(-4, 0))
    assert collect_column(model.transform(create_frame(spark, new)), "a_b_peers") == [*counts[:3], 0]
    assert sparkenc.local.load(tmp_path).transform(new)["a_b_peers"].tolist() == [*counts[:3], 0]


def test_jitter_std_matches_five_fold_encoding(spark, tmp_path):
    random = np.random.default_rng(0)
    codes = random.integers(0, 400, 12_000)
    label = 3 * np.sin(codes) + random.normal(size=len(codes))
    data = pd.DataFrame({"id": range(len(codes)), "a": codes // 20, "b": codes % 20, "label": label})
    data.loc[0, "label"] = np.nan
    df, tuning = create_frame(spark, data), CategoricalEncoder(inputCols=["a", "b"], tune=True, smoothing=0)
    tuning.fit(df).save(tmp_path)
    model = sparkenc.load(tmp_path)
    tuned, five_fold, ten_fold, without_jitter = (
        np.array(collect_column(each.transform(df), "a_b_mean"))
        for each in (
            model,
            *(MeanEncoder(crosses=[["a", "b"]], smoothing=0, numFolds=folds).fit(df) for folds in (5, 10)),
            tuning.setParams(noise=0).fit(df),
        )
    )
    means = data.groupby(["a", "b"])["label"].transform("mean").to_numpy()
    assert len(set(ten_fold)) <= 4001 and len(set(tuned)) == len(data) and "jitter" in str(model.explain())
    assert np.std(tuned - means) == approx(np.std(five_fold - means), rel=0.06)
    assert without_jitter == approx(ten_fold) and tuned[0] == approx(means[0])
    assert sparkenc.local.load(tmp_path).transform(data)["a_b_mean"].to_numpy() == approx(means)


def test_noise_label_gives_the_default_model(spark):
    df = create_frame(spark, generate_noise_rows())
    tuned, default = (CategoricalEncoder(tune=tune).fit(df) for tune in (True, False))
    assert tuned.describe() == default.describe() and "Tuning rejects effects" in str(tuned.explain())
    assert collect_column(tuned.transform(df), "c_mean") == approx(collect_column(default.transform(df), "c_mean"))


def test_effects_and_cross_with_numeric_column_are_saved_and_served(spark, tmp_path):
    data = generate_confounded_rows()
    data["label"] += (data["price"] > 50) * np.where(data["kind"] == 0, 2, -2)
    train, new = create_frame(spark, data[:-20]), data[-20:].drop(columns="label")
    encoder = CategoricalEncoder(
        inputCols=["pupil", "teacher", "kind"], numericCols=["price"], featuresCol="features", tune=True, maxCrosses=1
    )
    encoder.fit(train).save(tmp_path)
    model = sparkenc.load(tmp_path)
    assert {"pupil_effect", "teacher_effect", "effect_total", "kind_price_mean"} <= set(model.getOutputCols())
    assert "price" not in get_selected_encodings(model) and "Tuning keeps effects" in str(model.explain())
    expected = model.transform(create_frame(spark, new)).toPandas().sort_values("id")
    actual = sparkenc.local.load(tmp_path).transform(new)
    assert actual[model.getOutputCols()].to_numpy() == approx(expected[model.getOutputCols()].to_numpy())
    assert [vector[-1] for vector in expected["features"]] == new["price"].tolist()
    assert "effect_total" not in encoder.setAllowEffects(False).fit(train).getOutputCols()


def test_effects_on_a_text_label_beside_an_array_column_get_unused_names(spark):
    df = create_frame(spark, generate_confounded_rows()).selectExpr(
        "id", "pupil", "teacher", "array(kind) AS tags", "0 AS effect_total", "IF(label > 0, 'pass', 'fail') AS label"
    )
    model = CategoricalEncoder(inputCols=["pupil", "teacher", "tags"], tune=True, maxCrosses=0).fit(df)
    assert model.transform(df).selectExpr("corr(effect_total_2, int(label = 'pass'))").first()[0] > 0.6


def test_drifting_categories_get_means_of_recent_rows(spark):
    data = generate_drifting_rows()
    df = create_frame(spark, data).selectExpr("*", "date_add(DATE'2020-01-01', int(time)) AS day")
    model = CategoricalEncoder(inputCol="c", orderCol="day", tune=True).fit(df)
    assert re.search(r"label \+ mean .* means with (halfLife|period)='\d+ days'", str(model.explain()))
    last_row = model.transform(df).where("c = 0").orderBy("time").tail(1)[0]
    assert last_row[model.getOutputCols()[-2]] > 1.2 * data.query("c == 0")["label"].mean() > 0


@pytest.mark.parametrize("split_params", [{"foldBy": ["a", "b"]}, {"orderCol": "time"}])
def test_cross_validation_respects_fold_by_and_order_col(spark, split_params):
    data = generate_interaction_rows().assign(time=lambda d: d["a"] * 8 + d["b"])
    model = CategoricalEncoder(inputCols=list("abcd"), tune=True, modelType="linear", **split_params).fit(
        create_frame(spark, data)
    )
    assert not {"a_b", "a_b_c"} & set(get_selected_encodings(model))


@pytest.mark.parametrize(("large_rows", "expected"), [(20_000, {20, 50}), (20_001, {5})])
def test_smoothing_above_five_needs_large_rows(spark, large_rows, expected):
    data = generate_sparse_rows(effect_std=0.15)
    model = CategoricalEncoder(inputCol="c", tune=True, largeRows=large_rows).fit(create_frame(spark, data))
    assert float(re.search(r"smoothing (\d+)", str(model.explain()))[1]) in expected
