"""The solver's vectors, which have an element per system and category.

A system is one independent regression: one response on the rows of one slot. A formula takes a namespace of vectors
and constants, and uses only arithmetic operators, so it runs on NumPy arrays and on Spark columns.
"""

from collections.abc import Callable, Iterator
from itertools import pairwise
from types import SimpleNamespace
from typing import Any

import numpy as np

Formulas = Callable[[SimpleNamespace], dict[str, Any]]


class CategoryVectors:
    """Named arrays of shape (systems, categories). Feature `i` has the categories `bounds[i]` to `bounds[i + 1]`.

    The initial vectors are `weight` and `total`: each category's sum of weights and of weighted responses. Constants
    broadcast to the shape (features, systems).
    """

    def __init__(self, weights: np.ndarray, totals: np.ndarray, bounds: np.ndarray) -> None:
        self.arrays = {"weight": weights, "total": totals}
        self.bounds = bounds
        self.constant_shape = (len(bounds) - 1, len(weights))

    def assign_vectors(self, formulas: Formulas, **constants: np.ndarray) -> None:
        """Store the results of `formulas` by name. All of them read the previous values."""
        for categories, namespace in self._iterate_features(constants):
            for name, values in formulas(namespace).items():
                if name not in self.arrays:
                    self.arrays[name] = np.empty_like(self.arrays["weight"])
                self.arrays[name][:, categories] = values

    def sum_by_feature(self, formulas: Formulas, **constants: np.ndarray) -> dict[str, np.ndarray]:
        """Return the sum of each result over the categories, in the shape (features, systems)."""
        sums = [
            {name: values.sum(axis=1) for name, values in formulas(namespace).items()}
            for _, namespace in self._iterate_features(constants)
        ]
        return {name: np.array([each[name] for each in sums]) for name in sums[0]}

    def multiply_gram(self, source_name: str, result_name: str) -> None:
        """Store X'WX times a vector, where X is the one-hot matrix of the rows and W their weights in each system."""
        raise NotImplementedError

    def _iterate_features(self, constants: dict[str, np.ndarray]) -> Iterator[tuple[slice, SimpleNamespace]]:
        constants = {name: np.broadcast_to(values, self.constant_shape) for name, values in constants.items()}
        for index, (start, stop) in enumerate(pairwise(self.bounds)):
            vectors = {name: values[:, start:stop] for name, values in self.arrays.items()}
            columns = {name: values[index, :, np.newaxis] for name, values in constants.items()}
            yield slice(start, stop), SimpleNamespace(**vectors, **columns)
