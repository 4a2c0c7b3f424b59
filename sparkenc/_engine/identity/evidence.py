"""Significance tests on signatures. The null hypothesis is that the DataFrame is independent of the training rows.

Under it, a hash that both sets together hold m times falls in the DataFrame Binomial(m, q) times, where q is the
DataFrame's share of all rows. Each test bounds the surprisal, the negative logarithm of its p-value, from below.
"""

import math

import numpy as np

from sparkenc._config.detection import DETECTION
from sparkenc._engine.identity.row_key_spec import RowKeySpec
from sparkenc._engine.identity.signatures import INPUT_BITS, KEY_BITS, LABEL_BITS, ROW_BITS, Signature

_TAIL_TERM_COUNT = 32  # Further terms of a binomial tail would only add evidence.
_log_gamma = np.vectorize(math.lgamma, otypes=[float])


def is_subset(part: Signature, whole: Signature) -> bool:
    """Return whether no hash is more frequent in `part` than in `whole`."""
    return bool((part.counts <= whole.get_counts(part.hashes)).all())


def has_equal_counts(part: Signature, whole: Signature) -> bool:
    """Return whether `part` has every row of `whole` for each of its own hashes."""
    return bool(part.row_count and (part.counts == whole.get_counts(part.hashes)).all())


def is_significant_equality(part: Signature, whole: Signature) -> bool:
    """Return whether the counts are equal beyond chance, given which hashes `part` holds."""
    if not has_equal_counts(part, whole):
        return False
    share = part.row_count / (part.row_count + whole.row_count)
    counts, frequencies = np.unique(part.counts, return_counts=True)
    log_presence = np.log1p(-((1 - share) ** (2 * counts)))
    return _is_significant(frequencies @ (log_presence - _compute_log_pmf(counts, 2 * counts, share)))


def is_significant_subset(part: Signature, whole: Signature, min_tied_count: int | None = None) -> bool:
    """Return whether no hash exceeds its count in `whole`, although many were expected to.

    With `min_tied_count`, the evidence is capped by the number of hashes that have equal counts of at least that.
    """
    if not part.row_count or not is_subset(part, whole):
        return False
    counts = part.get_counts(whole.hashes)
    surprisals = _compute_majority_surprisals(
        counts + whole.counts, part.row_count / (part.row_count + whole.row_count)
    )
    tied_counts = counts[counts == whole.counts]
    # A held-out DataFrame that is filtered to frequent categories exceeds no rare hash either. So the hashes that
    # `part` lacks count only as far as it ties with others, which a random subset does equally often.
    surprisal = surprisals[counts > 0].sum() + min(surprisals[counts == 0].sum(), len(tied_counts))
    if min_tied_count:
        surprisal = min(surprisal, (tied_counts >= min_tied_count).sum())
    return _is_significant(surprisal) or is_significant_equality(part, whole)


def is_significant_superset(observed: Signature, training: Signature) -> bool:
    """Return whether `observed` contains `training` beyond chance."""
    return is_significant_subset(training, _remove_repetition(observed, training))


def is_significant_multiple(observed: Signature, training: Signature) -> bool:
    """Return whether `observed` is a subset of `training` in which every row is repeated equally often."""
    reduced = _remove_repetition(observed, training)
    return reduced.row_count < observed.row_count and is_significant_subset(reduced, training)


def is_significant_coverage(observed: Signature, training: Signature) -> bool:
    """Return whether `training` has every sampled hash, beyond chance. Repeating rows does not affect this test."""
    counts = training.get_counts(observed.sample.hashes)
    single_count = (counts == _compute_common_factor(training)).sum()
    return bool(counts.all()) and _is_significant(min(len(counts) * estimate_unknown_share(training), single_count))


def estimate_unknown_share(training: Signature) -> float:
    """Return Good and Turing's estimate of the share of new rows whose hash `training` lacks."""
    counts = training.sample.counts // _compute_common_factor(training)
    return float((counts == 1).sum() / max(counts.sum(), 1))


