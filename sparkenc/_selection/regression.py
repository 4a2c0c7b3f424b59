"""Forward selection of mean-encoded features by least squares."""

import numpy as np

from sparkenc._config.selection import SELECTION
from sparkenc._selection.formulas import blend_mean
from sparkenc._selection.sample import Cross, Sample


class ForwardRegression:
    """Least squares that grows a feature at a time, by keeping each candidate orthogonal to those selected."""

    def __init__(self, sample: Sample, y: np.ndarray, smoothing: float) -> None:
        self._sample, self._smoothing = sample, smoothing
        self._y = y - np.average(y, weights=sample.weights)
        self._scale = np.sqrt(sample.weights) * (sample.blocks >= sample.is_ordered)
        self._basis = [_normalize_vector(self._scale)]
        self._residual = self._orthogonalize_vector(_normalize_vector(self._y * self._scale))
        self.candidates: dict[Cross, np.ndarray] = {}

    def add_candidate(self, cross: Cross) -> None:
        sample, categories = self._sample, self._sample.compute_categories(cross)
        total, weight = (
            sample.sum_visible(categories, amounts) for amounts in (sample.weights * self._y, sample.weights)
        )
        self.candidates[cross] = self._orthogonalize_vector(
            _normalize_vector(blend_mean(total, weight, 0.0, self._smoothing) * self._scale)
        )

    @property
    def residual_share(self) -> float:
        """As a share of the label's standard deviation."""
        return float(np.linalg.norm(self._residual))

    def compute_gains(self) -> dict[Cross, float]:
        """In standard errors, best first. A mean that would need a negative weight only mirrors its fold."""
        error = max(self.residual_share, 1e-3) / max(int(np.count_nonzero(self._scale)), 1) ** 0.5
        sizes = {cross: float(np.linalg.norm(part)) for cross, part in self.candidates.items()}
        gains = {
            c: float(self.candidates[c] @ self._residual) / s / error
            if s > SELECTION.current.min_independent_norm
            else 0.0
            for c, s in sizes.items()
        }
        return dict(sorted(gains.items(), key=lambda item: -item[1]))

    def select_candidate(self, cross: Cross) -> None:
        part = self.candidates.pop(cross)
        if np.linalg.norm(part) > SELECTION.current.min_independent_norm:
            self._basis.append(direction := _normalize_vector(part))
            for vector in (self._residual, *self.candidates.values()):
                vector -= direction * (direction @ vector)

    def _orthogonalize_vector(self, vector: np.ndarray) -> np.ndarray:
        for direction in self._basis:
            vector -= direction * (direction @ vector)
        return vector


def _normalize_vector(vector: np.ndarray) -> np.ndarray:
    return (vector / (np.linalg.norm(vector) or 1)).astype(np.float32)
