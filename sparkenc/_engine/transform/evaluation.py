"""Evaluating formulas on rows, with the final values, lookups and windows on which they depend."""

from pyspark.sql import DataFrame

from sparkenc._config.performance import PERFORMANCE
from sparkenc._engine.spark import sql
from sparkenc._engine.spark.plans import MAX_CODEGEN_FIELDS
from sparkenc._engine.statistics.state import FittedStatistics
from sparkenc._engine.transform.batched_values import ValueBatches, batch_formulas
from sparkenc._engine.transform.binding import LookupBinding
from sparkenc._engine.transform.context import ExpressionContext, format_slot_columns
from sparkenc._engine.transform.expanding import attach_history, get_window_target
from sparkenc._engine.transform.final_values import FinalValues, can_precompute, compute_final_values
from sparkenc._engine.transform.formula import Formula
from sparkenc._engine.transform.lookup import LookupCosts
from sparkenc._engine.transform.point_in_time import PointInTimeLookup
from sparkenc._engine.transform.stages import ComputedColumn, compute_in_stages
from sparkenc._engine.transform.time_scope import TimeScope

# By output column: a formula, and the features that it reads.
Formulas = dict[str, tuple[Formula, list[int]]]


def evaluate_formulas(
    df: DataFrame, context: ExpressionContext, formulas: Formulas, scope: TimeScope | None = None
) -> DataFrame:
    """Add a column per formula."""
    statistics, thresholds = context.statistics, PERFORMANCE.current
    final_values, batches = _precompute_values(df, context, formulas)
    columns = [*batches.columns, *(column for each in final_values.values() for column in each.columns)]
    precomputed_names = {column.name for column in columns}
    formulas = {name: entry for name, entry in formulas.items() if name not in precomputed_names}
    binding = LookupBinding(statistics, (formula for formula, _ in formulas.values()))
    # Before the other lookups, because windows copy the rows or read them a second time.
    df, history = _prepare_history(df, context, scope, binding.history_indices)
    if context.target and context.method == "kfold":
        df = df.selectExpr("*", *format_slot_columns(context.target, context.column_names))
    if batches.arrays:
        df = df.selectExpr("*", *sql.format_aliases(batches.arrays))
    for name, (formula, indices) in formulas.items():
        expression = binding.bind_formula(formula)
        columns.append(ComputedColumn(name, expression, indices, len(expression)))
    costs = LookupCosts(_get_row_count(statistics), len(context.column_names) + len(statistics.tables))
    looked_up_indices = {index for _, indices in formulas.values() for index in indices}

    def attach_features(rows: DataFrame, indices: set[int]) -> DataFrame:
        for index in sorted(indices & final_values.keys()):
            rows = final_values[index].join_table(rows)
        return binding.attach_entries(history.attach_features(rows, indices) if history else rows, costs, indices)

    def get_lookup_characters(feature_index: int) -> int:
        lookup = thresholds.history_lookup_sql_characters if history else thresholds.lookup_sql_characters
        join = final_values[feature_index].character_count if feature_index in final_values else 0
        return join + (lookup if feature_index in looked_up_indices else 0)

    window_count = 0 if history else sum(map(len, binding.history_indices.values()))
    user_column_count = _count_user_columns(context)
    return compute_in_stages(df, columns, user_column_count, window_count, get_lookup_characters, attach_features)


def _precompute_values(
    df: DataFrame, context: ExpressionContext, formulas: Formulas
) -> tuple[dict[int, FinalValues], ValueBatches]:
    """Return the final values to join, by feature, or else those to look up in batches."""
    statistics, no_batches = context.statistics, ValueBatches({}, [])
    precomputable = _list_precomputable(statistics, formulas)
    # A joined row has a key or an output per feature, and the values of one table. Each join copies a wider row.
    field_count = _count_user_columns(context) + len(precomputable) + PERFORMANCE.current.max_final_value_columns
    if field_count <= MAX_CODEGEN_FIELDS:
        spark = df.sparkSession
        return {i: compute_final_values(spark, statistics, i, each) for i, each in precomputable.items()}, no_batches
    # Planning the transform of new rows must run no job.
    return {}, batch_formulas(df, statistics, precomputable) if context.target else no_batches


def _prepare_history(
    df: DataFrame, context: ExpressionContext, scope: TimeScope | None, indices: dict[int, list[int]]
) -> tuple[DataFrame, PointInTimeLookup | None]:
    """Return the rows with their sums over earlier rows, or with what the returned lookup needs to add them."""
    statistics = context.statistics
    if not indices:
        return df, None
    if scope and (target := get_window_target(statistics, scope, indices.keys())):
        return attach_history(df, statistics, target, indices), None
    if statistics.history and scope:
        lookup = PointInTimeLookup(statistics, statistics.history, scope, indices)
        return lookup.prepare_rows(df), lookup
    return attach_history(df, statistics, context.target, indices) if context.target else df, None


def _list_precomputable(statistics: FittedStatistics, formulas: Formulas) -> dict[int, dict[str, Formula]]:
    """Return the formulas of the features that get final values. Few rows do not repay their jobs."""
    if _get_row_count(statistics) < PERFORMANCE.current.min_rows_for_final_values:
        return {}
    by_feature: dict[int, dict[str, Formula]] = {}
    for name, (formula, indices) in formulas.items():
        if len(indices) == 1:
            by_feature.setdefault(indices[0], {})[name] = formula
    return {i: named for i, named in by_feature.items() if can_precompute(statistics, i, list(named.values()))}


def _get_row_count(statistics: FittedStatistics) -> int:
    return statistics.row_count if statistics.tables else 0


def _count_user_columns(context: ExpressionContext) -> int:
    return len(context.column_names) - len(sql.filter_internal(context.column_names))