def is_significant_overlap(observed: Signature, training: Signature, row_key: RowKeySpec) -> bool:
    """Return whether more sampled key hashes match than reused ids and chance duplicates explain."""
    observed, training = observed.project(ROW_BITS), training.project(ROW_BITS)
    training_counts = training.get_counts(observed.hashes)
    is_match = training_counts > 0
    if not is_match.any():
        return False
    surprisals = []
    if row_key.is_id:  # Ids that restart meet their old inputs as often as ids that are shuffled against the inputs.
        entries = Signature.from_hashes(training.hashes)
        input_shares = entries.project(INPUT_BITS).get_counts(observed.hashes & INPUT_BITS) / entries.row_count
        chances = np.minimum(entries.project(KEY_BITS).get_counts(observed.hashes & KEY_BITS) * input_shares, 1)
        surprisals.append(_bound_surprisal(is_match.sum(), (chances > 0).sum(), chances[chances > 0].mean()))
    elif row_key.has_copies:  # Unrelated rows that share this key are no more frequent, or it would show no copies.
        trial_count = is_match.sum() + observed.counts[~is_match].sum()
        surprisals.append(_bound_surprisal(is_match.sum(), trial_count, DETECTION.current.max_copy_disagreement_ratio))
    pair_count = (training.counts == 2).sum()
    if not row_key.has_copies and (pair_count or not row_key.is_id):
        # Two rows with equal hashes are either both training rows or one of each kind, in a known proportion.
        match_count = (training_counts == 1).sum()
        chance = 2 * observed.row_count / (2 * observed.row_count + training.row_count)
        surprisals.append(_bound_surprisal(match_count, match_count + pair_count, chance))
    return _is_significant(min(surprisals))


def is_significant_id_match(observed: Signature, training: Signature) -> bool:
    """Return whether every sampled row has the id and the label of a training row, beyond chance."""
    observed, training = (keys.project(KEY_BITS | LABEL_BITS) for keys in (observed, training))
    if not observed.row_count or not training.get_counts(observed.hashes).all():
        return False
    label_counts = Signature.from_hashes(training.hashes & LABEL_BITS).get_counts(observed.hashes & LABEL_BITS)
    return _is_significant(-np.log(label_counts / len(training.hashes)).sum())


def _is_significant(surprisal: float) -> bool:
    return bool(surprisal >= DETECTION.current.min_surprisal)


def _compute_common_factor(signature: Signature) -> int:
    """Return the number of times that every row is repeated. A single count says nothing about that."""
    return int(np.gcd.reduce(signature.counts)) if len(signature.counts) > 1 else 1


def _remove_repetition(observed: Signature, training: Signature) -> Signature:
    factor = _compute_common_factor(observed)
    factor //= math.gcd(factor, _compute_common_factor(training))
    return Signature(observed.hashes, observed.counts // factor, observed.threshold)


def _bound_surprisal(success_count: int, trial_count: int, chance: float) -> float:
    """Return Chernoff's bound for at least `success_count` successes."""
    if success_count <= trial_count * chance:
        return 0.0
    outcomes = [(success_count, chance), (trial_count - success_count, 1 - chance)]
    return sum(count * math.log(count / (trial_count * probability)) for count, probability in outcomes if count)


def _compute_majority_surprisals(totals: np.ndarray, share: float) -> np.ndarray:
    """Return, for each of `totals`, the surprisal of a binomial count of at most half of it."""
    distinct, indices = np.unique(totals, return_inverse=True)
    first = distinct // 2 + 1
    successes = first[:, None] + np.arange(_TAIL_TERM_COUNT)
    ratios = np.maximum(distinct[:, None] - successes, 0) / (successes + 1) * share / (1 - share)
    tails = np.exp(_compute_log_pmf(first, distinct, share)) * (1 + ratios.cumprod(axis=1).sum(axis=1))
    return -np.log1p(-tails)[indices]


def _compute_log_pmf(successes: np.ndarray, trials: np.ndarray, share: float) -> np.ndarray:
    combinations = _log_gamma(trials + 1) - _log_gamma(successes + 1) - _log_gamma(trials - successes + 1)
    return combinations + successes * math.log(share) + (trials - successes) * math.log1p(-share)
