"""Auditing a Spark ML estimator for target leakage."""

import math
import warnings
from collections.abc import Iterator
from numbers import Integral, Real
from typing import Any

import pandas as pd
from pyspark.ml import Estimator, Model, Pipeline, PipelineModel
from pyspark.ml.tuning import CrossValidator, TrainValidationSplit
from pyspark.sql import DataFrame
from pyspark.sql import types as T

from sparkenc._comparison.dependence import DependenceTest, binarize_label
from sparkenc._comparison.features import Feature, collect_features
from sparkenc._comparison.permutation import build_label_filter, permute_label
from sparkenc._engine.spark.capabilities import require_dataframe
from sparkenc._text import format_names, suggest_name
from sparkenc.exceptions import InvalidDataError, InvalidParameterError, InvalidTypeError


def checkLeakage(
    pipeline: Estimator,
    df: DataFrame,
    labelCol: str = "label",
    *,
    falseAlarmRate: float = 0.01,
    maxRows: int = 100_000,
    seed: int = 42,
) -> pd.DataFrame:
    """Refit `pipeline` on a permuted label, and return the output columns that still predict it.

    After the permutation no input says anything about the label, so an output that predicts it has leaked it.

    Parameters
    ----------
    pipeline : pyspark.ml.Estimator
        Any unfitted estimator or `Pipeline`. Its last predictor and the stages after that are not run, since a
        predictor is meant to fit the labels. For a `CrossValidator` or `TrainValidationSplit`, the estimator is
        audited without the parameter grid.
    df : pyspark.sql.DataFrame
        The training data. It is neither changed nor cached.
    labelCol : str, default "label"
        The label: a number, a boolean or text. Rows where it is null or NaN stay unlabelled and are not tested.
    falseAlarmRate : float, default 0.01
        The bound on the probability that a pipeline without a leak has any output reported.
    maxRows : int, default 100000
        The approximate number of output rows that are collected to the driver. All rows are used to fit.
    seed : int, default 42
        The seed of the permutation and of the sample.

    Returns
    -------
    pandas.DataFrame
        One row per leaking output, the strongest first; empty if none is found. `column` is the output, and `element`
        the name or index within a vector or array. `information` is the share of the label's entropy that a tree on
        this output explains, `correlation` the absolute rank correlation, and `p_value` an upper bound, adjusted for
        the number of outputs. `attrs` has the `tested_columns` and the tested `row_count`.

    See Also
    --------
    compare : Score encodings on held-out rows.

    Examples
    --------
    >>> from sparkenc import MeanEncoder
    >>> df = spark.range(2000).selectExpr("id", "id % 500 AS shop", "id % 3 = 0 AS label")
    >>> checkLeakage(MeanEncoder(inputCol="shop", method="plain"), df)["column"].tolist()
    ['shop_mean']
    """
    _validate_arguments(pipeline, df, falseAlarmRate, maxRows, seed)
    label_name = _resolve_label(df, labelCol)
    stages = list(_flatten_stages(pipeline))
    stage_labels = {name.casefold() for stage in stages for name in _get_label_names(stage)}
    other_labels = [name for name in df.columns if name.casefold() in stage_labels]
    if other_labels and label_name not in other_labels:
        raise InvalidParameterError(
            f"labelCol={labelCol!r}, but the pipeline reads its label from {format_names(other_labels)}. "
            f"Set labelCol={other_labels[0]!r}."
        )
    feature_pipeline = Pipeline(stages=_select_feature_stages(stages))

    row_count = df.count()
    _require_rows(row_count > 0, row_count, label_name)
    permuted = permute_label(df, label_name, row_count, int(seed))
    output = feature_pipeline.fit(permuted).transform(permuted)
    if label_name not in output.columns:
        raise InvalidDataError(f"The pipeline drops labelCol={labelCol!r}, which the test needs. Keep that column.")

    # A stage's label, such as the index of a text label, is no feature. A stage can overwrite any other column.
    names = [name for name in output.columns if name != label_name and name.casefold() not in stage_labels]
    # The sample is drawn after `transform`, which must get the same rows as in training.
    labelled = output.where(build_label_filter(output, label_name))
    sample = labelled.sample(fraction=maxRows / row_count, seed=int(seed)) if row_count > maxRows else labelled
    labels, features = collect_features(sample, label_name, names)
    table = _test_features(labels, features, label_name, falseAlarmRate)
    table.attrs = {"tested_columns": names, "row_count": len(labels)}
    return table


