"""A left join to a table whose frequent keys are broadcast, so that they cause no skew."""

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from sparkenc._engine.spark.row_order import mark_shuffled


def join_split_table(df: DataFrame, key: str, name: str, frequent: DataFrame, rare: DataFrame | None) -> DataFrame:
    """Add the column `name` from tables of a long key and a value. `frequent` is broadcast, and `rare` shuffled."""
    frequent_key, frequent_value, route, rare_key, rare_value = (
        f"{name}_{part}" for part in ("key", "frequent", "route", "rare_key", "rare")
    )
    frequent = frequent.toDF(frequent_key, name if rare is None else frequent_value)
    df = df.join(F.broadcast(frequent), F.expr(f"{key} = {frequent_key}"), "left").drop(frequent_key)
    if rare is None:
        return df
    # Rows of frequent categories already have their values. They are routed by partition, which avoids skew.
    df = df.selectExpr("*", f"IF({frequent_value} IS NULL, {key}, xxhash64({key}, spark_partition_id())) AS {route}")
    df = df.join(rare.toDF(rare_key, rare_value), F.expr(f"{route} = {rare_key}"), "left")
    df = df.selectExpr("*", f"coalesce({frequent_value}, {rare_value}) AS {name}")
    return mark_shuffled(df.drop(frequent_value, route, rare_key, rare_value))
