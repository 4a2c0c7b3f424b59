"""The estimation of penalties, on simulated rows and without Spark."""

import numpy as np
import pytest
from pytest import approx

from sparkenc._engine.statistics.effects.in_memory import compute_effects

ROW_COUNT = 20_000


def simulate_rows(codes, deviations, seed=0):
    """Return normal effects per feature, and labels that add them to noise of variance 1."""
    random = np.random.default_rng(seed)
    effects = [random.normal(0, scale, each.max() + 1) for each, scale in zip(codes, deviations, strict=True)]
    labels = sum(values[each] for values, each in zip(effects, codes, strict=True)) + random.normal(size=ROW_COUNT)
    return effects, labels


def draw_codes(*cardinalities):
    return [np.random.default_rng(count).integers(0, count, ROW_COUNT) for count in cardinalities]


def recover_penalty(codes, labels, effects, index):
    """At the ridge solution, a category's residuals sum to its effect times the penalty."""
    residuals = labels - sum(values[0, each] for values, each in zip(effects, codes, strict=True))
    sums = np.bincount(codes[index], residuals - residuals.mean())
    return sums @ effects[index][0] / np.sum(effects[index] ** 2)


def test_penalties_are_noise_variance_over_effect_variance():
    codes, deviations = draw_codes(3000, 800, 500), [1.0, 0.3, 2.0]
    labels = simulate_rows(codes, deviations)[1]
    effects = compute_effects(codes, labels, 1, tolerance=1e-8)
    actual = [recover_penalty(codes, labels, effects, index) for index in range(3)]
    assert actual == approx([1 / scale**2 for scale in deviations], rel=0.15)


def test_feature_that_only_accompanies_another_gets_no_effect():
    (teachers,) = draw_codes(1000)
    schools = teachers // 20
    (expected,), labels = simulate_rows([schools], [1.0])
    teacher_effects, school_effects = compute_effects([teachers, schools], labels, 1, tolerance=1e-8)
    assert teacher_effects.std() < 0.02 and school_effects[0] == approx(expected - expected.mean(), abs=0.2)


def test_copies_of_a_feature_do_not_change_the_total_effect():
    codes = draw_codes(8000, 30)
    labels = simulate_rows(codes, [1.5, 1.0])[1]
    expected, actual = (
        sum(values[0, each] for values, each in zip(compute_effects(features, labels, 1), features, strict=True))
        for features in (codes, codes * 5)
    )
    assert np.std(actual - expected) < 0.01 * expected.std()


def test_dominant_feature_does_not_stop_the_solver_early():
    codes = draw_codes(500, 200)
    (_, expected), labels = simulate_rows(codes, [1000.0, 1.0])
    actual = compute_effects(codes, labels, 1, tolerance=0.01)[1][0]
    assert np.std(actual - expected) < 0.15


@pytest.mark.parametrize(("scale", "shift", "weight"), [(1e80, 0, 1), (1e-50, 0, 1e50), (1, 1e6, 1e-9)])
def test_effects_do_not_depend_on_the_units_of_labels_and_weights(scale, shift, weight):
    codes = draw_codes(300, 7)
    labels = simulate_rows(codes, [0.5, 0.5])[1]
    actual = np.hstack(compute_effects(codes, labels * scale + shift, weight)) / scale
    assert actual == approx(np.hstack(compute_effects(codes, labels, 1)), abs=1e-6)


def test_system_does_not_depend_on_the_iterations_of_another():
    codes = draw_codes(1000, 50)
    codes.append(codes[0] // 3)
    labels = [simulate_rows(codes, deviations)[1] for deviations in ([0.1, 1, 0], [5, 0, 5])]
    alone, together = (np.hstack(compute_effects(codes, np.array(each), 1))[0] for each in (labels[:1], labels))
    assert alone.tolist() == together.tolist()


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("slope", [0, 3], ids=["constant label", "exact label"])
def test_degenerate_features_reproduce_a_label_without_noise(slope):
    (flags,) = draw_codes(2)
    codes, labels = [flags, flags, np.arange(ROW_COUNT), 0 * flags], 0.1 + slope * flags
    effects = compute_effects(codes, labels, 1, tolerance=1e-8)
    totals = sum(values[0, each] for values, each in zip(effects, codes, strict=True))
    assert totals - totals.mean() == approx(labels - labels.mean(), abs=1e-4)
