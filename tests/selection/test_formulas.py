"""The NumPy formulas of tuning give the values that the encoders compute in SQL."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from pytest import approx

from sparkenc import FrequencyEncoder, MeanEncoder, RandomEffectEncoder
from sparkenc._selection.formulas import MeanSettings, encode_effects, encode_frequencies, encode_means
from sparkenc._selection.sample import Sample, draw_sample
from tests.frames import collect_column, create_frame

TRAINING_ROW_COUNT = 400
COLUMNS = ["a", "b"]


@pytest.fixture(scope="module")
def rows():
    """The last 100 rows are new: later, and some of an unseen category. `weight` is unique, and averages 1."""
    random, row_count = np.random.default_rng(0), TRAINING_ROW_COUNT + 100
    is_new = np.arange(row_count) >= TRAINING_ROW_COUNT
    a, b = random.integers(0, 30 + 3 * is_new), random.integers(0, 4, row_count)
    weights = random.uniform(0.5, 1.5, row_count)
    return pd.DataFrame(
        {
            "id": range(row_count),
            "a": a,
            "b": b,
            "time": np.where(is_new, random.integers(62, 75, row_count), random.integers(0, 62, row_count)),
            "weight": weights / weights[~is_new].mean(),
            "label": np.sin(a) + b + random.normal(size=row_count),
        }
    )


def encode_in_sql(spark, rows, encoder):
    """Return the outputs for all `rows`, the sample that tuning would draw with the new rows added, and the spec."""
    train, new = create_frame(spark, rows[:TRAINING_ROW_COUNT]), create_frame(spark, rows[TRAINING_ROW_COUNT:])
    model = encoder.fit(train)
    parts = [model.transform(train), model.copy().setApplyAs("new").transform(new.drop("label"))]
    outputs = pd.concat([part.toPandas() for part in parts]).sort_values("id")[model.getOutputCols()]
    spec = model._statistics.spec
    drawn = draw_sample(train, replace(spec, time=None))
    drawn = drawn.select_rows(np.argsort(drawn.weights)[rows["weight"][:TRAINING_ROW_COUNT].rank().astype(int) - 1])
    sample = Sample(
        rows[COLUMNS].to_numpy().T,
        rows[["label"]].to_numpy().T,
        rows["weight"].to_numpy(),
        np.pad(drawn.blocks, (0, len(rows) - TRAINING_ROW_COUNT)),
        np.concatenate([drawn.positions, rows["time"][TRAINING_ROW_COUNT:]]),
        drawn.is_ordered,
    )
    return outputs.to_numpy().T, sample, spec


@pytest.mark.parametrize(
    "params",
    [
        {"smoothing": 0},
        {"method": "expanding"},
        {"orderCol": "time", "gap": 3},
        {"orderCol": "time", "halfLife": 9},
        {"orderCol": "time", "period": 4, "windows": [16], "gap": 2},
    ],
    ids=lambda params: " ".join(params),
)
def test_means_equal_sql(spark, rows, params):
    encoder = MeanEncoder(inputCols=COLUMNS, crosses=[COLUMNS], weightCol="weight", **params)
    expected, sample, spec = encode_in_sql(spark, rows, encoder)
    settings = MeanSettings(encoder.getSmoothing(), is_shuffled="method" in params, time=spec.time)
    features = [sample.compute_categories(cross) for cross in [(0,), (1,), (0, 1)]]
    actual = encode_means(sample, sample.responses[0], rows.index < TRAINING_ROW_COUNT, features, settings)
    assert np.array(actual) == approx(expected, abs=1e-9)


def test_effects_equal_sql(spark, rows):
    expected, sample, _ = encode_in_sql(spark, rows, RandomEffectEncoder(inputCols=COLUMNS, weightCol="weight"))
    actual = encode_effects(sample, sample.responses[0], rows.index < TRAINING_ROW_COUNT, list(sample.codes))
    assert np.array([*actual, sum(actual)]) == approx(expected, abs=0.01)  # Tuning stops the solver earlier.


@pytest.mark.parametrize("params", [{}, {"orderCol": "time", "halfLife": 9}], ids=["all rows", "earlier rows"])
def test_frequencies_equal_sql(spark, rows, params):
    is_training = rows.index < TRAINING_ROW_COUNT
    model = FrequencyEncoder(inputCol="a", **params).fit(create_frame(spark, rows[is_training]))
    sample = Sample(*[None] * 4, positions=rows["time"].to_numpy(), is_ordered=bool(params))
    (actual,) = encode_frequencies(sample, is_training, rows["a"].to_numpy(), model._statistics.spec.time)
    assert actual == approx(collect_column(model.transform(create_frame(spark, rows)), "a_freq"), abs=1e-9)
