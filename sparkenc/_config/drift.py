"""Statistical thresholds of the drift table."""

from dataclasses import dataclass

from sparkenc._config.injection import Injectable


@dataclass(frozen=True)
class DriftThresholds:
    # A category with this share of the training rows is a bin of its own.
    min_own_bin_share: float = 0.02
    # The other categories are spread over this many bins by a hash.
    hashed_bin_count: int = 10
    # Added to both counts of a bin, so that an empty bin has a finite logarithm.
    pseudo_count_rows: float = 0.5
    max_listed_unseen_values: int = 5

    def get_min_own_bin_count(self, training_count: float) -> float:
        """A category with one training row is never a bin of its own, because it counts as unseen."""
        return max(self.min_own_bin_share * training_count, 2)


DRIFT = Injectable(DriftThresholds())
