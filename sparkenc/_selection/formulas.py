"""The formulas of means, frequencies and effects in NumPy, for tuning. A test compares them with those in SQL.

Rows outside `is_training` are encoded as new rows. In an ordered sample they must follow the training rows.
"""

from dataclasses import dataclass

import numpy as np

from sparkenc._engine.schema.time_spec import TimeSpec, Variant
from sparkenc._engine.statistics.effects.in_memory import compute_effects
from sparkenc._selection.sample import Sample

_REFERENCE_FOLD_COUNT = 5


@dataclass(frozen=True)
class MeanSettings:
    """Training rows see earlier rows with `time`, earlier rows of a shuffle if `is_shuffled`, or else other folds."""

    smoothing: float
    is_shuffled: bool = False
    time: TimeSpec | None = None


def blend_mean(total: np.ndarray, weight: np.ndarray, prior: np.ndarray | float, smoothing: float) -> np.ndarray:
    """Return (S + a * p) / (n + a), or p where n + a is 0."""
    return prior + (total - prior * weight) / np.maximum(weight + smoothing, 1e-12)


def encode_means(
    sample: Sample, y: np.ndarray, is_training: np.ndarray, features: list[np.ndarray], settings: MeanSettings
) -> list[np.ndarray]:
    """Return the means of `y` for each of `features`, which have a category per row, and for each variant of time."""
    weights = sample.weights * is_training
    amounts = np.array([weights * y, weights])
    if settings.time or settings.is_shuffled:
        variants = _list_visible_ranges(sample.positions, is_training, settings.time)
        priors = [np.average(y, weights=weights * each.growth) for each in variants]
        return [
            blend_mean(total, weight, prior, settings.smoothing)
            for categories in features
            for variant, prior in zip(variants, priors, strict=True)
            for total, weight in [variant.sum_amounts(categories, amounts)]
        ]
    total, weight = _sum_other_folds(sample, is_training, np.zeros_like(sample.blocks), amounts)
    fold_priors = blend_mean(total, weight, 0.0, 0)
    sums = (_sum_other_folds(sample, is_training, categories, amounts) for categories in features)
    return [blend_mean(total, weight, fold_priors, settings.smoothing) for total, weight in sums]


def encode_frequencies(
    sample: Sample, is_training: np.ndarray, categories: np.ndarray, time: TimeSpec | None
) -> list[np.ndarray]:
    """Return the category's share of the training rows or, for each variant of `time`, of the earlier ones."""
    if not time:
        return [np.bincount(categories, is_training)[categories] / is_training.sum()]
    counts = is_training[np.newaxis].astype(float)
    return [
        each.sum_amounts(categories, counts)[0] / np.maximum(each.sum_amounts(0 * categories, counts)[0], 1e-12)
        for each in _list_visible_ranges(sample.positions, is_training, time)
    ]


def compute_jitter(residual_std: float, fold_count: int) -> float:
    """Return the amplitude of uniform noise, in standard errors, that regularizes as much as five folds do.

    With K folds, a row's mean differs from that of all rows by 1 / (K - 1) squared standard errors. The result is
    rounded, so that no single label shows in it.
    """
    missing_variance = 1 / (_REFERENCE_FOLD_COUNT - 1) - 1 / (max(fold_count, _REFERENCE_FOLD_COUNT) - 1)
    return float(f"{(3 * missing_variance) ** 0.5 * residual_std:.2g}")


def encode_peer_counts(is_training: np.ndarray, categories: np.ndarray) -> np.ndarray:
    """Return the number of the category's other training rows."""
    return np.bincount(categories, is_training)[categories] - is_training


def round_to_step(values: np.ndarray, step: float) -> np.ndarray:
    return np.floor(values / step + 0.5) * step


def encode_effects(
    sample: Sample, y: np.ndarray, is_training: np.ndarray, features: list[np.ndarray]
) -> list[np.ndarray]:
    """Return the joint effects on `y` of each of `features`, out of fold."""
    folds, systems = np.unique(np.where(is_training, sample.blocks, -1), return_inverse=True)
    weights = sample.weights * is_training * (sample.blocks != folds[:, np.newaxis])
    return [
        effects[systems, categories]
        for effects, categories in zip(compute_effects(features, y, weights), features, strict=True)
    ]


def _sum_other_folds(
    sample: Sample, is_training: np.ndarray, categories: np.ndarray, amounts: np.ndarray
) -> list[np.ndarray]:
    return [
        np.where(is_training, sample.sum_visible(categories, each), np.bincount(categories, each)[categories])
        for each in amounts
    ]


@dataclass(frozen=True)
class _VisibleRanges:
    """Each row sees the rows whose rank is in [start, end). A row's amount grows by its `growth` for decay."""

    ranks: np.ndarray
    starts: np.ndarray
    ends: np.ndarray
    growth: np.ndarray | float = 1.0
    shrinkage: np.ndarray | float = 1.0

    def sum_amounts(self, categories: np.ndarray, amounts: np.ndarray) -> np.ndarray:
        offsets = categories * (len(self.ranks) + 1)
        order = np.argsort(offsets + self.ranks)
        keys = (offsets + self.ranks)[order]
        cumulative = np.pad((amounts * self.growth)[:, order].cumsum(axis=1), [(0, 0), (1, 0)])
        start_sums, end_sums = (
            cumulative[:, np.searchsorted(keys, offsets + each)] for each in (self.starts, self.ends)
        )
        return (end_sums - start_sums) * self.shrinkage


def _list_visible_ranges(positions: np.ndarray, is_training: np.ndarray, time: TimeSpec | None) -> list[_VisibleRanges]:
    if time is None:
        distinct, ranks = np.unique(positions, return_inverse=True)
        return [_VisibleRanges(ranks, np.zeros_like(ranks), np.where(is_training, ranks, len(distinct)))]
    return [_find_time_ranges(positions, is_training, time, each) for each in time.variants if each.suffix is not None]


def _find_time_ranges(
    positions: np.ndarray, is_training: np.ndarray, time: TimeSpec, variant: Variant
) -> _VisibleRanges:
    distinct, ranks = np.unique(positions, return_inverse=True)
    final_position = positions[is_training].max()
    if time.period:
        period_indices = (positions - max(time.gap - time.step, 0)) // time.period
        bounds = np.minimum(period_indices, final_position // time.period + 1) * time.period
        ends, as_of = np.searchsorted(distinct, bounds), bounds - time.step
    else:
        ends = np.minimum(ranks, np.searchsorted(distinct, positions - time.gap, "right"))
        as_of = np.minimum(positions, final_position)
    if time.period and variant.period_count:
        return _VisibleRanges(ranks, np.searchsorted(distinct, bounds - variant.period_count * time.period), ends)
    half_life = variant.half_life or np.inf
    growth = 2 ** (np.minimum(positions - final_position, 0) / half_life)
    return _VisibleRanges(ranks, np.zeros_like(ranks), ends, growth, 2 ** ((final_position - as_of) / half_life))
