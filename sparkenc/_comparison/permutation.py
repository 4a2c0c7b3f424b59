"""A random permutation of the label column that is the same in every read of the DataFrame."""

import math

from pyspark.sql import Column, DataFrame, Window
from pyspark.sql import functions as F

from sparkenc._config.audit import AUDIT_THRESHOLDS
from sparkenc._engine.spark.checkpoints import try_checkpoint
from sparkenc._text import quote_identifier
from sparkenc.exceptions import InvalidDataError

_ROW_HASH, _DRAW = "__sparkenc_row_hash", "__sparkenc_draw"


def build_label_filter(df: DataFrame, label_name: str) -> Column:
    """Return the condition that the label is neither null nor NaN."""
    label = F.col(quote_identifier(label_name))
    is_floating = df.schema[label_name].dataType.typeName() in ("float", "double")
    return label.isNotNull() & ~F.isnan(label) if is_floating else label.isNotNull()


def permute_label(df: DataFrame, label_name: str, row_count: int, seed: int) -> DataFrame:
    """Return `df` with its labels permuted among the labelled rows, and the other columns unchanged.

    The permutation depends on the rows' values and `seed` only, and not on partitioning or row order.
    """
    # Duplicate rows are numbered, so that each gets its own label. They are interchangeable, so any order will do.
    duplicate_number = F.row_number().over(Window.partitionBy(_ROW_HASH).orderBy(_ROW_HASH))
    hashed = df.select("*", _hash_row(df).alias(_ROW_HASH))
    drawn = hashed.select("*", F.xxhash64(F.lit(seed), _ROW_HASH, duplicate_number).alias(_DRAW))

    # Each row takes the label of the next row of its bucket in a random cyclic order.
    bucket_count = max(1, math.ceil(row_count / AUDIT_THRESHOLDS.current.rows_per_permutation_bucket))
    bucket = Window.partitionBy(F.pmod(_DRAW, F.lit(bucket_count)), build_label_filter(df, label_name)).orderBy(_DRAW)
    label = F.col(quote_identifier(label_name))
    next_label = F.when(
        build_label_filter(df, label_name), F.coalesce(F.lead(label).over(bucket), F.first(label).over(bucket))
    ).otherwise(label)
    permuted_label = next_label.alias(label_name, metadata=df.schema[label_name].metadata)
    permuted = drawn.select(*(permuted_label if name == label_name else quote_identifier(name) for name in df.columns))

    # The checkpoint also fixes the values of nondeterministic columns, on which the permutation depends.
    permuted = try_checkpoint(permuted, replicated=False)
    if _compute_checksum(permuted) != _compute_checksum(permuted):
        raise InvalidDataError(
            "df has different values in each read, and this Spark session cannot checkpoint it, so the permuted label "
            "would differ between fit and transform. Drop the nondeterministic columns, such as current_timestamp(), "
            "or write df to a table and read it back."
        )
    return permuted


def _hash_row(df: DataFrame) -> Column:
    # xxhash64 rejects maps and skips nulls. The row's text has neither problem.
    return F.xxhash64(F.struct(*map(quote_identifier, df.columns)).cast("string"))


def _compute_checksum(df: DataFrame) -> int:
    return df.select(F.sum(_hash_row(df).cast("decimal(20,0)"))).collect()[0][0]
