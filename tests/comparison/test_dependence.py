"""The statistical test of `checkLeakage`, on encodings computed with NumPy."""

import itertools

import numpy as np
import pandas as pd
import pytest

from sparkenc._comparison.dependence import DependenceTest, binarize_label

ROW_COUNT = 2000
MIN_LOG_E_VALUE = np.log(100)


def generate_labels(kind, random):
    if kind == "continuous":
        return random.lognormal(size=ROW_COUNT)
    return (random.random(ROW_COUNT) < {"balanced": 0.5, "rare": 0.03}[kind]).astype(float)


def encode_means(method, categories, labels, random):
    """`method` is "plain", "loo", "expanding" or a number of folds."""
    by_category = pd.Series(labels).groupby(categories)
    total, count = by_category.transform("sum"), by_category.transform("size")
    if method == "loo":
        total, count = total - labels, count - 1
    elif method == "expanding":
        total, count = by_category.cumsum() - labels, by_category.cumcount()
    elif method != "plain":
        by_cell = pd.Series(labels).groupby(categories * method + random.integers(0, method, ROW_COUNT))
        total, count = total - by_cell.transform("sum"), count - by_cell.transform("size")
    return ((total + 5 * labels.mean()) / (count + 5)).to_numpy()


def measure_encoding(method, level_count, label_kind, seed):
    random = np.random.default_rng([seed, level_count])
    labels = generate_labels(label_kind, random)
    values = encode_means(method, random.integers(0, level_count, ROW_COUNT), labels, random)
    return DependenceTest(binarize_label(pd.Series(labels))).measure_feature(values)


@pytest.mark.parametrize("values", [range(9), [0, 0, 0, 1, 2, 2, 5, np.nan, np.nan]])
def test_mean_e_value_over_all_permutations_is_one(values):
    e_values = []
    for positive_rows in itertools.combinations(range(9), 4):
        test = DependenceTest(np.isin(range(9), positive_rows)[:, None])
        e_values.append(np.exp(test.measure_feature(np.array(values, float)).log_e_value))
    assert np.mean(e_values) == pytest.approx(1) and max(e_values) > 1


@pytest.mark.parametrize("method", [2, 5, 10, "expanding"])
def test_false_alarm_rate_of_safe_encodings_is_below_one_percent(method):
    cases = itertools.product([1, 2, 5, 20, 100, 500], ["balanced", "rare", "continuous"], range(10))
    alarms = [measure_encoding(method, *case).log_e_value >= MIN_LOG_E_VALUE for case in cases]
    assert np.mean(alarms) <= 0.01


@pytest.mark.parametrize("label_kind", ["balanced", "rare", "continuous"])
def test_in_sample_means_are_detected(label_kind):
    assert measure_encoding("plain", 200, label_kind, 0).log_e_value > MIN_LOG_E_VALUE


def test_leave_one_out_is_detected_where_correlation_is_insignificant():
    results = [measure_encoding("loo", 20, "balanced", seed) for seed in range(5)]
    assert all(result.information > 0.5 for result in results)
    assert min(result.correlation for result in results) < 1 / np.sqrt(ROW_COUNT)


def test_sparse_feature_equals_its_dense_form_and_correlation_is_spearmans():
    random = np.random.default_rng(0)
    labels = pd.Series(generate_labels("balanced", random))
    values = (random.normal(size=ROW_COUNT) + labels.to_numpy()) * (random.random(ROW_COUNT) < 0.3)
    test, nonzero = DependenceTest(binarize_label(labels)), np.flatnonzero(values)
    dense = test.measure_feature(values)
    assert test.measure_feature(values[nonzero], nonzero) == dense
    assert dense.correlation == pytest.approx(pd.Series(values).rank().corr(labels))
