"""Estimating a feature's penalty: the variance of the residuals divided by the variance of its effects."""

from collections.abc import Sequence
from dataclasses import dataclass
from types import SimpleNamespace
from typing import Any

import numpy as np

from sparkenc._config.effects import EFFECTS
from sparkenc._engine.statistics.effects.vectors import CategoryVectors

_MIN_RESIDUAL_SHARE = 1e-8  # Of the sum of squares. A tolerance relative to less would be below the rounding error.


@dataclass(frozen=True)
class LabelSums:
    """Per system, the number of rows that have weight, and their weighted sums of 1, the response and its square."""

    row_count: np.ndarray
    weight: np.ndarray
    total: np.ndarray
    squares: np.ndarray

    @property
    def mean(self) -> np.ndarray:
        return self.total / self.weight

    @property
    def mean_weight(self) -> np.ndarray:
        return self.weight / self.row_count

    def subtract_squares(self, explained_squares: np.ndarray) -> np.ndarray:
        """Return the penalized sum of squared residuals. It is positive unless the response is constant."""
        centered_squares = np.maximum(self.squares - self.total * self.mean, 0)
        return np.maximum(centered_squares - explained_squares, _MIN_RESIDUAL_SHARE * centered_squares)


def divide_or_zero(numerators: np.ndarray, denominators: np.ndarray) -> np.ndarray:
    """Return the quotients, or 0 where a denominator is not positive."""
    return np.divide(numerators, denominators, out=np.zeros_like(numerators), where=denominators > 0)


class PenaltyEstimator:
    """Moves `penalties`, of shape (features, systems), toward the fixed point of mean-field variational EM."""

    def __init__(self, vectors: CategoryVectors, labels: LabelSums, fixed_penalties: Sequence[float | None]) -> None:
        """Start from each feature's own estimate. `vectors` has zero effects. A penalty that is not None stays."""
        thresholds, fixed = EFFECTS.current, np.array(fixed_penalties, float)[:, np.newaxis]
        self._vectors, self._labels, self._is_estimated = vectors, labels, np.isnan(fixed)
        self.penalties = np.where(self._is_estimated, thresholds.initial_penalty_rows * labels.mean_weight, fixed)
        self._relaxations, self._previous_steps = np.ones_like(self.penalties), np.zeros_like(self.penalties)
        for _ in range(thresholds.initial_scoring_steps if self._is_estimated.any() else 0):
            self._assign_penalties(self.penalties / (1 + self._compute_steps(np.zeros_like(labels.weight))), True)
        # Equal features with equal penalties are a saddle point that shrinks too much, so the earlier one is preferred.
        self._assign_penalties(self.penalties * np.sqrt(1 + np.arange(len(fixed)))[:, np.newaxis], True)

    def update_penalties(self, explained_squares: np.ndarray, is_active: np.ndarray) -> None:
        """Take one step in the systems that are active.

        Redundant features all claim the same unexplained variance, and overshoot together. So a feature whose step
        reverses takes only a share of its later increases of variance.
        """
        if not self._is_estimated.any():
            return
        thresholds, steps = EFFECTS.current, self._compute_steps(explained_squares)
        is_reversed, self._previous_steps = steps * self._previous_steps < 0, steps
        factors = np.where(is_reversed, thresholds.relaxation_decay_factor, thresholds.relaxation_growth_factor)
        self._relaxations = np.minimum(self._relaxations * factors, 1)
        self._assign_penalties(self.penalties / (1 + np.minimum(steps, self._relaxations * steps)), is_active)

    def _compute_steps(self, explained_squares: np.ndarray) -> np.ndarray:
        """Return the relative change of each feature's variance in a scoring step, given the other features' effects.

        The step uses the average information, bounded so that it is no longer than Fisher's, which oscillates for
        effects that are not normal, and no shorter than MacKay's.
        """
        labels, penalties = self._labels, self.penalties
        variance = labels.subtract_squares(explained_squares) / labels.row_count
        sums = self._vectors.sum_by_feature(_compute_score_terms, penalty=penalties)
        score = penalties * sums["squares"] - variance * sums["share"]
        information = np.clip(
            penalties * sums["shared_squares"], variance * sums["squared_share"], variance * sums["share"]
        )
        return np.maximum(divide_or_zero(score, information), 1 / EFFECTS.current.max_penalty_growth_factor - 1)

    def _assign_penalties(self, penalties: np.ndarray, is_active: np.ndarray | bool) -> None:
        thresholds = EFFECTS.current
        bounds = np.outer([thresholds.min_penalty_rows, thresholds.max_penalty_rows], self._labels.mean_weight)
        self.penalties = np.where(self._is_estimated & is_active, np.clip(penalties, *bounds), self.penalties)


def _compute_score_terms(v: SimpleNamespace) -> dict[str, Any]:
    diagonal = v.weight + v.penalty
    share = v.weight / diagonal
    effect = (v.total - v.gram_effect + v.weight * v.effect) / diagonal  # From the other features' residuals.
    squares = effect * effect
    return {"share": share, "squared_share": share * share, "squares": squares, "shared_squares": share * squares}
