"""Ridge regression with an unpenalized intercept, by preconditioned conjugate gradients.

With G and b as X'WX and X'Wy after centering, the effects x solve (G + penalty) x = b. An iteration takes one product
with G for all features and systems. G times x and G times the previous step are stored, so the penalties can change
between iterations without a further product.

No quantity mixes systems, not even the stopping rule. So a fold's effects do not depend on that fold's labels.
"""

import logging
import time
from collections.abc import Sequence
from dataclasses import dataclass
from types import SimpleNamespace
from typing import Any

import numpy as np

from sparkenc._config.effects import EFFECTS
from sparkenc._engine.statistics.effects.penalties import LabelSums, PenaltyEstimator, divide_or_zero
from sparkenc._engine.statistics.effects.vectors import CategoryVectors

log = logging.getLogger("sparkenc")

_MIN_INDEPENDENT_SHARE = 1e-10  # Of a direction's squared norm. Below it, the direction is parallel to the last step.


@dataclass(frozen=True)
class Solution:
    """`penalties` has the shape (features, systems). `residual` is the largest relative residual of any system."""

    penalties: np.ndarray
    intercepts: np.ndarray
    iteration_count: int
    residual: float
    has_converged: bool


def solve_effects(
    vectors: CategoryVectors,
    labels: LabelSums,
    fixed_penalties: Sequence[float | None],
    tolerance: float,
    max_iterations: int,
) -> Solution:
    """Store the solution as the vector `effect`. A None in `fixed_penalties` is estimated."""
    vectors.assign_vectors(_initialize_vectors, mean=labels.mean)
    thresholds, estimator = EFFECTS.current, PenaltyEstimator(vectors, labels, fixed_penalties)
    is_active, residuals, log_time = np.ones(len(labels.weight), bool), np.ones(len(labels.weight)), time.monotonic()
    for iteration in range(max_iterations + 1):
        explained_squares = vectors.sum_by_feature(_explain_squares, penalty=estimator.penalties)["explained"].sum(0)
        if 0 < iteration < thresholds.max_estimation_iterations:
            estimator.update_penalties(explained_squares, is_active)
        penalties = estimator.penalties
        squared_norms, direction_means = _precondition_residual(vectors, labels, penalties)
        # Relative to the explained part alone, a dominant feature would hide the error of the others.
        scales = np.minimum(squared_norms + np.abs(explained_squares), labels.subtract_squares(explained_squares))
        relative_norms = np.sqrt(divide_or_zero(squared_norms, scales))
        residuals = np.where(is_active, relative_norms, residuals)
        is_active = residuals > tolerance
        if not is_active.any() or iteration == max_iterations:
            break
        if time.monotonic() - log_time >= thresholds.progress_interval_seconds:
            log.info(
                "Fitting effects: residual %.1e after %d iterations, tol %g", residuals.max(), iteration, tolerance
            )
            log_time = time.monotonic()
        vectors.multiply_gram("direction", "gram_direction")
        vectors.assign_vectors(lambda v: {"gram_direction": v.gram_direction - v.weight * v.mean}, mean=direction_means)
        _take_step(vectors, penalties, is_active)
    effect_totals = vectors.sum_by_feature(lambda v: {"total": v.weight * v.effect})["total"].sum(axis=0)
    intercepts = labels.mean - effect_totals / labels.weight
    return Solution(penalties, intercepts, iteration, float(residuals.max()), not is_active.any())


def _initialize_vectors(v: SimpleNamespace) -> dict[str, Any]:
    zeros = dict.fromkeys(["effect", "gram_effect", "step", "gram_step"], v.weight * 0.0)
    return {"total": v.total - v.weight * v.mean, **zeros}


def _explain_squares(v: SimpleNamespace) -> dict[str, Any]:
    """The terms of the decrease of the penalized sum of squares, from zero effects to the current ones."""
    return {"explained": v.effect * (v.total + _compute_residual(v))}


def _compute_residual(v: SimpleNamespace) -> Any:
    return v.total - v.gram_effect - v.penalty * v.effect


def _precondition_residual(
    vectors: CategoryVectors, labels: LabelSums, penalties: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Store `direction`: for each feature, the change of its effects and the intercept that is optimal on its own.

    Return, per system, the residual's squared norm under this preconditioner and the direction's mean over the rows.
    Centering subtracts a matrix of rank one from each diagonal block, which the Sherman-Morrison formula inverts.
    """

    def compute_terms(v: SimpleNamespace) -> dict[str, Any]:
        residual, diagonal = _compute_residual(v), v.weight + v.penalty
        change, share = residual / diagonal, v.weight / diagonal
        return {"norm": residual * change, "change": v.weight * change, "share": share, "weight": v.weight}

    sums = vectors.sum_by_feature(compute_terms, penalty=penalties)
    unseen_weights = np.maximum(labels.weight - sums["weight"], 0)
    shifts = sums["change"] / (penalties * sums["share"] + unseen_weights)
    vectors.assign_vectors(
        lambda v: {"direction": (_compute_residual(v) + v.weight * v.shift) / (v.weight + v.penalty)},
        penalty=penalties,
        shift=shifts,
    )
    return (sums["norm"] + sums["change"] * shifts).sum(axis=0), shifts.sum(axis=0)


def _take_step(vectors: CategoryVectors, penalties: np.ndarray, is_active: np.ndarray) -> None:
    """Minimize over the plane of `direction` and the previous `step`. For fixed penalties this is a step of CG."""

    def compute_terms(v: SimpleNamespace) -> dict[str, Any]:
        residual, image = _compute_residual(v), v.gram_direction + v.penalty * v.direction
        return {
            "direction_slope": v.direction * residual,
            "step_slope": v.step * residual,
            "direction_norm": v.direction * image,
            "step_norm": v.step * (v.gram_step + v.penalty * v.step),
            "product": v.step * image,
        }

    def update_vectors(v: SimpleNamespace) -> dict[str, Any]:
        step = v.direction_factor * v.direction + v.step_factor * v.step
        gram_step = v.direction_factor * v.gram_direction + v.step_factor * v.gram_step
        return {
            "step": step,
            "gram_step": gram_step,
            "effect": v.effect + step,
            "gram_effect": v.gram_effect + gram_step,
        }

    sums = {name: each.sum(axis=0) for name, each in vectors.sum_by_feature(compute_terms, penalty=penalties).items()}
    projection = divide_or_zero(sums["product"], sums["step_norm"])
    conjugate_norm = sums["direction_norm"] - projection * sums["product"]
    conjugate_norm *= conjugate_norm > _MIN_INDEPENDENT_SHARE * sums["direction_norm"]
    direction_factor = divide_or_zero(sums["direction_slope"] - projection * sums["step_slope"], conjugate_norm)
    step_factor = divide_or_zero(sums["step_slope"], sums["step_norm"]) - direction_factor * projection
    vectors.assign_vectors(
        update_vectors, direction_factor=direction_factor * is_active, step_factor=step_factor * is_active
    )
