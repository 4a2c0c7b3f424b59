"""The coarser outputs that tuning validates under boosted trees."""

import duckdb
import numpy as np
from pytest import approx
from sklearn.metrics import roc_auc_score

import sparkenc
from sparkenc import CategoricalEncoder, MeanEncoder, RandomEffectEncoder
from sparkenc._selection.formulas import round_to_step
from sparkenc._selection.trees import _measure_misranking
from tests.frames import collect_column, create_frame
from tests.selection.generation import generate_turnover_rows, generate_weak_rows


def test_misranking_averages_to_the_auc():
    random = np.random.default_rng(0)
    is_positive = random.random(200) < 0.2
    predictions = random.integers(0, 6, 200) + 2.0 * is_positive
    assert 1 - _measure_misranking(predictions, is_positive).mean() / 2 == approx(
        roc_auc_score(is_positive, predictions)
    )


def test_weak_additive_signal_gives_the_rounded_total_alone_in_every_route(spark, tmp_path):
    data = generate_weak_rows()
    train, new = create_frame(spark, data), data[:30].drop(columns="label").assign(id=range(-30, 0), a=range(15, 45))
    CategoricalEncoder(inputCols=list("abcd"), tune=True, featuresCol="features").fit(train).save(tmp_path)
    model = sparkenc.load(tmp_path)
    step, unrounded = model._encodings[-1].step, RandomEffectEncoder(inputCols=list("abcd"), numFolds=10).fit(train)
    assert model.getOutputCols() == ["effect_total"] and f"rounded to {step:g}" in str(model.explain())
    assert "jitter" not in str(model.explain())
    for df in (train, create_frame(spark, new)):
        encoded = model.transform(df)
        assert encoded.columns == [*df.columns, "effect_total", "features"]
        expected = round_to_step(np.array(collect_column(unrounded.transform(df), "effect_total")), step)
        assert collect_column(encoded, "effect_total") == approx(expected)
    local_model = sparkenc.local.load(tmp_path)
    assert list(local_model.transform(new).columns) == encoded.columns
    assert local_model.transform(new)["effect_total"].tolist() == approx(expected)
    assert local_model.transform_row(new.iloc[0].to_dict())["effect_total"] == approx(expected[0])
    database = duckdb.connect()
    for name, table in {**model.lookupTables(), "new_rows": new}.items():
        database.register(name, table if table is new else table.toPandas())
    actual = database.sql(model.toSQL("new_rows", dialect="duckdb")).df().sort_values("id")
    assert list(actual.columns) == encoded.columns and actual["effect_total"].tolist() == approx(expected)


def test_running_means_are_rounded_around_the_prior_when_categories_turn_over(spark):
    data = generate_turnover_rows()
    df = create_frame(spark, data)
    model = CategoricalEncoder(inputCol="player", orderCol="time", smoothing=1, tune=True).fit(df)
    assert model.getOutputCols() == ["player_mean", "player_label"]
    exact = MeanEncoder(inputCol="player", orderCol="time", smoothing=1).fit(df).transform(df)
    prior, step = data["label"].mean(), model._encodings[0].step
    expected = prior + round_to_step(np.array(collect_column(exact, "player_mean")) - prior, step)
    assert collect_column(model.transform(df), "player_mean") == approx(expected)
    assert model.toLocal().transform_row({"player": -1})["player_mean"] == approx(prior)
