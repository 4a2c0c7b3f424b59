"""Running the shuffles of a DataFrame once for several queries."""

import re
from dataclasses import dataclass
from typing import Any

from pyspark.sql import DataFrame, SparkSession

from sparkenc._engine.spark.capabilities import cache_per_session, is_connect
from sparkenc._engine.spark.checkpoints import try_checkpoint
from sparkenc._engine.spark.plans import list_operators, list_row_operators

# The operators of joins, filters and projections of files. Each gives the same rows whatever their order.
_REPEATABLE_OPERATORS = {
    *("AdaptiveSparkPlan", "FileScan", "Range", "ColumnarToRow", "Project", "Filter", "Union", "Sort"),
    *("Exchange", "BroadcastExchange", "ReusedExchange", "SortMergeJoin", "ShuffledHashJoin", "BroadcastHashJoin"),
}
_SHUFFLED_ROW_COUNT = re.compile(r"ShuffleQueryStage.*rowCount=([\d.E+]+)")


@dataclass(frozen=True)
class SharedInput:
    """`shuffled_row_count` is the size of the smallest shuffle that has run for `df`, or 0 if none has."""

    df: DataFrame
    shuffled_row_count: int = 0


def share_shuffle(df: DataFrame) -> DataFrame:
    """Return `df` such that further queries on it repeat only its last stage, where `can_share_shuffle`.

    On classic Spark they read the same shuffle files, so nothing is stored and a lost file is computed again.
    """
    spark = df.sparkSession
    if is_connect(df):
        return df.localCheckpoint(eager=False) if can_share_shuffle(spark) else df
    plan: Any = df._jdf
    rows = plan.sparkSession().internalCreateDataFrame(plan.queryExecution().toRdd(), plan.schema(), False)
    return DataFrame(rows, spark)


@cache_per_session
def can_share_shuffle(spark: SparkSession) -> bool:
    probe = spark.range(0)
    return not is_connect(spark) or try_checkpoint(probe, replicated=False) is not probe


def share_input_shuffles(df: DataFrame) -> SharedInput:
    """Run the shuffles of the caller's `df`, if it has any and a second run would give the same rows.

    Otherwise `df` is returned as it is, so that a difference between two reads still shows. Connect would need a
    checkpoint of the caller's rows.
    """
    if is_connect(df) or "Exchange" not in list_row_operators(df):
        return SharedInput(df)
    rows = df.selectExpr("*")  # The caller's own plan may hold the shuffles of an earlier query.
    if not _REPEATABLE_OPERATORS.issuperset(list_operators(rows)):
        return SharedInput(df)
    jvm: Any = df.sparkSession._jvm
    execution = rows._jdf.queryExecution()
    reads_clock = execution.analyzed().containsPattern(
        jvm.org.apache.spark.sql.catalyst.trees.TreePattern.CURRENT_LIKE()
    )
    if reads_clock or not execution.analyzed().deterministic():
        return SharedInput(df)
    shared = share_shuffle(rows)
    row_counts = _SHUFFLED_ROW_COUNT.findall(jvm.PythonSQLUtils.explainString(execution, "formatted"))
    return SharedInput(shared, int(min(map(float, row_counts), default=0)))
