"""Computing the statistics of training rows."""

import logging
from dataclasses import replace
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyspark.sql import DataFrame, SparkSession

from sparkenc._config.detection import DETECTION
from sparkenc._config.limits import MAX_ARRAY_CARDINALITY, MAX_SUMS_PER_CATEGORY
from sparkenc._engine.identity import folds
from sparkenc._engine.identity.census import Census, CensusPlan
from sparkenc._engine.identity.row_key import fit_identity
from sparkenc._engine.identity.row_key_spec import RowKeySpec
from sparkenc._engine.schema.labels import build_unlabelled_error
from sparkenc._engine.schema.rows import INPUTS_HASH, prepare_rows
from sparkenc._engine.schema.spec import FitSpec, SupervisedSpec
from sparkenc._engine.schema.target_profile import apply_profile, measure_profile
from sparkenc._engine.spark import sql
from sparkenc._engine.spark.shuffles import share_shuffle
from sparkenc._engine.statistics.aggregation import aggregate_sums
from sparkenc._engine.statistics.batches import OTHER_COLUMNS_HASH, format_other_columns_hash, format_row_key_hash
from sparkenc._engine.statistics.codes import CodeAssignment, assign_codes
from sparkenc._engine.statistics.driver_codes import assign_driver_codes
from sparkenc._engine.statistics.history_fitting import add_batch, divide_batch
from sparkenc._engine.statistics.layout import StatisticsLayout
from sparkenc._engine.statistics.materialization import KeyCollisionError, materialize_with_counts
from sparkenc._engine.statistics.quantiles import aggregate_quantiles
from sparkenc._engine.statistics.smoothing import estimate_smoothing
from sparkenc._engine.statistics.state import FittedStatistics
from sparkenc._engine.statistics.tables import create_table_frame
from sparkenc._engine.statistics.timeline import Timeline
from sparkenc._engine.statistics.width import OutputWidthLimit
from sparkenc.exceptions import InvalidDataError

log = logging.getLogger("sparkenc")

# Categories are counted up to this multiple of a width limit, so that the error for a near miss has the exact width.
_COUNTED_WIDTH_FACTOR = 10


def build_empty_error() -> InvalidDataError:
    return InvalidDataError("fit was given an empty DataFrame. Fit on at least one row.")


def compute_statistics(
    df: DataFrame, spec: FitSpec, state_directory: str | None, width_limit: OutputWidthLimit | None = None
) -> FittedStatistics:
    """Aggregate the rows. `finalize_statistics` completes the result, once the caller has seen the cardinalities.

    A feature far beyond `width_limit` is refused before its categories are collected.
    """
    log.info("Counting categories")
    statistics = FittedStatistics(spec, state_directory=state_directory)
    try:
        if isinstance(spec, SupervisedSpec) and spec.target.protects_training_rows:
            run_pass = partial(aggregate_training_rows, statistics)
            fitted_spec, identity, statistics = fit_identity(df, spec, run_pass, _has_shared_pass(spec))
            statistics = replace(statistics, spec=fitted_spec, identity=identity)
        elif isinstance(spec, SupervisedSpec):
            profile = measure_profile(df, spec)
            statistics = replace(statistics, spec=spec.with_target(apply_profile(df, spec.target, profile, True)))
            statistics = aggregate_rows(df, statistics, profile["rows"], width_limit)
        else:
            statistics = aggregate_rows(df, statistics, 0, width_limit)
        if spec.time:
            timeline = Timeline(spec.time, [])
            batch = divide_batch(df, statistics.spec, timeline, format_row_key_hash(df, statistics))
            statistics = add_batch(statistics, timeline, batch) if batch.periods else statistics
    except KeyCollisionError:
        return compute_statistics(df, replace(spec, salt=spec.salt + 1), state_directory, width_limit)
    _check_tables(statistics)
    return replace(statistics, spec=_detect_widened_floats(statistics))


def finalize_statistics(spark: SparkSession, statistics: FittedStatistics, codes: CodeAssignment) -> FittedStatistics:
    """Add what depends on whole tables: codes, infrequent categories and automatic smoothing."""
    spec, statistics = statistics.spec, replace(statistics, code_assignment=codes)
    indices = codes.feature_indices
    if spec.groups_infrequent:
        indices = [index for index in statistics.tables if spec.features[index].input_indices]
    tables = {index: statistics.tables[index] for index in indices}
    row_count = statistics.row_count if tables else 0
    if any(table.distributed_rows is not None for table in tables.values()):
        table_rows = create_table_frame(spark, tables.values())
        query = assign_codes(table_rows, spec, codes, row_count, statistics.store_rows)
        statistics = statistics.with_tables(query, indices)
    else:
        coded = {index: assign_driver_codes(table, spec, index, codes, row_count) for index, table in tables.items()}
        statistics = replace(statistics, tables=statistics.tables | coded)
    if isinstance(spec, SupervisedSpec) and spec.target.estimates_smoothing:
        table_rows = create_table_frame(spark, statistics.tables.values())
        strengths = estimate_smoothing(table_rows, statistics.layout, len(spec.features))
        statistics = replace(statistics, smoothing_strengths=strengths)
    return statistics


def build_table_query(prepared: DataFrame, spec: FitSpec, row_count: int) -> DataFrame:
    """Return the table rows of `prepared`, which has folds if the method has. `row_count` is for quantiles."""
    if isinstance(spec, SupervisedSpec) and spec.target.quantiles:
        return aggregate_quantiles(prepared, spec, row_count)
    return aggregate_sums(prepared, spec)


