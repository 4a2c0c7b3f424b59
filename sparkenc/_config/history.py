"""How a model without a `period` divides time. These thresholds affect which rows a held-out row sees."""

from dataclasses import dataclass

from sparkenc._config.injection import Injectable


@dataclass(frozen=True)
class HistoryThresholds:
    max_distinct_times: int = 400
    """Up to this many, such as the days of a year, each distinct time is a period."""
    min_range_count: int = 16
    max_rows_per_range: int = 4_000_000
    """One task computes the windows of a range."""
    sampled_times: int = 4096
    half_lives_per_epoch: int = 256
    """Decayed sums are relative to a time within this distance. An amount one epoch older is negligible."""


HISTORY = Injectable(HistoryThresholds())
