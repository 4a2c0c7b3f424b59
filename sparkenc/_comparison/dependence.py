"""A test of whether a decision tree on one feature predicts a randomly permuted label.

The feature's ranks are halved recursively. Under a random permutation, the number of a node's positive rows that fall
in its left child is hypergeometric; under the alternative it is uniform. The likelihood ratio, averaged over all
prunings of the tree, is an e-value: its expectation is 1 for any feature that is independent of the permutation. By
Markov's inequality it exceeds 1 / p with probability at most p, at any sample size and class balance.

A K-fold mean is not independent of the permutation: a fold with high labels gets a low mean. That is worth about
(K - 1) / π nats per category whatever the row count, which `split_probability` outweighs for up to 10 folds.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from sparkenc._config.audit import AUDIT_THRESHOLDS


@dataclass(frozen=True)
class Dependence:
    """`information` is the evidence as a share of the label's entropy, and `correlation` is absolute, on ranks."""

    log_e_value: float
    information: float
    correlation: float


def binarize_label(labels: pd.Series) -> np.ndarray:
    """Return a boolean column per target: each class against the rest and, for numbers, thresholds at quantiles."""
    thresholds = AUDIT_THRESHOLDS.current
    codes, classes = pd.factorize(labels, sort=True)
    if len(classes) <= 2:
        return (codes == 1)[:, None]
    is_numeric, targets = pd.api.types.is_numeric_dtype(labels), []
    if is_numeric:
        cut_codes = np.minimum(np.quantile(codes, thresholds.label_quantiles).astype(int), len(classes) - 2)
        targets += [codes > code for code in np.unique(cut_codes)]
    if not is_numeric or len(classes) <= thresholds.max_classes:
        frequent_codes = np.argsort(-np.bincount(codes), kind="stable")[: thresholds.max_classes]
        targets += [codes == code for code in frequent_codes]
    return np.column_stack(targets)


class DependenceTest:
    """Tests features against the boolean `targets` of `binarize_label`."""

    def __init__(self, targets: np.ndarray) -> None:
        self._row_count = len(targets)
        # Column 0 counts rows, and each further column the positive rows of one target.
        self._row_counts = np.column_stack([np.ones(self._row_count, bool), targets])
        self._total_counts = self._row_counts.sum(axis=0)
        self._log_factorials = np.append(0, np.log(np.arange(1, self._row_count + 1)).cumsum())

    def measure_feature(self, values: np.ndarray, row_indices: np.ndarray | slice = slice(None)) -> Dependence:
        """Test the feature that has `values` at `row_indices` and 0 in all other rows. NaN is the largest value."""
        counts = self._count_by_value(values, row_indices)
        mid_ranks = (counts[:, 0].cumsum() - counts[:, 0] / 2) / self._row_count
        log_e_values = self._compute_log_e_values(counts.copy(), mid_ranks)
        best_target = int(log_e_values.argmax())
        positive_count = self._total_counts[1 + best_target]
        entropy = self._log_binomial(self._row_count, positive_count)
        covariance = (mid_ranks - 0.5) @ counts[:, 1 + best_target]
        variance_product = (
            (mid_ranks - 0.5) ** 2 @ counts[:, 0] * positive_count * (1 - positive_count / self._row_count)
        )
        return Dependence(
            # The mean of e-values is an e-value.
            log_e_value=float(np.logaddexp.reduce(log_e_values) - np.log(len(log_e_values))),
            information=float(max(log_e_values[best_target], 0) / entropy) if entropy else 0.0,
            correlation=float(abs(covariance) / np.sqrt(variance_product)) if variance_product else 0.0,
        )

    def _count_by_value(self, values: np.ndarray, row_indices: np.ndarray | slice) -> np.ndarray:
        """Return the counts of each distinct value, in ascending order of the values."""
        counts = self._row_counts[row_indices]
        if len(counts) < self._row_count:
            values, counts = np.append(values, 0), np.vstack([counts, self._total_counts - counts.sum(axis=0)])
        order = np.argsort(values)
        _, first_indices = np.unique(values[order], return_index=True)
        return np.add.reduceat(counts[order], first_indices, dtype=np.int64)

    def _compute_log_e_values(self, counts: np.ndarray, mid_ranks: np.ndarray) -> np.ndarray:
        """Merge sibling nodes from the leaves, one per distinct value, up to the root. Return a value per target."""
        split_probability = AUDIT_THRESHOLDS.current.split_probability
        node_ids = (mid_ranks * 2 ** self._row_count.bit_length()).astype(np.int64)
        log_e_values = np.zeros((len(counts), counts.shape[1] - 1))
        while len(node_ids) > 1:
            node_ids = node_ids // 2
            left = np.flatnonzero(node_ids[:-1] == node_ids[1:])
            if not len(left):
                continue
            right = left + 1
            split = self._compute_split_evidence(counts[left], counts[right]) + log_e_values[left] + log_e_values[right]
            log_e_values[left] = np.logaddexp(np.log1p(-split_probability), np.log(split_probability) + split)
            counts[left] += counts[right]
            node_ids, counts, log_e_values = (np.delete(array, right, 0) for array in (node_ids, counts, log_e_values))
        return log_e_values[0]

    def _compute_split_evidence(self, left: np.ndarray, right: np.ndarray) -> np.ndarray:
        """Return the log likelihood ratio of a uniform against a hypergeometric count of positive rows on the left."""
        row_count, positive_counts = left[:, :1] + right[:, :1], left[:, 1:] + right[:, 1:]
        log_hypergeometric = (
            self._log_binomial(left[:, :1], left[:, 1:])
            + self._log_binomial(right[:, :1], right[:, 1:])
            - self._log_binomial(row_count, positive_counts)
        )
        minority_counts = np.minimum(positive_counts, row_count - positive_counts)
        outcome_counts = np.minimum(minority_counts, np.minimum(left[:, :1], right[:, :1])) + 1
        return -np.log(outcome_counts) - log_hypergeometric

    def _log_binomial(self, total: np.ndarray | int, chosen: np.ndarray) -> np.ndarray:
        return self._log_factorials[total] - self._log_factorials[chosen] - self._log_factorials[total - chosen]
