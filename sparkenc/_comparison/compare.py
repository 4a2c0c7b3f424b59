"""Cross-validation of each encoding under one model."""

import logging
import time
from typing import Any

import pandas as pd
from pyspark.ml import Estimator
from pyspark.ml.evaluation import Evaluator
from pyspark.ml.feature import VectorAssembler
from pyspark.sql import DataFrame

from sparkenc._comparison.column_summary import summarize_columns
from sparkenc._comparison.report import render_report
from sparkenc._comparison.task import FEATURES, TARGET, Task, define_task
from sparkenc._encoders.categorical import CategoricalEncoder
from sparkenc._encoders.frequency import FrequencyEncoder
from sparkenc._encoders.label import LabelEncoder
from sparkenc._encoders.mean import MeanEncoder
from sparkenc._encoders.onehot import OneHotEncoder
from sparkenc._engine.schema.resolution import (
    CategoryConfig,
    TargetConfig,
    attach_target,
    resolve_features,
    resolve_target,
)
from sparkenc._engine.spark.capabilities import require_dataframe
from sparkenc._engine.spark.checkpoints import try_checkpoint
from sparkenc._reporting.pages import ReportPath, validate_report_path, write_page
from sparkenc._selection.profile import ProfileConfig, profile_columns
from sparkenc.exceptions import InvalidTypeError

log = logging.getLogger("sparkenc")

_MAX_ONE_HOT_CATEGORIES = 50


def compare(
    df: DataFrame,
    labelCol: str = "label",
    inputCols: list[str] | None = None,
    *,
    numericCols: list[str] | None = None,
    orderCol: str | None = None,
    foldBy: list[str] | None = None,
    estimator: Estimator | None = None,
    evaluator: Evaluator | None = None,
    encoders: dict[str, Estimator] | None = None,
    numFolds: int = 3,
    seed: int = 42,
    report: ReportPath | None = None,
) -> pd.DataFrame:
    """Cross-validate several encodings under one learner, and return their scores.

    Parameters
    ----------
    df : pyspark.sql.DataFrame
        The labelled data. A learner is trained per encoding and split, so give a sample of very large data.
    labelCol : str, default "label"
        The label: a number, a boolean or text.
    inputCols : list of str, optional
        The columns to encode. The default is those that `CategoricalEncoder` selects.
    numericCols : list of str, optional
        Further features that every encoding gets. A missing value is replaced by the column's mean.
    orderCol : str, optional
        A time column. Each split is then scored on the rows that follow its training rows.
    foldBy : list of str, optional
        Columns whose groups stay in one split.
    estimator : pyspark.ml.Estimator, optional
        The learner. The default is a random forest.
    evaluator : pyspark.ml.evaluation.Evaluator, optional
        The metric. The default is AUC for two classes, log loss for more, and R² for a number.
    encoders : dict of str to pyspark.ml.Estimator, optional
        The encodings to score, by name, instead of the default eight.
    numFolds : int, default 3
        The number of splits.
    seed : int, default 42
        The seed of the splits, the default encoders and the default learner.
    report : str or os.PathLike, optional
        A local file to which an HTML page of plots is written. It requires the `report` extra.

    Returns
    -------
    pandas.DataFrame
        A row per `encoding`, the best first: the held-out `score`, its standard deviation `spread`, the `training`
        score, the `gap` by which that is better, the `width` in columns, and the `seconds` to fit and encode a
        split's training rows. `attrs["metric"]` names the metric.

    See Also
    --------
    checkLeakage : Find the outputs of a pipeline that leak the label.
    """
    require_dataframe(df, "compare")
    _validate_stages(estimator, evaluator, encoders)
    report_path = None if report is None else validate_report_path(report)
    target_params: dict[str, Any] = {"labelCol": labelCol, "orderCol": orderCol, "foldBy": foldBy, "seed": seed}
    # The constructor validates the arguments.
    params = CategoricalEncoder(inputCols=inputCols, numericCols=numericCols, numFolds=numFolds, **target_params)
    numeric_columns = params.getNumericCols() or []
    config = TargetConfig(
        [labelCol],
        method="expanding" if orderCol else "kfold",
        fold_count=numFolds,
        seed=seed,
        order_column=orderCol,
        fold_by=params.getFoldBy() or [],
    )
    target = resolve_target(df, config)
    excluded_columns = [*numeric_columns, labelCol, *target.split_columns]
    profile = profile_columns(df, ProfileConfig(params.getInputCols() or [], excluded_columns))
    columns = [candidate.name for candidate in profile.candidates]
    spec = attach_target(resolve_features(df, [[name] for name in columns], CategoryConfig()), target)
    task = define_task(df, spec, numeric_columns, estimator, evaluator)

    splits, records = list(task.generate_splits()), []
    for name, encoder in (encoders or _build_default_encoders(columns, target_params)).items():
        log.info("Scoring %s", name)
        records += [{"encoding": name, **_score_split(encoder, task, *split)} for split in splits]
    table = _summarize_scores(pd.DataFrame(records), task)
    if report_path:
        log.info("Writing the report")
        write_page(report_path, render_report(table, task.description, summarize_columns(task, columns, *splits[-1])))
    return table