def aggregate_rows(
    df: DataFrame, statistics: FittedStatistics, row_count: int, width_limit: OutputWidthLimit | None = None
) -> FittedStatistics:
    """Return `statistics` with the tables of `df`, for a model that does not tell training rows from new ones.

    The checksum of the batch keeps `update` from counting it again. The tables cannot tell, since another batch may
    have equal counts. The tables of a model with a history are derived from that, so they are left as they are.
    """
    spec, feature_indices = statistics.spec, range(len(statistics.spec.features))
    _check_sum_count(spec)
    if spec.time:
        return statistics
    other_columns = {OTHER_COLUMNS_HASH: format_other_columns_hash(df, spec)}
    if not isinstance(spec, SupervisedSpec):
        prepared = prepare_rows(df, spec, other_columns)
    else:
        prepared = folds.prepare_keyed_rows(df, spec, RowKeySpec(), extra_columns=other_columns)
        if spec.target.quantiles:
            return statistics.with_tables(build_table_query(prepared, spec, row_count), feature_indices)
    query = share_shuffle(aggregate_sums(prepared, spec, ["0"], sql.format_hash(INPUTS_HASH, OTHER_COLUMNS_HASH)))
    if width_limit and not width_limit.is_vector:  # Only a feature that is then refused reaches this limit.
        query = query.limit(_COUNTED_WIDTH_FACTOR * width_limit.max_width * len(spec.features) + 2)
    tables, counts = materialize_with_counts(query, feature_indices, statistics.layout.width, statistics.store_rows, 1)
    for index, table in tables.items():
        if width_limit:
            width_limit.check_cardinality(spec.features[index].name, table.cardinality)
    checksums = [[int(row["count"]), row["entry"]] for row in counts.to_pylist()]
    return replace(statistics, tables=tables, batch_checksums=checksums)


def aggregate_training_rows(
    statistics: FittedStatistics, df: DataFrame, plan: CensusPlan, row_count: int | None
) -> tuple[Census, FittedStatistics]:
    """Return the census of `df`, and `statistics` with its tables. One aggregation computes both if it can."""
    spec, feature_indices = plan.spec, range(len(plan.spec.features))
    _check_sum_count(spec)
    statistics, has_folds = replace(statistics, spec=spec), spec.target.method == "kfold"
    if not _has_shared_pass(spec):
        if not spec.time:
            query = build_table_query(plan.prepare_rows(df, has_folds), spec, row_count or 0)
            statistics = statistics.with_tables(query, feature_indices)
        return plan.read_counts(plan.count_entries(df)), statistics
    query = share_shuffle(aggregate_sums(plan.prepare_rows(df, has_folds), spec, plan.entry_columns))
    if plan.threshold is None:
        plan = plan.resolve_threshold(query.selectExpr("-1 - c AS kind", "k AS entry", "n[0] AS count"))
        query = query.where(plan.format_is_needed("-1 - c", "k"))
    tables, counts = materialize_with_counts(
        query, feature_indices, statistics.layout.width, statistics.store_rows, plan.max_entry_count
    )
    return plan.read_counts(counts), replace(statistics, tables=tables)


def _has_shared_pass(spec: SupervisedSpec) -> bool:
    sum_count = len(StatisticsLayout.from_spec(spec).sum_indices)
    return not (spec.time or spec.target.quantiles or sum_count > DETECTION.current.max_shared_pass_sums)


def _check_sum_count(spec: FitSpec) -> None:
    if (sum_count := len(StatisticsLayout.from_spec(spec).sum_indices)) > MAX_SUMS_PER_CATEGORY:
        raise InvalidDataError(
            f"These classes and folds need {sum_count:,} sums per category, and the limit is "
            f"{MAX_SUMS_PER_CATEGORY:,}. Lower numFolds, or merge rare classes."
        )


def _check_tables(statistics: FittedStatistics) -> None:
    if not any(table.cardinality for table in statistics.tables.values()):
        raise build_empty_error()
    for response in statistics.layout.responses:
        if not statistics.total_table.totals[statistics.layout.get_index(response.weight)]:
            raise build_unlabelled_error(response.label.column.name)
    for index, table in statistics.tables.items():
        is_too_large = table.cardinality > MAX_ARRAY_CARDINALITY or table.distributed_rows is not None
        if statistics.spec.is_array(index) and is_too_large:
            raise InvalidDataError(
                f"The array column {statistics.spec.features[index].name!r} has {table.cardinality:,} distinct "
                f"elements. The limit is {MAX_ARRAY_CARDINALITY:,}, and less beside very large columns. "
                "Use HashingEncoder."
            )


def _detect_widened_floats(statistics: FittedStatistics) -> FitSpec:
    """Mark the double inputs whose categories are all exact floats, as they are after a cast from float."""
    spec, inputs = statistics.spec, list(statistics.spec.inputs)
    for feature_index, table in statistics.tables.items():
        for position, input_index in enumerate(spec.features[feature_index].input_indices):
            if inputs[input_index].sql_type == "double":
                values = pc.list_element(table.driver_rows["v"], position).drop_null().cast(pa.float64()).to_numpy()
                with np.errstate(over="ignore"):
                    are_floats = bool(len(values)) and np.array_equal(values, values.astype(np.float32))
                inputs[input_index] = replace(inputs[input_index], widens_floats=are_floats)
    return replace(spec, inputs=inputs)
