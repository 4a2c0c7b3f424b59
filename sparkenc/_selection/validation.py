"""Comparing settings by a model's error on rows that neither it nor the search for crosses has seen."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from sparkenc._config.selection import SELECTION
from sparkenc._selection.formulas import MeanSettings, encode_effects, encode_means
from sparkenc._selection.sample import Cross, Sample, divide_positions
from sparkenc._selection.search import CrossBudget, SearchResult, search_crosses


@dataclass(frozen=True)
class Settings:
    """What tuning varies. Each holdout supplies the crosses that were found on its own training rows.

    `rounded` replaces the encodings of some inputs. Their means are then rounded, or their effects summed and rounded.
    """

    means: MeanSettings
    has_crosses: bool = False
    has_further_pairs: bool = False
    effect_inputs: Sequence[int] = ()
    has_recent_means: bool = False
    rounded: Mapping[int, Sequence[str]] = field(default_factory=dict)

    def list_crosses(self, search: SearchResult) -> list[Cross]:
        return search.crosses * self.has_crosses + search.further_pairs * self.has_further_pairs


@dataclass(frozen=True)
class Gain:
    """The reduction of the error and its standard error, as shares of the earlier error."""

    share: float
    standard_error: float

    @property
    def is_significant(self) -> bool:
        return self.share > SELECTION.current.min_validated_standard_errors * self.standard_error

    def __str__(self) -> str:
        return f"validation error {-self.share:+.2%} (standard error {self.standard_error:.2%})"


@dataclass(frozen=True)
class Holdout:
    """A split of `sample`, with the `search` of its training rows."""

    sample: Sample
    is_training: np.ndarray
    search: SearchResult

    def compute_losses(self, settings: Settings) -> np.ndarray:
        """Return the squared error of a linear model for each held-out row."""
        sample, is_training = self.sample, self.is_training
        inputs = [(index,) for index in self.search.ranked_inputs[: SELECTION.current.max_candidates]]
        features = [sample.compute_categories(cross) for cross in inputs + settings.list_crosses(self.search)]
        losses = np.zeros(len(is_training))
        for response in sample.select_main_responses():
            y = response - np.average(response, weights=sample.weights * is_training)
            columns = [np.ones_like(y), *encode_means(sample, y, is_training, features, settings.means)]
            if settings.effect_inputs:
                columns += encode_effects(sample, y, is_training, list(sample.codes[list(settings.effect_inputs)]))
            x = np.array(columns)
            x /= np.maximum(np.linalg.norm(x, axis=1, keepdims=True), 1e-300)
            weighted = x * sample.weights * is_training
            coefficients = np.linalg.lstsq(weighted @ x.T, weighted @ y, rcond=1e-9)[0]
            losses += sample.weights * (y - coefficients @ x) ** 2
        return losses[~is_training]

    def find_clusters(self) -> np.ndarray:
        """Return a value that is equal for held-out rows with related errors: a group, or a range of time."""
        positions = self.sample.positions[~self.is_training]
        if not self.sample.is_ordered:
            return positions
        return divide_positions(positions, SELECTION.current.time_clusters_per_block)


@dataclass
class Validator:
    """Nested cross-validation. An ordered sample holds out its last blocks, and trains on the rows before each."""

    holdouts: list[Holdout]
    compute_losses: Callable[[Holdout, Settings], np.ndarray] = Holdout.compute_losses
    _losses: dict[str, np.ndarray] = field(default_factory=dict)

    @classmethod
    def from_sample(cls, sample: Sample, budget: CrossBudget, smoothing: float) -> "Validator":
        thresholds, holdouts, held_out_count = SELECTION.current, [], 0
        for part, is_training in _list_splits(sample):
            train = part.select_rows(is_training)
            if min(len(train.weights), np.sum(~is_training)) < thresholds.min_validation_rows or not np.ptp(
                train.blocks
            ):
                continue
            holdouts.append(Holdout(part, is_training, search_crosses(train, budget, smoothing)))
            held_out_count += np.sum(~is_training)
            if held_out_count >= thresholds.sufficient_validation_rows and not sample.is_ordered:
                break
        return cls(holdouts)

    def measure_gain(self, current: Settings, candidate: Settings) -> Gain:
        current_losses = self._compute_losses(current)
        gains = (current_losses - self._compute_losses(candidate)) / max(current_losses.sum(), 1e-300)
        deviations, start, cluster_deviations = gains - gains.mean(), 0, []
        for holdout in self.holdouts:
            clusters = np.unique(holdout.find_clusters(), return_inverse=True)[1]
            cluster_deviations.append(np.bincount(clusters, deviations[start : start + len(clusters)]))
            start += len(clusters)
        # Few clusters can understate the error, but it is at least that of independent rows.
        standard_error = max(np.linalg.norm(np.concatenate(cluster_deviations)), np.linalg.norm(deviations))
        return Gain(float(gains.sum()), float(standard_error))

    def _compute_losses(self, settings: Settings) -> np.ndarray:
        if (key := repr(settings)) not in self._losses:
            self._losses[key] = np.concatenate([self.compute_losses(holdout, settings) for holdout in self.holdouts])
        return self._losses[key]


def _list_splits(sample: Sample) -> list[tuple[Sample, np.ndarray]]:
    """Return samples, each with the mask of its training rows."""
    thresholds = SELECTION.current
    sample = replace(sample, blocks=np.unique(sample.blocks, return_inverse=True)[1])
    if not sample.is_ordered:
        return [
            (sample, sample.blocks % thresholds.holdout_count != index) for index in range(thresholds.holdout_count)
        ]
    parts = [
        sample.select_rows(sample.blocks <= last) for last in np.unique(sample.blocks)[-thresholds.time_holdout_count :]
    ]
    return [(part, part.blocks < part.blocks.max()) for part in parts]