def _validate_arguments(pipeline: Any, df: Any, false_alarm_rate: Any, max_rows: Any, seed: Any) -> None:
    if not isinstance(pipeline, Estimator):
        raise InvalidTypeError(
            f"pipeline must be an unfitted Estimator or Pipeline, to be refitted; got {type(pipeline).__name__}."
        )
    require_dataframe(df, "checkLeakage")
    if df.isStreaming:
        raise InvalidDataError("df is a stream, which cannot be fitted. Give the training data as a batch DataFrame.")
    if not (isinstance(false_alarm_rate, Real) and 0 < float(false_alarm_rate) < 1):
        raise InvalidParameterError(f"falseAlarmRate must be above 0 and below 1, got {false_alarm_rate!r}.")
    if not (isinstance(max_rows, Integral) and int(max_rows) > 0):
        raise InvalidParameterError(f"maxRows must be a positive integer, got {max_rows!r}.")
    if not (isinstance(seed, Integral) and abs(int(seed)) < 2**63):
        raise InvalidParameterError(f"seed must be a 64-bit integer, got {seed!r}.")


def _resolve_label(df: DataFrame, label_col: str) -> str:
    matches = [field for field in df.schema if field.name.casefold() == str(label_col).casefold()]
    if not matches:
        raise InvalidDataError(
            f"labelCol={label_col!r} is not a top-level column of df. {suggest_name(label_col, df.columns)}"
        )
    if not isinstance(matches[0].dataType, T.NumericType | T.BooleanType | T.StringType):
        raise InvalidTypeError(
            f"labelCol={label_col!r} has type {matches[0].dataType.simpleString()}. Give a number, a boolean or text."
        )
    return matches[0].name


def _flatten_stages(stage: Any) -> Iterator[Any]:
    if isinstance(stage, CrossValidator | TrainValidationSplit):
        yield from _flatten_stages(stage.getEstimator())
    elif isinstance(stage, Pipeline | PipelineModel):
        for child in stage.getStages() if isinstance(stage, Pipeline) else stage.stages:
            yield from _flatten_stages(child)
    else:
        yield stage


def _get_label_names(stage: Any) -> list[str]:
    for name in ("labelCols", "labelCol"):
        value = stage.getOrDefault(name) if stage.hasParam(name) and stage.isDefined(name) else None
        if value:
            return [value] if isinstance(value, str) else value
    return []


def _select_feature_stages(stages: list[Any]) -> list[Any]:
    """Return the stages before the last predictor. An earlier predictor produces features, so it is audited."""
    predictor_indices = [
        i for i, stage in enumerate(stages) if _get_label_names(stage) and stage.hasParam("predictionCol")
    ]
    feature_stages = stages[: max(predictor_indices, default=len(stages))]
    if not feature_stages:
        raise InvalidParameterError(
            "pipeline has no stage before its predictor. Give a Pipeline with the stages that compute the features."
        )
    for stage in feature_stages:
        if isinstance(stage, Model) and _get_label_names(stage):
            warnings.warn(
                f"The stage {type(stage).__name__} is already fitted, so checkLeakage cannot refit it or detect its "
                "leaks. Replace it with its estimator.",
                stacklevel=3,
            )
    return feature_stages


def _test_features(
    labels: pd.Series, features: Iterator[Feature], label_name: str, false_alarm_rate: float
) -> pd.DataFrame:
    _require_rows(labels.nunique() > 1, len(labels), label_name)
    targets = binarize_label(labels)
    test = DependenceTest(targets)
    results = [
        (feature.column, feature.element, test.measure_feature(feature.values, feature.row_indices))
        for feature in features
    ]
    # Bonferroni's correction. An empty table means nothing unless a copy of the label would have been reported.
    log_feature_count = math.log(max(len(results), 1))
    min_log_e_value = log_feature_count - math.log(false_alarm_rate)
    label_copy = test.measure_feature(pd.factorize(labels, sort=True)[0])
    _require_rows(label_copy.log_e_value >= min_log_e_value, len(labels), label_name)
    rows = [
        (column, element, result.information, result.correlation, math.exp(log_feature_count - result.log_e_value))
        for column, element, result in results
        if result.log_e_value >= min_log_e_value
    ]
    table = pd.DataFrame(rows, columns=["column", "element", "information", "correlation", "p_value"])
    return table.sort_values("information", ascending=False, kind="stable", ignore_index=True)


def _require_rows(is_sufficient: bool, row_count: int, label_name: str) -> None:
    if not is_sufficient:
        raise InvalidDataError(
            f"No leak can be detected in {row_count:,} labelled rows with this distribution of {label_name!r}. "
            "Give more rows of at least two label values, or raise maxRows."
        )
