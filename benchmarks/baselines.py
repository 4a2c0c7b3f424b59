"""What users would run instead of sparkenc. Each adds `<col>_mean`, `<col>_label` or `<col>_onehot`."""

from pyspark.ml import Pipeline
from pyspark.ml.feature import OneHotEncoder, StringIndexer, TargetEncoder
from pyspark.sql import Window
from pyspark.sql import functions as F

# The defaults of MeanEncoder.
SMOOTHING, FOLD_COUNT = 5.0, 5


def build_indexer(columns):
    outputs = [f"{name}_label" for name in columns]
    return StringIndexer(inputCols=columns, outputCols=outputs, handleInvalid="keep", stringOrderType="alphabetAsc")


def build_target_pipeline(columns):
    indexer, outputs = build_indexer(columns), [f"{name}_mean" for name in columns]
    encoder = TargetEncoder(
        inputCols=indexer.getOutputCols(), outputCols=outputs, smoothing=SMOOTHING, handleInvalid="keep"
    )
    return Pipeline(stages=[indexer, encoder])


def build_one_hot_pipeline(columns):
    indexer, outputs = build_indexer(columns), [f"{name}_onehot" for name in columns]
    return Pipeline(stages=[indexer, OneHotEncoder(inputCols=indexer.getOutputCols(), outputCols=outputs)])


def encode_with_fold_joins(df, columns):
    """Use a groupBy and a broadcast join per column. The fold is a hash of the id, or else of the other columns."""
    key_columns = ["id"] if "id" in df.columns else [name for name in df.columns if name != "label"]
    with_folds = df.withColumn("fold", F.pmod(F.xxhash64(*key_columns), F.lit(FOLD_COUNT)))
    prior, encoded = df.agg(F.avg("label")).first()[0], with_folds
    for name in columns:
        cells = with_folds.groupBy(name, "fold").agg(F.count("*").alias("count"), F.sum("label").alias("total"))
        count, total = (F.sum(part).over(Window.partitionBy(name)) - F.col(part) for part in ("count", "total"))
        table = cells.select(name, "fold", ((total + SMOOTHING * prior) / (count + SMOOTHING)).alias(f"{name}_mean"))
        encoded = encoded.join(F.broadcast(table), [name, "fold"], "left")
    return encoded


def encode_with_windows(df, columns, order="time"):
    """Use a window per column over the rows with a lower value of the SQL expression `order`."""
    prior, means = df.agg(F.avg("label")).first()[0], {}
    for name in columns:
        earlier_rows = Window.partitionBy(name).orderBy(F.expr(order)).rangeBetween(Window.unboundedPreceding, -1)
        total, count = F.coalesce(F.sum("label").over(earlier_rows), F.lit(0)), F.count("label").over(earlier_rows)
        means[f"{name}_mean"] = (total + SMOOTHING * prior) / (count + SMOOTHING)
    return df.withColumns(means)
