"""Thresholds of `checkLeakage`."""

from dataclasses import dataclass

from sparkenc._config.injection import Injectable


@dataclass(frozen=True)
class AuditThresholds:
    # One task sorts a bucket, and labels move only inside it.
    rows_per_permutation_bucket: int = 100_000
    # The most frequent classes are tested, each against the rest.
    max_classes: int = 100
    # A numeric label is tested as "above this quantile or not".
    label_quantiles: tuple[float, ...] = (0.1, 0.5, 0.9)
    # The prior probability that the test's tree splits a node. A split costs -log of it, 3.9 nats, which exceeds
    # the 2.9 nats per category that a 10-fold mean gains from its fold-to-fold variation.
    split_probability: float = 0.02
    # A sparser vector element has too few rows to give significant evidence, and a vector can have millions of them.
    min_nonzero_rows_per_element: int = 10


AUDIT_THRESHOLDS = Injectable(AuditThresholds())
