"""Adding a batch of rows to fitted statistics."""

import logging
from dataclasses import dataclass, replace

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from sparkenc._engine.identity.census import CensusPlan
from sparkenc._engine.identity.fingerprint import compute_row_checksum
from sparkenc._engine.identity.signatures import compute_threshold
from sparkenc._engine.schema.columns import ColumnResolver
from sparkenc._engine.schema.labels import require_training_classes
from sparkenc._engine.schema.spec import SupervisedSpec
from sparkenc._engine.schema.target_profile import apply_profile, measure_profile
from sparkenc._engine.spark import sql
from sparkenc._engine.statistics import batches
from sparkenc._engine.statistics.codes import CodeAssignment, extend_codes
from sparkenc._engine.statistics.fitting import aggregate_rows, aggregate_training_rows, finalize_statistics
from sparkenc._engine.statistics.history_fitting import add_batch, divide_batch, select_periods
from sparkenc._engine.statistics.layout import COUNT_INDEX
from sparkenc._engine.statistics.state import FittedStatistics
from sparkenc._engine.statistics.tables import create_table_frame
from sparkenc._engine.statistics.timeline import Timeline
from sparkenc.exceptions import InvalidParameterError, InvalidTypeError

log = logging.getLogger("sparkenc")


@dataclass(frozen=True)
class CodedFeatures:
    """The features whose codes must stay. In those that are `growing`, a new category gets the next code."""

    indices: list[int]
    growing_indices: list[int]


def update_statistics(
    previous: FittedStatistics, df: DataFrame, coded: CodedFeatures, replaces: bool
) -> FittedStatistics:
    """Return the statistics of the previous rows and `df` together. The new rows get folds by the previous rule."""
    if replaces and not previous.history:
        raise InvalidParameterError(
            "replace=True needs a model that keeps periods. Fit it again with orderCol set, or leave replace out."
        )
    _check_batch(previous, df)
    if not previous.tables or df.isEmpty():
        return previous
    if previous.history:
        merged = _update_history(previous, previous.history.timeline, df, replaces)
    else:
        merged = _update_tables(previous, df)
    if merged is None:
        log.warning("The model already holds this batch, so it is not counted again.")
        return previous
    spark = df.sparkSession
    tables = {index: merged.tables[index] for index in coded.indices}
    merged = replace(finalize_statistics(spark, merged, CodeAssignment()), code_assignment=previous.code_assignment)
    if not tables:
        return merged
    previous_tables = {index: previous.tables[index] for index in tables}
    query = extend_codes(
        create_table_frame(spark, tables.values()), previous_tables, merged.spec, coded.growing_indices
    )
    return merged.with_tables(query, tables)


def _check_batch(previous: FittedStatistics, df: DataFrame) -> None:
    if not isinstance(previous.spec, SupervisedSpec):
        return
    target, columns = previous.spec.target, ColumnResolver(df)
    if target.effects:
        raise InvalidTypeError("A model with effects cannot be updated: they are not additive. Fit again on all rows.")
    key_columns = previous.identity.row_key.columns if previous.identity else []
    for name in filter(None, [*target.label_names, *target.split_columns, target.weight_column, *key_columns]):
        columns.resolve_column(name, "The training data's label, weight or row key")
    for label in target.labels:
        if label.output_classes:
            require_training_classes(df, label)


def _update_history(
    previous: FittedStatistics, timeline: Timeline, df: DataFrame, replaces: bool
) -> FittedStatistics | None:
    """Return None if the model holds every row."""
    spec, time = previous.spec, timeline.time
    batch = divide_batch(df, spec, timeline, batches.format_row_key_hash(df, previous))
    if not replaces:
        is_held = [batches.is_period_held(timeline, period) for period in batch.periods]
        undecided = [period for period, held in zip(batch.periods, is_held, strict=True) if held is None]
        if undecided and batches.are_rows_held(select_periods(batch, spec, time, undecided).df, previous):
            is_held = [held is not False for held in is_held]
        if all(is_held):
            return None
        if any(is_held):
            log.warning(
                "The model already holds %d periods of this batch, which are not counted again.",
                sum(filter(None, is_held)),
            )
        batch = select_periods(
            batch, spec, time, [each for each, held in zip(batch.periods, is_held, strict=True) if not held]
        )
    statistics = _aggregate_batch(previous, batch.df) if isinstance(spec, SupervisedSpec) else previous
    return add_batch(statistics, timeline, batch, replaces)


def _update_tables(previous: FittedStatistics, df: DataFrame) -> FittedStatistics | None:
    """Return None if the model holds every row."""
    if batches.are_rows_held(df, previous):
        return None
    batch, decay = _aggregate_batch(previous, df), 1.0
    if any(each in previous.batch_checksums for each in batch.batch_checksums):
        return None
    if isinstance(batch.spec, SupervisedSpec) and isinstance(previous.spec, SupervisedSpec):
        before, after = previous.spec.target, batch.spec.target
        decay = 0.5 ** ((after.order_span[1] - before.order_span[1]) / after.half_life) if after.half_life else 1.0
    spark, layout = df.sparkSession, previous.layout
    rows = create_table_frame(spark, previous.tables.values()).selectExpr("*", f"{sql.format_double(decay)} AS decay")
    rows = rows.union(create_table_frame(spark, batch.tables.values()).selectExpr("*", "1D"))
    sums = layout.format_array(f"sum(n[{COUNT_INDEX}])", [f"sum(n[{index}] * decay)" for index in layout.sum_indices])
    merged = batch.with_tables(rows.groupBy("c", "k", "v").agg(F.expr(f"{sums} AS n")), batch.tables)
    return replace(merged, batch_checksums=previous.batch_checksums + batch.batch_checksums)


def _aggregate_batch(previous: FittedStatistics, df: DataFrame) -> FittedStatistics:
    """Return the batch's tables, unless there is a history, with the profile and the identity of all rows."""
    spec, identity = previous.spec, previous.identity
    if not isinstance(spec, SupervisedSpec):
        return aggregate_rows(df, previous, 0)
    profile = measure_profile(df, spec)
    spec, row_count = spec.with_target(apply_profile(df, spec.target, profile, False)), profile["rows"]
    if not identity:
        return aggregate_rows(df, replace(previous, spec=spec), row_count)
    threshold = min(identity.fingerprint.keys.threshold, compute_threshold(previous.row_count + row_count))
    census, batch = aggregate_training_rows(previous, df, CensusPlan(spec, identity.row_key, threshold), row_count)
    fingerprint = census.fingerprint
    if identity.fingerprint.sums_row_hashes:
        fingerprint = replace(fingerprint, checksums=[compute_row_checksum(df, spec)])
    return replace(batch, identity=identity.merge_batch(fingerprint))
