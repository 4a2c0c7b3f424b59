"""The prediction task on which `compare` scores each encoding: rows, splits, learner and metric."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

from pyspark.ml import Estimator
from pyspark.ml.classification import RandomForestClassifier
from pyspark.ml.evaluation import (
    BinaryClassificationEvaluator,
    Evaluator,
    MulticlassClassificationEvaluator,
    RegressionEvaluator,
)
from pyspark.ml.regression import RandomForestRegressor
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from sparkenc._engine.identity import folds
from sparkenc._engine.identity.row_key import compute_identity
from sparkenc._engine.schema.columns import ColumnResolver
from sparkenc._engine.schema.labels import Label, resolve_label
from sparkenc._engine.schema.rows import SPLIT_VALUE, name_label_column
from sparkenc._engine.schema.spec import SupervisedSpec
from sparkenc._engine.schema.sql_types import canonicalize_value
from sparkenc._engine.spark import sql
from sparkenc._engine.spark.checkpoints import try_checkpoint
from sparkenc.exceptions import InvalidDataError

FEATURES, TARGET, _BLOCK = "sparkenc_features", "sparkenc_target", "sparkenc_block"
_METRIC_TITLES = {"areaUnderROC": "AUC", "r2": "R²", "logLoss": "log loss"}
# The splits get another seed than the encoders, so that the encoders' folds are independent of them.
_SPLIT_SEED_MASK = 0x5EED
# Training runs hundreds of jobs, and on fewer rows a further task costs more than it saves.
_MIN_ROWS_PER_PARTITION = 10_000
# Exceeds the rank error of percentile_approx, so that a boundary between two times resolves to the later one.
_QUANTILE_OFFSET = 1e-3


@dataclass(frozen=True)
class Task:
    """`rows` are the labelled rows, with the label as a number and a block: a fold, or a range of time."""

    rows: DataFrame
    row_count: int
    split_count: int
    is_ordered: bool
    numeric_columns: list[str]
    label: Label
    estimator: Estimator
    evaluator: Evaluator

    @property
    def metric(self) -> str:
        has_name = self.evaluator.hasParam("metricName")
        name = self.evaluator.getOrDefault("metricName") if has_name else type(self.evaluator).__name__
        return _METRIC_TITLES.get(name, name)

    @property
    def description(self) -> str:
        return (
            f"{type(self.estimator).__name__} predicting {self.label.column.name} on {self.row_count:,} rows, "
            f"{self.split_count} {'splits in time order' if self.is_ordered else 'folds'}. "
            f"{'Higher' if self.evaluator.isLargerBetter() else 'Lower'} is better."
        )

    @property
    def max_partitions(self) -> int:
        return math.ceil(self.row_count / _MIN_ROWS_PER_PARTITION)

    def generate_splits(self) -> Iterator[tuple[DataFrame, DataFrame]]:
        """Yield the training rows and the held-out rows of each split. The first range of time is never held out."""
        rows, block = self.rows.coalesce(self.max_partitions), F.col(_BLOCK)
        for index in range(self.is_ordered, self.is_ordered + self.split_count):
            is_training = block < index if self.is_ordered else block != index
            yield rows.where(is_training).drop(_BLOCK), rows.where(block == index).drop(_BLOCK)


def define_task(
    df: DataFrame,
    spec: SupervisedSpec,
    numeric_columns: list[str],
    estimator: Estimator | None,
    evaluator: Evaluator | None,
) -> Task:
    """Return the task for `df`. `estimator` and `evaluator` default to those that suit the label."""
    target, is_ordered = spec.target, bool(spec.target.order)
    split_spec, identity = compute_identity(df, spec.with_target(replace(target, seed=target.seed ^ _SPLIT_SEED_MASK)))
    prepared = folds.prepare_keyed_rows(df, split_spec, identity.row_key)
    keyed = folds.assign_folds(prepared, split_spec.target, identity.row_key)
    keyed = keyed.where(f"{name_label_column(0)} IS NOT NULL")

    label, target_value = _build_target(df, keyed, target.labels[0])
    block_count = target.fold_count + is_ordered
    block = _build_time_block(keyed, block_count) if is_ordered else F.col(folds.FOLD)
    numbers = _impute_numbers(df, numeric_columns)
    rows = keyed.select("*", target_value, block.alias(_BLOCK), *(value.alias(name) for name, value in numbers.items()))
    rows = try_checkpoint(rows.drop(*sql.filter_internal(keyed.columns)), replicated=False)
    block_sizes = [row[1] for row in rows.groupBy(_BLOCK).count().collect()]
    if len(block_sizes) < block_count or len(label.all_classes) == 1:
        raise InvalidDataError(
            f"The rows do not fill numFolds={target.fold_count} splits with two or more label values. "
            "Lower numFolds, or give more rows, groups or distinct times."
        )
    default_estimator, default_evaluator = _select_learner(len(label.all_classes), target.seed)
    estimator, evaluator = _bind_columns(estimator or default_estimator), _bind_columns(evaluator or default_evaluator)
    return Task(rows, sum(block_sizes), target.fold_count, is_ordered, list(numbers), label, estimator, evaluator)


def _build_target(df: DataFrame, keyed: DataFrame, label: Label) -> tuple[Label, Column]:
    """Return the label and the column `TARGET`. A number with two distinct values is treated as two classes."""
    value = name_label_column(0)
    if not label.output_classes:
        if len(keyed.select(value).distinct().take(3)) > 2:
            return label, F.col(value).alias(TARGET)
        label = resolve_label(df, label.column.name, as_classes=True)
        value = f"CAST({value} AS {label.column.sql_type})"
    cases = " ".join(f"WHEN {sql.format_string(name)} THEN {index}D" for index, name in enumerate(label.all_classes))
    # Without the class count in the metadata, a classifier runs jobs to find it in every fit.
    metadata = {"ml_attr": {"type": "nominal", "num_vals": len(label.all_classes)}}
    return label, F.expr(f"CASE {label.column.format_as_text(value)} {cases} END").alias(TARGET, metadata=metadata)


def _build_time_block(keyed: DataFrame, block_count: int) -> Column:
    """Return the index of the row's range of time, for ranges of about equal row count."""
    shares = [index / block_count + _QUANTILE_OFFSET for index in range(1, block_count)]
    boundaries = keyed.select(F.percentile_approx(SPLIT_VALUE, shares)).collect()[0][0]
    return F.expr(" + ".join(f"int({SPLIT_VALUE} >= {boundary}L)" for boundary in boundaries))


