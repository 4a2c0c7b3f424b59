"""Numbering the rows of each group in order."""

from collections.abc import Callable

from pyspark.sql import Column, DataFrame, Window
from pyspark.sql import functions as F

from sparkenc._engine.spark import sql

NUMBER, GROUP_SIZE = sql.name_internal("number"), sql.name_internal("group_size")
_POSITION, _PARTITION, _OFFSET = map(sql.name_internal, ("position", "partition", "offset"))


def number_rows(
    df: DataFrame, group_names: list[str], order: list[Column], store_rows: Callable[[DataFrame], DataFrame] | None
) -> DataFrame:
    """Add each row's `NUMBER` from 0 and its `GROUP_SIZE`. The groups must be few, and have no null.

    With `store_rows`, many tasks sort a group, and each adds the number of rows in the tasks before it.
    Without it, one task sorts each group.
    """
    df, group = df.drop(NUMBER, GROUP_SIZE), Window.partitionBy(*group_names)
    if not store_rows:
        return df.withColumns(
            {NUMBER: F.row_number().over(group.orderBy(*order)) - 1, GROUP_SIZE: F.count("*").over(group)}
        )
    positions = {_POSITION: F.monotonically_increasing_id(), _PARTITION: F.spark_partition_id()}
    stored = store_rows(df.orderBy(*group_names, *order).withColumns(positions))  # Each sort samples other ranges.
    parts = stored.groupBy(_PARTITION, *group_names).agg(F.count("*").alias("size"), F.min(_POSITION).alias("first"))
    offset = F.sum("size").over(group.orderBy(_PARTITION)) - F.col("size") - F.col("first")
    offsets = parts.select(_PARTITION, *group_names, offset.alias(_OFFSET), F.sum("size").over(group).alias(GROUP_SIZE))
    joined = stored.join(F.broadcast(offsets), [_PARTITION, *group_names])
    return joined.withColumn(NUMBER, F.col(_POSITION) + F.col(_OFFSET)).drop(_POSITION, _PARTITION, _OFFSET)
