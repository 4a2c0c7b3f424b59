"""Validation under boosted trees, for what a linear model cannot see: outputs by which a tree memorizes rows or times.

Coarser outputs are the remedy. A rounded running mean no longer tells the time or marks an unseen category, and a
rounded sum of effects alone leaves a tree little noise to fit.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from sparkenc._config.selection import SELECTION
from sparkenc._selection.formulas import (
    compute_jitter,
    encode_effects,
    encode_frequencies,
    encode_means,
    encode_peer_counts,
    round_to_step,
)
from sparkenc._selection.sample import Sample
from sparkenc._selection.search import SearchResult
from sparkenc._selection.validation import Holdout, Settings

Encodings = Mapping[int, Sequence[str]]


@dataclass(frozen=True)
class RoundingSteps:
    """The steps of the rounded means by input, and of the rounded sum of effects."""

    means: Mapping[int, float] = field(default_factory=dict)
    total: float | None = None


@dataclass(frozen=True)
class TreeLearner:
    """`default_encodings` has the kinds of each categorical input. Tuning may change those of `free_inputs`."""

    default_encodings: Encodings
    free_inputs: Sequence[int]

    def list_options(self, sample: Sample, settings: Settings, effect_inputs: Sequence[int]) -> dict[str, Settings]:
        """Return the coarser variations of `settings`, by description. `effect_inputs` may get effects."""
        if not sample.is_ordered:
            if len(effect_inputs) < 2 or settings.has_crosses or settings.means.is_shuffled:
                return {}
            only_effects = dict.fromkeys(effect_inputs, ("effect",))
            return {
                "the rounded sum of effects alone": replace(settings, effect_inputs=effect_inputs, rounded=only_effects)
            }
        current = self._list_encodings(settings)
        rounded = {i: [k for k in current[i] if k != "frequency"] for i in self.free_inputs if "mean" in current[i]}
        max_count = SELECTION.current.max_tree_label_codes
        coded = {index: ["label"] for index in rounded if sample.codes[index].max() < max_count}
        options = {"rounded means": rounded} if rounded else {}
        if coded and not settings.has_recent_means:
            options[f"label codes alone for up to {max_count} levels"] = rounded | coded
        return {name: replace(settings, rounded=encodings) for name, encodings in options.items()}

    def compute_losses(self, holdout: Holdout, settings: Settings) -> np.ndarray:
        """Return each held-out row's squared error or, for two classes, its part of one minus the AUC."""
        from sklearn import ensemble  # Importing it takes a second.

        sample, is_training, thresholds = holdout.sample, holdout.is_training, SELECTION.current
        x = np.column_stack(self.encode_rows(sample, is_training, holdout.search, settings)[0])
        y, weights = sample.responses[0], sample.weights
        is_binary = len(np.unique(y)) == len(np.unique(y[is_training])) == 2
        learner = ensemble.HistGradientBoostingClassifier if is_binary else ensemble.HistGradientBoostingRegressor
        model = learner(
            max_iter=thresholds.tree_count, learning_rate=thresholds.tree_learning_rate, early_stopping=False
        )
        labels = y == y.max() if is_binary else y
        model.fit(x[is_training], labels[is_training], sample_weight=weights[is_training] if np.ptp(weights) else None)
        x, labels, weights = x[~is_training], labels[~is_training], weights[~is_training]
        if is_binary:
            return weights * _measure_misranking(model.decision_function(x), labels)
        return weights * (labels - model.predict(x)) ** 2

    def encode_rows(
        self, sample: Sample, is_training: np.ndarray, search: SearchResult, settings: Settings
    ) -> tuple[list[np.ndarray], RoundingSteps]:
        """Return the columns that a tree would get, with jitter that makes any folds act as five, and their steps."""
        thresholds, columns, mean_steps, total_step = SELECTION.current, list(sample.numbers), {}, None
        y = sample.responses[0] - np.average(sample.responses[0], weights=sample.weights * is_training)
        fold_count, random = len(np.unique(sample.blocks[is_training])), np.random.default_rng(0)
        has_folds = not (sample.is_ordered or settings.means.is_shuffled)
        jitter = compute_jitter(search.residual_stds[0], fold_count) * is_training * has_folds

        def encode_feature(categories: np.ndarray) -> list[np.ndarray]:
            weight = sample.sum_visible(categories, sample.weights * is_training)
            standard_error = np.sqrt(np.abs(weight)) / np.maximum(weight + settings.means.smoothing, 1)
            noise = random.uniform(-1, 1, len(y)) * jitter * standard_error
            return [each + noise for each in encode_means(sample, y, is_training, [categories], settings.means)]

        for index, kinds in self._list_encodings(settings).items():
            codes = sample.codes[index]
            if {"label", "onehot"} & set(kinds):  # An unseen category gets the code after the last.
                columns.append(np.where(np.isin(codes, codes[is_training]), codes, codes.max() + 1))
            if "frequency" in kinds:
                columns += encode_frequencies(sample, is_training, codes, settings.means.time)
            means = encode_feature(codes) if "mean" in kinds else []
            if means and index in settings.rounded:
                mean_steps[index] = _choose_step(means[0][is_training], thresholds.mean_step_stds)
                means = [round_to_step(each, mean_steps[index]) for each in means]
            columns += means
        for categories in map(sample.compute_categories, settings.list_crosses(search)):
            columns += encode_feature(categories)
            columns += [] if sample.is_ordered else [encode_peer_counts(is_training, categories)]
        if settings.effect_inputs:
            effects = encode_effects(sample, y, is_training, list(sample.codes[list(settings.effect_inputs)]))
            total = np.sum(effects, axis=0)
            total_step = _choose_step(total[is_training], thresholds.total_step_stds) if settings.rounded else None
            columns += [round_to_step(total, total_step)] if total_step else [*effects, total]
        return columns, RoundingSteps(mean_steps, total_step)

    def _list_encodings(self, settings: Settings) -> Encodings:
        added = ["mean"] if settings.has_recent_means else []
        encodings = {i: list(dict.fromkeys([*kinds, *added])) for i, kinds in self.default_encodings.items()}
        return {**encodings, **settings.rounded}


def _choose_step(values: np.ndarray, std_count: float) -> float:
    """The step is rounded, so that no single label shows in it. Constant values take any step."""
    return float(f"{std_count * values.std():.2g}") or 1.0


def _measure_misranking(predictions: np.ndarray, is_positive: np.ndarray) -> np.ndarray:
    """Return the number of misranked pairs that each row is in, scaled so that their mean is 2 (1 - AUC)."""
    scores = pd.Series(predictions)
    others_below = (scores.rank() - scores.groupby(is_positive).rank()).to_numpy()
    positive_count, negative_count = int(is_positive.sum()), int((~is_positive).sum())
    misranked = np.where(is_positive, negative_count - others_below, others_below)
    return misranked * len(predictions) / max(positive_count * negative_count, 1)
