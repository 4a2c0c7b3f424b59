"""Tuning's decisions on samples in memory."""

from dataclasses import replace

import numpy as np
import pytest

from sparkenc._engine.schema.categories import InputColumn
from sparkenc._engine.schema.time_spec import TimeConfig, resolve_time
from sparkenc._selection.decisions import SearchSpace, decide_settings
from sparkenc._selection.formulas import MeanSettings
from sparkenc._selection.sample import Sample
from sparkenc._selection.search import CrossBudget, search_crosses
from sparkenc._selection.time_options import list_time_options
from sparkenc._selection.trees import TreeLearner
from sparkenc._selection.validation import Settings
from tests.selection.generation import generate_sparse_rows

DEFAULT = MeanSettings(5.0)
BUDGET = CrossBudget(48, 1e6, 1)


def build_sample(codes, label, fold_count=10):
    indices = np.arange(len(label))
    return Sample(np.asarray(codes), np.array([label]), np.ones(len(label)), indices % fold_count, indices, False)


def test_crosses_that_only_fit_the_searched_rows_are_rejected():
    """Of 66 pairs, the search alone usually finds one that predicts by chance."""
    found_count = kept_count = 0
    for seed in range(20):
        random = np.random.default_rng(seed)
        codes = random.integers(0, 6, (12, 1000))
        sample = build_sample(codes, codes[0] / 4 + random.normal(size=1000))
        decisions = decide_settings(sample, SearchSpace(DEFAULT, BUDGET, allows_further_pairs=True))
        found_count += bool(decisions.search.crosses)
        kept_count += decisions.settings != Settings(DEFAULT)
    assert found_count >= 10 and kept_count <= 1


@pytest.mark.parametrize(("effect_std", "expected"), [(0.15, {20, 50}), (0.45, {5}), (2.0, {1, 2})])
def test_smoothing_follows_the_strength_of_the_effects(effect_std, expected):
    rows = generate_sparse_rows(effect_std)
    space = SearchSpace(DEFAULT, BUDGET, smoothings=[1, 2, 5, 20, 50])
    assert decide_settings(build_sample([rows["c"]], rows["label"]), space).settings.means.smoothing in expected


@pytest.mark.parametrize(("row_count", "fold_count"), [(200, 10), (2000, 2)])
def test_too_few_rows_or_folds_keep_the_default(row_count, fold_count):
    codes = np.random.default_rng(0).integers(0, 2, (2, row_count))
    sample = build_sample(codes, 1.0 * (codes[0] ^ codes[1]), fold_count)
    decisions = decide_settings(sample, SearchSpace(DEFAULT, BUDGET))
    assert decisions.settings == Settings(DEFAULT) and "too few rows or folds" in decisions.log[0]


@pytest.mark.parametrize(
    ("budget", "expected"),
    [
        (CrossBudget(8, 10_000, 4000), [(0, 1)]),
        (CrossBudget(8, 10_000, 10**9), []),
        (CrossBudget(8, 10_000, 4000, frozenset({1})), [(0, 1)]),
        (CrossBudget(8, 10_000, 4000, frozenset({0, 1})), []),
    ],
)
def test_cross_must_fit_the_budget_and_have_a_categorical_input(budget, expected):
    random = np.random.default_rng(0)
    codes = random.integers(0, 50, (2, 4000))
    sample = build_sample(codes, random.normal(size=(50, 50))[codes[0], codes[1]])
    assert search_crosses(sample, budget, 5.0).crosses == expected


@pytest.mark.parametrize(
    ("sql_type", "span", "expected"),
    [
        ("date", 365, ["halfLife='90 days'", "period='20 days', windows=['80 days']"]),
        ("date", 2, ["halfLife='1 days'", "period='1 days', windows=['4 days']"]),
        ("timestamp", 86_400e6, ["halfLife='6 hours'", "period='2 hours', windows=['8 hours']"]),
        ("long", 3, ["halfLife=1", "period=1, windows=[4]"]),
        ("double", 1.2, ["halfLife=0.3", "period=0.07, windows=[0.28]"]),
    ],
)
def test_time_options_are_valid_for_the_order_type(sql_type, span, expected):
    order = InputColumn("time", sql_type)
    options = list_time_options(TimeConfig("time"), order, span)
    assert list(options)[:2] == expected and all(resolve_time(each, order) for each in options.values())
    assert not list_time_options(options[expected[0]], order, span)


def test_cross_with_a_number_that_trees_model_better_themselves_is_dropped():
    random = np.random.default_rng(0)
    codes, number = random.integers(0, 4, (5, 5000)), random.uniform(0, 1, 5000)
    label = number * (1 + codes.sum(axis=0) / 10) + random.normal(0, 0.3, 5000)
    sample = replace(build_sample([*codes, (number * 8).astype(int)], label), numbers=[number])
    space = SearchSpace(DEFAULT, replace(BUDGET, numeric_inputs=frozenset({5})), allows_further_pairs=True)
    trees = TreeLearner(dict.fromkeys(range(5), ("label", "frequency", "mean")), range(5))
    assert decide_settings(sample, space).settings.has_crosses
    assert decide_settings(sample, replace(space, trees=trees)).settings == Settings(DEFAULT)
