"""Statistics for training rows under other folds than those of `fit`."""

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from sparkenc._engine.schema.spec import SupervisedSpec
from sparkenc._engine.spark import sql
from sparkenc._engine.spark.checkpoints import try_checkpoint
from sparkenc._engine.statistics.effects.fitting import refit_fold_effects
from sparkenc._engine.statistics.fitting import build_table_query, finalize_statistics
from sparkenc._engine.statistics.layout import CODE_INDEX, COUNT_INDEX
from sparkenc._engine.statistics.state import FittedStatistics
from sparkenc._engine.statistics.tables import create_table_frame
from sparkenc.exceptions import LeakageError

_ROUNDING_TOLERANCE = 1e-9  # Relative. What remains of a weight below this is the error of two summation orders.


def refold_statistics(
    statistics: FittedStatistics, folded: DataFrame, subtracts: bool
) -> tuple[DataFrame, FittedStatistics]:
    """Return the rows to encode, and `statistics` with the sums outside each fold taken from those `folded` rows.

    With `subtracts`, those rows are among the training rows, and every fold also sees the remaining training rows.
    Counts, codes and the sums for new rows stay the model's.
    """
    # The sums hold for exactly these rows, and `sample` or `limit` after a shuffle selects others in each read.
    folded = try_checkpoint(folded)
    spark, layout = folded.sparkSession, statistics.layout
    effects = statistics.spec.target.effects if isinstance(statistics.spec, SupervisedSpec) else None
    subtracts = subtracts and not effects  # The solver needs the rows behind every sum.
    stored = create_table_frame(spark, statistics.tables.values()).selectExpr("*", "true AS is_stored")
    query = build_table_query(
        folded.select(*sql.filter_internal(folded.columns)), statistics.spec, statistics.row_count
    )
    rows = stored.union(query.selectExpr("*", "false"))

    def format_sum(index: int, is_stored: bool) -> str:
        return f"sum(IF(is_stored = {is_stored}, n[{index}], 0D))"

    remainders = {}
    for response in layout.responses:
        stored_weight, weight = (format_sum(layout.get_index(response.weight), flag) for flag in (True, False))
        has_remainder = f"{subtracts} AND {weight} < {stored_weight} * (1 - {_ROUNDING_TOLERANCE}D)"
        for measure in (response.weight, response.total, response.row_count, response.squares, response.effect):
            total, part = (format_sum(layout.get_index(measure), flag) for flag in (True, False))
            remainders[measure] = f"IF({has_remainder}, {total} - {part}, 0D)"
    values = {index: format_sum(index, True) for index in (COUNT_INDEX, CODE_INDEX)}
    for measure, remainder in remainders.items():
        total_index, *fold_indices = layout.get_slot_indices(measure)
        values[total_index] = format_sum(total_index, True)
        values |= {index: f"{remainder} + {format_sum(index, False)}" for index in fold_indices}
    aggregates = [f"{sql.format_array(values[i] for i in range(layout.width))} AS n", "bool_or(is_stored) AS is_stored"]
    merged = rows.groupBy("c", "k", "v").agg(*map(F.expr, aggregates)).where("is_stored").drop("is_stored")
    refolded = statistics.with_tables(merged, statistics.tables)
    if not all(refolded.total_table.totals[layout.get_slot_indices(each.weight)].all() for each in layout.responses):
        raise LeakageError(
            "The DataFrame holds training rows that need new folds, and one fold holds them all. "
            "Transform more rows together, or keep their row key."
        )
    refolded = finalize_statistics(spark, refolded, statistics.code_assignment)
    return folded, refit_fold_effects(folded, refolded, effects) if effects else refolded
