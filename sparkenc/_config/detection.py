"""Thresholds of row key selection and training-row detection."""

import math
from dataclasses import dataclass

from sparkenc._config.injection import Injectable


@dataclass(frozen=True)
class DetectionConfig:
    """Statistical thresholds first, then sizes."""

    # Per test. A DataFrame faces fewer than ten tests, so at most 1 held-out DataFrame in 1,000 is misjudged.
    false_alarm_probability: float = 1e-4
    # This many rows reach `min_surprisal` if 1.8% of new rows have inputs and a label that training lacked, as at
    # eight rows per category. On such data a smaller DataFrame is too small to tell, and counts as training rows.
    min_rows_to_decide: int = 500
    # Rows with equal keys share a fold and do not see each other's labels. This is the share that may lose them.
    max_duplicate_share: float = 0.02
    # Copies disagree on the label at most this often, relative to unrelated rows. Zero would let one relabelled
    # row hide all copies, and a customer whose rows merely tend to agree stays far above it.
    max_copy_disagreement_ratio: float = 0.1
    # Unrelated rows show no disagreement with probability exp(-5) < 1% when this many are expected.
    min_expected_disagreements: float = 5.0
    # Per signature: 1 MB each. A subset of 1% of the training rows still has `min_rows_to_decide` in the sample.
    signature_row_count: int = 65_536
    # A change to 4% of the keys escapes this many with `false_alarm_probability`.
    asserted_row_count: int = 256
    # The first rows, from which the row key is chosen. A duplicate share of 2% is 400 rows of them.
    head_row_count: int = 20_000
    # While the rows are uncounted, the first key is chosen as if there were this many.
    assumed_row_count: int = 10_000_000
    # Even binary columns tell 2^64 rows apart with this many.
    max_candidate_columns: int = 64
    # A signature's rows carry every sum through the aggregation. Beyond this many, a job of their own is cheaper.
    max_shared_pass_sums: int = 64

    @property
    def min_surprisal(self) -> float:
        """The negative logarithm of `false_alarm_probability`."""
        return -math.log(self.false_alarm_probability)


DETECTION = Injectable(DetectionConfig())
