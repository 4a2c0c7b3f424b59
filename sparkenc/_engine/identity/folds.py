"""Each training row's key and fold. The arguments of the hashes here are part of the saved format."""

import numpy as np
from pyspark.sql import DataFrame, Window
from pyspark.sql import functions as F
from pyspark.sql import types as T

from sparkenc._config.limits import MAX_CLASSES
from sparkenc._config.performance import PERFORMANCE
from sparkenc._engine.identity.row_key_spec import RowKeySpec
from sparkenc._engine.schema.columns import ColumnResolver
from sparkenc._engine.schema.order import format_rank
from sparkenc._engine.schema.rows import (
    INPUTS_HASH,
    LABELS_HASH,
    ORDER_VALUE,
    SPLIT_VALUE,
    WEIGHT,
    name_label_column,
    prepare_rows,
    select_target_columns,
)
from sparkenc._engine.schema.spec import SupervisedSpec, TargetSpec
from sparkenc._engine.schema.sql_types import format_try_cast, get_sql_type, is_hashable, is_numeric
from sparkenc._engine.spark import sql
from sparkenc._engine.spark.arrow import collect_arrow
from sparkenc._engine.spark.capabilities import get_shuffle_partition_count
from sparkenc._engine.spark.row_order import mark_shuffled
from sparkenc._text import quote_identifier
from sparkenc.exceptions import InvalidDataError

ROW_KEY_HASH = sql.name_internal("row_key")
LABEL_DIGEST = sql.name_internal("label_digest")  # The hash of the labels at the row key's `label_type`.
KEY = sql.name_internal("key")
FOLD = sql.name_internal("fold")
_COPIES = sql.name_internal("copies")
_NUMBER = sql.name_internal("number")
_BIN = f"shiftright({KEY}, 48)"


def prepare_keyed_rows(
    df: DataFrame,
    spec: SupervisedSpec,
    row_key: RowKeySpec,
    for_output: bool = False,
    extra_columns: dict[str, str] | None = None,
) -> DataFrame:
    """Return prepared rows with the target's columns, `LABEL_DIGEST` and `ROW_KEY_HASH`, as far as `df` has them."""
    columns, target = ColumnResolver(df), spec.target
    extra = select_target_columns(columns, spec) | (extra_columns or {})
    if LABELS_HASH in extra:
        values = [extra[name_label_column(index)] for index in range(len(target.labels))]
        rounded = [
            value if label.output_classes else f"double({row_key.label_type}({value}))"
            for label, value in zip(target.labels, values, strict=True)
        ]
        extra[LABEL_DIGEST] = sql.format_hash(*map(sql.format_hash, rounded))
    if all(name in columns and is_hashable(columns.resolve_column(name, "")[1]) for name in row_key.columns):
        extra[ROW_KEY_HASH] = hash_columns(columns, row_key.columns, row_key.column_types)
    prepared = prepare_rows(df, spec, extra, for_output)
    if target.order and ORDER_VALUE in extra:
        return prepared.selectExpr("*", f"{format_rank(target.order)} AS {SPLIT_VALUE}")
    return prepared


def hash_columns(columns: ColumnResolver, names: list[str], training_types: dict[str, str] | None = None) -> str:
    """Return SQL for a hash of columns. They are cast back to their `training_types`, so a cast changes nothing."""
    values = ["0"]
    for name in names:
        value, data_type = columns.resolve_column(name, "the row key")
        actual_type = get_sql_type(data_type)
        sql_type = (training_types or {}).get(name, actual_type)
        if actual_type and sql_type and sql_type != actual_type:
            are_numbers = is_numeric(actual_type) and is_numeric(sql_type)
            value = format_try_cast(value if are_numbers else f"string({value})", sql_type)
        widening = actual_type and {"long": "bigint", "float": "double"}.get(sql_type or "")
        values.append(f"{widening}({value})" if widening else value)
    return sql.format_hash(*values)


def wrap_fold_numbers(keyed: DataFrame, target: TargetSpec) -> DataFrame:
    """Map every value of `foldCol` to a fold of the model, so that no row is left without one."""
    if not target.fold_column:
        return keyed
    number = f"coalesce(try_cast({SPLIT_VALUE} AS long), 0L) - {target.first_fold}"
    return keyed.withColumn(SPLIT_VALUE, F.expr(f"double(pmod({number}, {target.fold_count}) + {target.first_fold})"))


