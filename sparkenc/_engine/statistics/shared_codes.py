"""One vocabulary for several columns. Each table gets the categories and codes of all, and keeps its own counts."""

from pyspark.sql import SparkSession
from pyspark.sql import functions as F

from sparkenc._engine.spark import sql
from sparkenc._engine.statistics.codes import CodeAssignment, assign_codes
from sparkenc._engine.statistics.layout import CODE_INDEX, COUNT_INDEX, StatisticsLayout
from sparkenc._engine.statistics.state import FittedStatistics
from sparkenc._engine.statistics.tables import create_table_frame


def assign_shared_codes(
    spark: SparkSession, statistics: FittedStatistics, feature_indices: list[int], order: str
) -> FittedStatistics:
    """The order of the codes, and which categories are infrequent, follow the counts of all columns together."""
    rows = create_table_frame(spark, (statistics.tables[index] for index in feature_indices))
    total_counts = StatisticsLayout.format_array(f"sum(n[{COUNT_INDEX}])")
    vocabulary = rows.groupBy("k", "v").agg(F.expr(f"{total_counts} AS n")).withColumn("c", F.lit(feature_indices[0]))
    value_count = statistics.row_count * len(feature_indices)
    coded = assign_codes(vocabulary, statistics.spec, CodeAssignment(feature_indices[:1], order), value_count)
    copies = coded.selectExpr(
        f"explode({sql.format_array(feature_indices)}) AS c", "k", "v", f"n[{CODE_INDEX}] AS code"
    )
    own_counts = f"coalesce(n, {StatisticsLayout.format_array('0D')}) AS n"
    joined = copies.join(rows.drop("v"), ["c", "k"], "left").selectExpr("c", "k", "v", own_counts, "code")
    shared_rows = joined.selectExpr("c", "k", "v", f"{StatisticsLayout.format_with_code('code')} AS n")
    return statistics.with_tables(shared_rows, feature_indices)
