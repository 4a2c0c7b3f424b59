"""Keeping the row order of local data, which MLflow and many users match with predictions by position."""

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from sparkenc._engine.spark import sql

ROW_INDEX_BITS = 33  # `monotonically_increasing_id` has the index of the partition above these bits.
ROW_INDEX = sql.name_internal("row_index")
_IS_SHUFFLED = sql.name_internal("is_shuffled")


def add_row_index(df: DataFrame) -> DataFrame:
    """Record the current order. The optimizer removes the column unless `restore_row_order` sorts by it."""
    return df.selectExpr("*", f"monotonically_increasing_id() AS {ROW_INDEX}")


def mark_shuffled(df: DataFrame) -> DataFrame:
    """Record that an operation has reordered the rows. Each one that shuffles users' rows must call this."""
    return df.withColumn(_IS_SHUFFLED, F.lit(True))


def restore_row_order(df: DataFrame) -> DataFrame:
    """Return `df` without its internal columns, and in the recorded order if there is one."""
    internal_names = sql.filter_internal(df.columns)
    if ROW_INDEX in internal_names and _IS_SHUFFLED in internal_names:
        df = df.orderBy(ROW_INDEX)
    return df.drop(*internal_names)
