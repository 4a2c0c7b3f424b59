"""The ranges of labels, weights, orders and folds: the aggregates that measure them, and their validation."""

import math
from dataclasses import replace
from typing import Any

import numpy as np
from pyspark.sql import DataFrame

from sparkenc._config.estimation import ESTIMATION
from sparkenc._config.limits import MAX_FOLDS, MAX_HALF_LIVES, MAX_MAGNITUDE
from sparkenc._engine.schema.columns import ColumnResolver
from sparkenc._engine.schema.labels import Label, build_unlabelled_error
from sparkenc._engine.schema.order import format_position
from sparkenc._engine.schema.rows import SPLIT_VALUE, WEIGHT, name_label_column, select_target_columns
from sparkenc._engine.schema.spec import SupervisedSpec, TargetSpec
from sparkenc._engine.spark import sql
from sparkenc.exceptions import InvalidDataError

TargetProfile = dict[str, Any]


def measure_profile(df: DataFrame, spec: SupervisedSpec) -> TargetProfile:
    """Run one job that reads only the target's columns."""
    aggregates = {"rows": "count(*)"} | {
        f"{function}_{name}": f"{function}({value})"
        for name, value in list_profiled_values(spec.target).items()
        for function in ("count", "min", "max")
    }
    row = select_profiled_columns(df, spec).selectExpr(*aggregates.values()).collect()[0]
    return dict(zip(aggregates, row, strict=True))


def summarize_values(columns: dict[str, list[float | None]]) -> TargetProfile:
    """Return the profile of collected values. As in Spark, NaN is the largest."""
    profile: TargetProfile = {}
    for name, column in columns.items():
        values = np.sort([value for value in column if value is not None]).tolist()
        low, high = (values[0], values[-1]) if values else (None, None)
        profile |= {"rows": len(column), f"count_{name}": len(values), f"min_{name}": low, f"max_{name}": high}
    return profile


def select_profiled_columns(df: DataFrame, spec: SupervisedSpec) -> DataFrame:
    return df.selectExpr(*sql.format_aliases(select_target_columns(ColumnResolver(df), spec)))


def list_profiled_values(target: TargetSpec) -> dict[str, str]:
    """Return SQL over the columns of `select_target_columns` for the numbers whose count and range are a profile."""
    values = {}
    for index, label in enumerate(target.labels):
        value = name_label_column(index)
        values[f"y{index}"] = f"IF({value} IS NULL, NULL, 0D)" if label.output_classes else value
    if target.weight_column:
        values["weight"] = WEIGHT
    if target.order:
        values["order"] = format_position(target.order)
    if target.fold_column:
        values["fold"] = f"IF({SPLIT_VALUE} = rint({SPLIT_VALUE}), {SPLIT_VALUE}, NULL)"
    return values


def estimate_target(target: TargetSpec, profile: TargetProfile) -> TargetSpec | None:
    """Return `target` with centers from the profile of some rows. It holds unless a row `format_is_outlier`.

    Return None if these rows do not suffice, or if the range of an order or of fold numbers is needed.
    """
    if target.order or target.fold_column:
        return None
    labels = []
    for index, label in enumerate(target.labels):
        low, high = profile[f"min_y{index}"], profile[f"max_y{index}"]
        if low is None or max(-low, high) > MAX_MAGNITUDE or _is_range_too_wide(target, low, high):
            return None
        labels.append(_set_center(label, _clamp_zero(low, high)))
    return replace(target, labels=labels)


def format_is_outlier(target: TargetSpec) -> str:
    """Return SQL for whether a row's label is too far from its center, or its weight is invalid."""
    max_distance = sql.format_double(_get_max_distance(target))
    conditions = [
        f"abs({name_label_column(index)} - {sql.format_double(label.center)}) > {max_distance}"
        for index, label in enumerate(target.labels)
        if not label.output_classes
    ]
    if target.weight_column:
        conditions.append(f"NOT coalesce({WEIGHT} BETWEEN 0 AND {sql.format_double(MAX_MAGNITUDE)}, false)")
    return f"({' OR '.join(conditions or ['false'])})"


