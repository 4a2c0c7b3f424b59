"""The statistics that the report shows for each input column."""

from dataclasses import dataclass

import pandas as pd
from pyspark.sql import DataFrame, Window
from pyspark.sql import functions as F

from sparkenc._comparison.task import TARGET, Task
from sparkenc._encoders.mean import MeanEncoder
from sparkenc._engine.spark.arrow import collect_arrow
from sparkenc._engine.spark.plans import union_all

MAX_COLUMNS = 40
_FREQUENT_CATEGORY_COUNT, _SAMPLED_CATEGORY_COUNT = 15, 300
_MAX_CATEGORY_CHARACTERS = 200


@dataclass(frozen=True)
class ColumnSummary:
    """`sizes` has the number of `categories` for each `count` of rows.

    `means` has `category`, `count`, `mean` and `value` for the most frequent categories and for a sample of the
    others, by descending count.
    """

    name: str
    unseen_share: float
    sizes: pd.DataFrame
    means: pd.DataFrame


def summarize_columns(task: Task, columns: list[str], train: DataFrame, held_out: DataFrame) -> list[ColumnSummary]:
    """Summarize the first `MAX_COLUMNS` of `columns`. For a multiclass label, a mean is the share of the last class."""
    columns, class_count = columns[:MAX_COLUMNS], len(task.label.all_classes)
    if class_count > 2:
        train = train.withColumn(TARGET, F.col(TARGET) == class_count - 1)
    model = MeanEncoder(inputCols=columns, labelCol=TARGET, method="plain").fit(train)
    unseen_shares = model.unseenShare(held_out)

    # One union for all columns keeps the number of Spark jobs constant.
    category = F.substring(F.coalesce(F.col("category").cast("string"), F.lit("(null)")), 1, _MAX_CATEGORY_CHARACTERS)
    tables = [
        model.statistics(name).select(F.lit(index).alias("index"), category.alias("category"), "count", "mean", "value")
        for index, name in enumerate(columns)
    ]
    statistics = union_all(tables)
    sizes = collect_arrow(statistics.groupBy("index", "count").agg(F.count("*").alias("categories"))).to_pandas()
    by_column = Window.partitionBy("index")
    ranked = statistics.select(
        "*",
        F.row_number().over(by_column.orderBy(F.desc("count"), "category")).alias("count_rank"),
        F.row_number().over(by_column.orderBy(F.xxhash64("category"))).alias("hash_rank"),
    )
    selected = ranked.where(f"count_rank <= {_FREQUENT_CATEGORY_COUNT} OR hash_rank <= {_SAMPLED_CATEGORY_COUNT}")
    means = collect_arrow(selected).to_pandas().sort_values("count_rank")
    return [
        ColumnSummary(
            name,
            unseen_shares[name],
            sizes.loc[sizes["index"] == index, ["count", "categories"]],
            means.loc[means["index"] == index, ["category", "count", "mean", "value"]],
        )
        for index, name in enumerate(columns)
    ]
