"""Fitting effects on Spark rows: on the driver from co-occurrence weights if those fit, and otherwise by passes."""

import logging
from dataclasses import replace

import numpy as np
from pyspark.sql import DataFrame

from sparkenc._config.effects import EFFECTS
from sparkenc._engine.identity import folds
from sparkenc._engine.identity.row_key_spec import RowKeySpec
from sparkenc._engine.schema.spec import EffectSpec, SupervisedSpec
from sparkenc._engine.spark.checkpoints import try_checkpoint
from sparkenc._engine.spark.plans import is_columnar_scan
from sparkenc._engine.statistics.effects.categories import EffectCategories
from sparkenc._engine.statistics.effects.cooccurrence import CooccurrenceVectors, can_collect_cooccurrences
from sparkenc._engine.statistics.effects.passes import DistributedVectors, PassVectors
from sparkenc._engine.statistics.effects.penalties import LabelSums
from sparkenc._engine.statistics.effects.rows import select_effect_rows, sum_labels
from sparkenc._engine.statistics.effects.solver import Solution, solve_effects
from sparkenc._engine.statistics.effects.storage import reserve_effects, store_effects
from sparkenc._engine.statistics.effects.vectors import CategoryVectors
from sparkenc._engine.statistics.state import FittedStatistics
from sparkenc.exceptions import InvalidDataError

log = logging.getLogger("sparkenc")

_ROUNDING_TOLERANCE = 1e-9  # Relative, between two orders of summation.


def add_effects(df: DataFrame, statistics: FittedStatistics, effects: EffectSpec) -> FittedStatistics:
    """Return `statistics`, the finalized statistics of `df`, with the effects for all rows and for each fold."""
    spec = statistics.spec
    assert isinstance(spec, SupervisedSpec)
    log.info("Fitting effects")
    row_key = statistics.identity.row_key if statistics.identity else RowKeySpec()
    folded = folds.prepare_keyed_rows(df, spec, row_key)
    if spec.target.method == "kfold":
        folded = folds.select_folded_rows(folded, spec.target, row_key)
    statistics = reserve_effects(statistics, spec.with_target(replace(spec.target, effects=effects)))
    categories = EffectCategories(statistics, effects.feature_indices, list(range(statistics.layout.slot_count)))
    rows = select_effect_rows(folded, categories)
    if not is_columnar_scan(rows):  # Reading a few columns of files again costs no more than reading a checkpoint.
        rows = try_checkpoint(rows)
    labels = sum_labels(rows, categories)
    _require_same_rows(categories, labels)
    vectors, solution = _solve_on_rows(rows, categories, labels, effects)
    all_rows = slice(None, None, len(categories.slots))  # The system of slot 0 for each response.
    effects = replace(
        effects,
        penalties=solution.penalties[:, all_rows].tolist(),
        intercepts=(solution.intercepts[all_rows] + spec.target.labels[0].offset).tolist(),
        iteration_count=solution.iteration_count,
        has_converged=solution.has_converged,
    )
    return replace(store_effects(categories, vectors), spec=spec.with_target(replace(spec.target, effects=effects)))


def refit_fold_effects(folded: DataFrame, statistics: FittedStatistics, effects: EffectSpec) -> FittedStatistics:
    """Return `statistics`, whose sums outside each fold are those of `folded` alone, with the effects of those."""
    categories = EffectCategories(statistics, effects.feature_indices, list(range(1, statistics.layout.slot_count)))
    rows = select_effect_rows(folded, categories)
    return store_effects(categories, _solve_on_rows(rows, categories, sum_labels(rows, categories), effects)[0])


def _solve_on_rows(
    rows: DataFrame, categories: EffectCategories, labels: LabelSums, effects: EffectSpec
) -> tuple[CategoryVectors, Solution]:
    thresholds = EFFECTS.current
    fixed_penalties = [*effects.fixed_penalties] or [None] * len(effects.feature_indices)
    vectors: CategoryVectors
    if can_collect_cooccurrences(rows, categories, categories.statistics.row_count):
        vectors, default_tolerance = CooccurrenceVectors(rows, categories), thresholds.cooccurrence_tolerance
    else:
        vectors = (DistributedVectors if categories.is_distributed else PassVectors)(rows, categories)
        default_tolerance = (
            thresholds.estimated_penalty_pass_tolerance
            if None in fixed_penalties
            else thresholds.fixed_penalty_pass_tolerance
        )
    tolerance = effects.tolerance or default_tolerance
    solution = solve_effects(vectors, labels, fixed_penalties, tolerance, effects.max_iterations)
    if solution.has_converged:
        log.info("The effects converged to tol=%g in %d iterations", tolerance, solution.iteration_count)
    else:
        log.warning(
            "The effects did not converge in maxIter=%d iterations: the relative residual is %.1e, above tol=%g. "
            "Raise maxIter, tol or penalty.",
            *(effects.max_iterations, solution.residual, tolerance),
        )
    return vectors, solution


def _require_same_rows(categories: EffectCategories, labels: LabelSums) -> None:
    """The solver combines the tables' sums with a second read of the rows, which must have the same folds."""
    totals = categories.statistics.total_table.totals
    scales = {"weight": labels.weight, "total": np.sqrt(labels.weight) * np.sqrt(labels.squares)}
    for name, scale in scales.items():
        differences = totals[categories.list_statistic_indices(name)] - getattr(labels, name)
        if (np.abs(differences) > _ROUNDING_TOLERANCE * scale).any():
            raise InvalidDataError(
                "Fitting effects reads the DataFrame twice, and the second read gave other rows, labels or row keys. "
                "Write the DataFrame out and fit on what is read back, or call localCheckpoint on it."
            )