def _impute_numbers(df: DataFrame, names: list[str]) -> dict[str, Column]:
    """Return the columns `names` with the mean in place of null and NaN, which Spark's learners reject."""
    columns = ColumnResolver(df)
    numbers = [F.expr(canonicalize_value(columns.resolve_column(name, "numericCols")[0], "double")) for name in names]
    means = df.select(*map(F.avg, numbers)).collect()[0] if numbers else []
    return {
        f"sparkenc_number_{index}": F.coalesce(number, F.lit(mean or 0.0))
        for index, (number, mean) in enumerate(zip(numbers, means, strict=True))
    }


def _select_learner(class_count: int, seed: int) -> tuple[Estimator, Evaluator]:
    """Return a random forest and its evaluator. A forest takes a job per level, where boosting takes hundreds."""
    params: dict[str, Any] = {"numTrees": 20, "maxDepth": 8, "minInstancesPerNode": 5, "seed": seed}
    if not class_count:
        return RandomForestRegressor(**params), RegressionEvaluator(metricName="r2")
    if class_count == 2:
        return RandomForestClassifier(**params), BinaryClassificationEvaluator()
    return RandomForestClassifier(**params), MulticlassClassificationEvaluator(metricName="logLoss")  # type: ignore[arg-type]


def _bind_columns(stage: Any) -> Any:
    """Return a copy of the estimator or evaluator that reads `FEATURES` and `TARGET`."""
    columns = {"featuresCol": FEATURES, "labelCol": TARGET}
    return stage.copy({stage.getParam(name): column for name, column in columns.items() if stage.hasParam(name)})