def apply_profile(df: DataFrame, target: TargetSpec, profile: TargetProfile, is_first_batch: bool) -> TargetSpec:
    """Validate the profile of `df`, and return `target` with it. Only the first batch sets centers and folds."""
    labels = []
    for index, label in enumerate(target.labels):
        if is_first_batch and not profile[f"count_y{index}"]:
            raise build_unlabelled_error(label.column.name)
        if profile[f"count_y{index}"] and not label.output_classes:
            low, high = profile[f"min_y{index}"], profile[f"max_y{index}"]
            if max(-low, high) > MAX_MAGNITUDE:
                raise InvalidDataError(
                    f"The label {label.column.name!r} holds {max(low, high, key=abs)}, which is infinite or beyond "
                    f"{MAX_MAGNITUDE}. Drop those rows, or set their label to null."
                )
            label = _center_label(df, target, label, low, high) if is_first_batch else label
        labels.append(label)
    has_unlabelled_rows = any(profile[f"count_y{index}"] < profile["rows"] for index in range(len(labels)))
    target = replace(target, labels=labels, has_unlabelled_rows=target.has_unlabelled_rows or has_unlabelled_rows)
    if target.weight_column:
        _require_range(profile, "weight", f"weightCol {target.weight_column!r}", 0, "a finite weight of at least 0")
    if target.order:
        _require_range(profile, "order", f"orderCol {target.order.name!r}", -MAX_MAGNITUDE, "a time or position")
        target = _extend_span(target, [profile["min_order"], profile["max_order"]])
    if target.fold_column:
        _require_range(profile, "fold", f"foldCol {target.fold_column!r}", -(2**31), "an integer fold number")
        target = _apply_fold_range(target, int(profile["min_fold"]), int(profile["max_fold"]), is_first_batch)
    return target


def _center_label(df: DataFrame, target: TargetSpec, label: Label, low: float, high: float) -> Label:
    """Center on the point of the range that is nearest to zero, or of the interquartile range if that is needed."""
    center = _clamp_zero(low, high)
    if target.quantiles:  # These are not summed.
        return replace(label, center=center)
    if _is_range_too_wide(target, low, high):
        value = label.read_value(ColumnResolver(df))
        lower, upper = df.selectExpr(f"percentile_approx({value}, array(0.25, 0.75), 100)").collect()[0][0]
        center = _truncate_offset(_clamp_zero(lower, upper)) or center
    return _set_center(label, center)


def _clamp_zero(low: float, high: float) -> float:
    return min(max(0.0, low), high)


def _get_max_distance(target: TargetSpec) -> float:
    return ESTIMATION.current.max_squared_distance if target.sums_squares else ESTIMATION.current.max_summed_distance


def _is_range_too_wide(target: TargetSpec, low: float, high: float) -> bool:
    center = _clamp_zero(low, high)
    return max(center - low, high - center) > _get_max_distance(target)


def _set_center(label: Label, center: float) -> Label:
    return replace(label, center=center, offset=_truncate_offset(center))


def _truncate_offset(value: float) -> float:
    return value - math.fmod(value, ESTIMATION.current.label_offset_step)


def _require_range(profile: TargetProfile, name: str, subject: str, minimum: float, expected: str) -> None:
    null_count = profile["rows"] - profile[f"count_{name}"]
    low, high = profile[f"min_{name}"], profile[f"max_{name}"]
    if null_count:
        problem = f"is null{' or fractional' if name == 'fold' else ''} in {null_count:,} rows"
    elif low < minimum or math.isnan(high) or high > MAX_MAGNITUDE:
        problem = f"holds {low if low < minimum else high}"
    else:
        return
    raise InvalidDataError(f"{subject} {problem}. Give every row {expected}, or drop those rows.")


def _extend_span(target: TargetSpec, positions: list[float]) -> TargetSpec:
    start, end = min(positions + target.order_span), max(positions + target.order_span)
    if target.half_life and (end - start) / target.half_life > MAX_HALF_LIVES:
        raise InvalidDataError(
            f"orderCol spans {(end - start) / target.half_life:,.0f} times halfLife, and the "
            f"limit is {MAX_HALF_LIVES:,}. Lengthen halfLife, or drop the oldest rows."
        )
    return replace(target, order_span=[start, end])


def _apply_fold_range(target: TargetSpec, low: int, high: int, is_first_batch: bool) -> TargetSpec:
    first_fold, fold_count = (low, MAX_FOLDS) if is_first_batch else (target.first_fold, target.fold_count)
    if low < first_fold or high >= first_fold + fold_count:
        raise InvalidDataError(
            f"foldCol {target.fold_column!r} runs from {low} to {high}, and only {first_fold} to "
            f"{first_fold + fold_count - 1} are allowed. Renumber the folds, or use foldBy for groups."
        )
    return replace(target, first_fold=low, fold_count=high - low + 1) if is_first_batch else target
