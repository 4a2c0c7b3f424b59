"""Statistical thresholds and budgets of `CategoricalEncoder`'s rules and tuning."""

from dataclasses import dataclass

from sparkenc._config.injection import Injectable


@dataclass(frozen=True)
class SelectionThresholds:
    # Rules
    min_id_distinct_share: float = 0.9
    """A column whose distinct values are this share of the rows is skipped."""
    cardinality_sketch_buckets: int = 4096
    max_cardinality_underestimate: float = 0.2
    min_rows_per_label_code: float = 3
    """With fewer rows per category, a label code only lets a tree memorize rows."""
    max_period_overlap_share: float = 0.05
    """A column identifies periods if at most this share of its values start before an earlier one ends."""

    # The tuning sample
    sample_rows: int = 131_072
    max_sample_cells: int = 8_000_000
    time_block_count: int = 5
    numeric_bin_count: int = 8

    # Validation
    holdout_count: int = 4
    time_holdout_count: int = 2
    time_clusters_per_block: int = 10
    min_validation_rows: int = 100
    sufficient_validation_rows: int = 25_000
    min_validated_standard_errors: float = 2.0
    min_effect_gain_share: float = 0.005
    """Effects cost further jobs and rule out `update`, so they must reduce the error by this share."""

    # Coarser outputs for trees
    tree_count: int = 50
    tree_learning_rate: float = 0.2
    mean_step_stds: float = 0.5
    total_step_stds: float = 0.25
    """Rounding to so many standard deviations loses 0.5% of the sum's variance, and 2% of a running mean's."""
    max_tree_label_codes: int = 255
    """Up to so many label codes, the histograms of boosted trees have a bin for each."""

    # The search
    min_gain_standard_errors: float = 2.5
    min_independent_norm: float = 0.01
    """A unit-length candidate with a shorter component outside the selected ones is collinear with them."""
    max_crossed_columns: int = 20
    max_cross_arity: int = 3
    max_candidates: int = 200
    max_searched_responses: int = 3
    light_smoothing_rows: tuple[float, ...] = (5.0, 2.0, 1.0)
    heavy_smoothing_rows: tuple[float, ...] = (20.0, 50.0)
    max_effect_inputs: int = 12
    recent_span_shares: tuple[float, ...] = (1 / 4, 1 / 16)
    """The half-lives and windows to try, as shares of the time that the training rows span."""
    periods_per_window: int = 4

    # Up to `max_thorough_rows`, more folds and crosses cost seconds, and trees gain from both.
    max_thorough_rows: int = 500_000
    thorough_fold_count: int = 10
    thorough_cross_count: int = 48
    large_data_cross_count: int = 8

    # Distributed tables cost several times as much, so crosses get the driver rows that the inputs leave.
    max_driver_row_share: float = 0.9
    min_cross_driver_row_share: float = 0.25


SELECTION = Injectable(SelectionThresholds())
