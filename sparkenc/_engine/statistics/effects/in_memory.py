"""Effects of rows that are in memory, such as a sample for tuning."""

from collections.abc import Sequence

import numpy as np

from sparkenc._config.effects import DEFAULT_MAX_ITERATIONS
from sparkenc._engine.statistics.effects.penalties import LabelSums
from sparkenc._engine.statistics.effects.solver import solve_effects
from sparkenc._engine.statistics.effects.vectors import CategoryVectors


def compute_effects(
    codes: Sequence[np.ndarray], labels: np.ndarray, weights: np.ndarray, tolerance: float = 1e-3
) -> list[np.ndarray]:
    """Return the effects of each feature in the shape (systems, highest code + 1), with estimated penalties.

    `codes` has each row's category per feature. `labels` and `weights` broadcast to the shape (systems, rows). A
    system ignores the rows to which it gives the weight 0, and needs at least one other.
    """
    labels, weights = np.broadcast_arrays(np.atleast_2d(labels).astype(float), np.atleast_2d(weights).astype(float))
    labels = labels - np.average(labels, axis=1, weights=weights)[:, np.newaxis]
    terms = (weights > 0, weights, weights * labels, weights * labels * labels)
    vectors, sums = _RowVectors(codes, labels, weights), LabelSums(*(each.sum(axis=1) for each in terms))
    solve_effects(vectors, sums, [None] * len(codes), tolerance, DEFAULT_MAX_ITERATIONS)
    return np.split(vectors.arrays["effect"], vectors.bounds[1:-1], axis=1)


class _RowVectors(CategoryVectors):
    def __init__(self, codes: Sequence[np.ndarray], labels: np.ndarray, weights: np.ndarray) -> None:
        bounds = np.cumsum([0, *(int(each.max()) + 1 for each in codes)])
        self._indices, self._row_weights = np.array(codes, np.intp) + bounds[:-1, np.newaxis], weights
        super().__init__(self._sum_by_category(weights), self._sum_by_category(weights * labels), bounds)

    def multiply_gram(self, source_name: str, result_name: str) -> None:
        predictions = np.array([values[self._indices].sum(axis=0) for values in self.arrays[source_name]])
        self.arrays[result_name] = self._sum_by_category(self._row_weights * predictions)

    def _sum_by_category(self, amounts: np.ndarray) -> np.ndarray:
        return np.array([np.bincount(self._indices.ravel(), np.tile(each, len(self._indices))) for each in amounts])