def assign_folds(df: DataFrame, target: TargetSpec, row_key: RowKeySpec) -> DataFrame:
    """Adds `KEY`, a seeded hash of the row or its group, and `FOLD`, null if the given fold is unknown."""
    seed = f"{target.seed}L"
    if target.split_columns:
        key = sql.format_hash(seed, SPLIT_VALUE)
    elif row_key.is_keyless:
        df = mark_shuffled(_number_duplicates(df, row_key.has_skewed_duplicates))
        key = sql.format_hash(
            seed, ROW_KEY_HASH, INPUTS_HASH, f"nullif({_NUMBER}, 1)"
        )  # A lone row keeps its plain key.
    else:
        key = (
            sql.format_hash(seed, ROW_KEY_HASH)
            if row_key.folds_by_id
            else sql.format_hash(seed, ROW_KEY_HASH, INPUTS_HASH)
        )
    fold = f"int(pmod({KEY}, {target.fold_count}))"
    if target.fold_column:
        number = f"{SPLIT_VALUE} - {sql.format_double(target.first_fold)}"
        fold = f"IF({number} BETWEEN 0 AND {target.fold_count - 1}, int({number}), NULL)"
    elif row_key.strata:
        cases = [
            f"WHEN {label}L THEN " + " + ".join(f"int({_BIN} >= {start})" for start in starts)
            for label, starts in row_key.strata.items()
        ]
        fold = f"CASE {LABELS_HASH} {' '.join(cases)} ELSE {fold} END"
    return df.selectExpr("*", f"{key} AS {KEY}").selectExpr("*", f"{fold} AS {FOLD}")


def select_folded_rows(keyed: DataFrame, target: TargetSpec, row_key: RowKeySpec) -> DataFrame:
    """Return the internal columns alone, with folds. Every read in `fit` must assign them this way."""
    return assign_folds(keyed.select(*sql.filter_internal(keyed.columns)), target, row_key)


def compute_strata(keyed: DataFrame, target: TargetSpec) -> dict[str, list[int]]:
    """Each class's quantiles of the key, from a histogram, which unlike a sketch ignores row order."""
    if keyed.select(LABELS_HASH).distinct().limit(MAX_CLASSES + 2).count() > MAX_CLASSES + 1:
        raise InvalidDataError(
            f"stratify=True needs a label with at most {MAX_CLASSES} values, and "
            f"{target.labels[0].column.name!r} has more. Leave stratify off for a quantity."
        )
    histogram = collect_arrow(keyed.groupBy(LABELS_HASH, F.expr(_BIN).alias("bin")).count()).to_pandas()
    strata = {}
    for label, bins in histogram.sort_values("bin").groupby(LABELS_HASH):
        before = bins["count"].cumsum().to_numpy() - bins["count"].to_numpy()
        shares = np.arange(1, target.fold_count) * bins["count"].sum() / target.fold_count
        starts = np.append(bins["bin"].to_numpy(), 2**15)
        strata[str(label)] = starts[np.searchsorted(before, shares)].tolist()
    return strata


def _number_duplicates(df: DataFrame, has_skewed_duplicates: bool) -> DataFrame:
    """Numbers the rows that share a key, in an order that partitioning cannot change."""
    columns = ColumnResolver(df)
    others = [f.name for f in columns.list_other_fields(sql.filter_internal(df.columns)) if is_hashable(f.dataType)]
    tie_breaks = [
        *(F.col(name) for name in (LABEL_DIGEST, LABELS_HASH, WEIGHT) if name in columns),
        F.expr(hash_columns(columns, others)),
    ]
    duplicates = Window.partitionBy(ROW_KEY_HASH, INPUTS_HASH).orderBy(*tie_breaks)
    groupable = len(columns.list_other_fields([])) == len(df.columns) and all(map(_is_groupable, df.schema))
    if not (has_skewed_duplicates and groupable):
        return df.select("*", F.row_number().over(duplicates).cast("long").alias(_NUMBER))
    # Identical rows would all meet in one task. Count them instead, and make them again in chunks.
    counted = df.groupBy(*map(quote_identifier, df.columns)).agg(F.count("*").alias(_COPIES))
    chunk_size = PERFORMANCE.current.duplicates_per_task
    last, start = sql.name_internal("last"), sql.name_internal("start")
    running = F.sum(_COPIES).over(duplicates.rowsBetween(Window.unboundedPreceding, Window.currentRow))
    chunks = counted.select("*", running.alias(last)).selectExpr(
        "*", f"explode(sequence({last} - {_COPIES} + 1, {last}, {chunk_size}L)) AS {start}"
    )
    # A stated number of partitions, or adaptive execution would merge the few small rows into one task.
    spread = chunks.repartition(get_shuffle_partition_count(df.sparkSession), ROW_KEY_HASH, INPUTS_HASH, start)
    return spread.selectExpr("*", f"explode(sequence({start}, least({start} + {chunk_size - 1}, {last}))) AS {_NUMBER}")


def _is_groupable(column: T.StructField) -> bool:
    """Whether grouping gives back the values that went in. A collation would merge some."""
    return is_hashable(column.dataType) and "collate" not in column.dataType.simpleString()
