"""Statistical and numerical thresholds of the statistics tables. They affect output values."""

from dataclasses import dataclass

from sparkenc._config.injection import Injectable


@dataclass(frozen=True)
class EstimationThresholds:
    # smoothing="auto"
    default_smoothing_rows: float = 5.0
    min_smoothing_rows: float = 1.0
    max_smoothing_rows: float = 1000.0
    min_degrees_of_freedom: int = 30

    # Quantiles
    max_exact_quantile_rows: int = 100_000
    quantile_bins_per_doubling: int = 128

    # numBins
    histogram_cells_per_doubling: tuple[int, ...] = (2**8, 2**19, 2**30, 2**41)
    """The resolution of each pass. The last nears that of the logarithm of a double."""
    max_cell_share_of_bin: float = 0.1
    """A cell with more of a bin's rows is divided. An edge misses its quantile by at most half a cell."""

    # Labels far from zero
    label_offset_step: int = 2**10
    """The offset is a multiple of this, so it is 0 for ordinary labels and no single label shows in it."""
    max_summed_distance: float = 2.0**40
    """Sums of labels this far from their center lose whole units in large categories."""
    max_squared_distance: float = 2.0**20


ESTIMATION = Injectable(EstimationThresholds())