def _validate_stages(estimator: Any, evaluator: Any, encoders: Any) -> None:
    for name, stage, expected_type in [("estimator", estimator, Estimator), ("evaluator", evaluator, Evaluator)]:
        if not isinstance(stage, expected_type | None):
            raise InvalidTypeError(f"{name} must be a Spark ML {expected_type.__name__}, got {stage!r}.")
    is_valid = isinstance(encoders, dict) and all(isinstance(encoder, Estimator) for encoder in encoders.values())
    if encoders is not None and not is_valid:
        raise InvalidTypeError(f"encoders must be a dictionary from name to unfitted Estimator, got {encoders!r}.")


def _build_default_encoders(columns: list[str], target_params: dict[str, Any]) -> dict[str, Estimator]:
    unordered_params: dict[str, Any] = target_params | {"orderCol": None}
    return {
        "one-hot": OneHotEncoder(inputCols=columns, maxCategories=_MAX_ONE_HOT_CATEGORIES, vector=True),
        "label": LabelEncoder(inputCols=columns),
        "frequency": FrequencyEncoder(inputCols=columns),
        "mean (in sample)": MeanEncoder(inputCols=columns, method="plain", smoothing=0, **unordered_params),
        "smoothed mean (in sample)": MeanEncoder(inputCols=columns, method="plain", **unordered_params),
        "K-fold mean": MeanEncoder(inputCols=columns, **unordered_params),
        "expanding mean": MeanEncoder(inputCols=columns, method="expanding", **target_params),
        "auto": CategoricalEncoder(inputCols=columns, **target_params),
    }


def _score_split(encoder: Estimator, task: Task, train: DataFrame, held_out: DataFrame) -> dict[str, float]:
    start = time.perf_counter()
    model: Any = encoder.fit(train)
    # The held-out rows are known to be new, so they need no detection job.
    new_row_model = model.copy({model.applyAs: "new"}) if model.hasParam("applyAs") else model
    encoded_train, encoded_held_out = model.transform(train), new_row_model.transform(held_out)
    outputs = [name for name in encoded_train.columns if name not in train.columns]
    assembler = VectorAssembler(inputCols=outputs + task.numeric_columns, outputCol=FEATURES)
    training_rows, held_out_rows = (
        assembler.transform(encoded).select(FEATURES, TARGET).coalesce(task.max_partitions)
        for encoded in (encoded_train, encoded_held_out)
    )
    # The held-out rows are read once, so only the training rows need a checkpoint.
    training_rows = try_checkpoint(training_rows, replicated=False)
    seconds = time.perf_counter() - start
    learner = task.estimator.fit(training_rows)
    return {
        "score": task.evaluator.evaluate(learner.transform(held_out_rows)),
        "training": task.evaluator.evaluate(learner.transform(training_rows)),
        "width": training_rows.schema[FEATURES].metadata["ml_attr"]["num_attrs"] - len(task.numeric_columns),
        "seconds": seconds,
    }


def _summarize_scores(split_scores: pd.DataFrame, task: Task) -> pd.DataFrame:
    by_encoding = split_scores.groupby("encoding", sort=False)
    table = by_encoding.mean().assign(spread=by_encoding["score"].std(), width=by_encoding["width"].max())
    sign = 1 if task.evaluator.isLargerBetter() else -1
    table = table.assign(gap=sign * (table["training"] - table["score"])).sort_values("score", ascending=sign < 0)
    table = table[["score", "spread", "training", "gap", "width", "seconds"]].reset_index()
    table.attrs["metric"] = task.metric
    return table
