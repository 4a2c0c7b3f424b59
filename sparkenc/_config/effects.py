"""Thresholds of the solver for random effects."""

from dataclasses import dataclass

from sparkenc._config.injection import Injectable

DEFAULT_MAX_ITERATIONS = 1000


@dataclass(frozen=True)
class EffectThresholds:
    # Estimated penalties, in rows of mean weight
    initial_penalty_rows: float = 1.0
    min_penalty_rows: float = 1e-6
    max_penalty_rows: float = 1e6
    max_penalty_growth_factor: float = 10.0
    """Per scoring step."""
    initial_scoring_steps: int = 6
    relaxation_decay_factor: float = 0.5
    relaxation_growth_factor: float = 1.25
    max_estimation_iterations: int = 50
    """Later iterations keep the penalties. Those of nearly collinear features would drift and delay convergence."""

    # The default of `tol`
    cooccurrence_tolerance: float = 1e-8
    fixed_penalty_pass_tolerance: float = 1e-4
    estimated_penalty_pass_tolerance: float = 1e-2
    """Further passes refine the penalties, and do not improve the predictions."""

    # Counting co-occurrences takes a row per pair of features, and a pass a row per feature. Either limit suffices.
    max_cooccurrence_features: int = 32
    max_cooccurrence_exploded_rows: int = 30_000_000

    max_joins_per_pass: int = 16
    """With more features a pass joins once and regroups the rows, because planning the joins would take longer."""

    progress_interval_seconds: float = 2.0


EFFECTS = Injectable(EffectThresholds())
