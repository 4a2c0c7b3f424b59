"""From parameter values and a DataFrame's schema to a fit specification."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from pyspark.sql import DataFrame

from sparkenc._engine.schema.categories import Feature, InputColumn
from sparkenc._engine.schema.columns import ColumnResolver
from sparkenc._engine.schema.labels import resolve_label
from sparkenc._engine.schema.spec import FitSpec, MinCount, SupervisedSpec, TargetSpec
from sparkenc._engine.schema.sql_types import is_numeric
from sparkenc._engine.schema.text import NO_TEXT_RULES, TextRules
from sparkenc._engine.schema.time_spec import TimeConfig, resolve_time
from sparkenc._engine.spark.capabilities import get_time_zone
from sparkenc.exceptions import InvalidParameterError, InvalidTypeError


@dataclass(frozen=True)
class CategoryConfig:
    """What counts as one category. A name in `derived_inputs` denotes that input, and not a column."""

    min_count: MinCount = 1
    max_categories: int | None = None
    text_rules: TextRules = NO_TEXT_RULES
    allows_arrays: bool = True
    handle_missing: str = "category"
    derived_inputs: Mapping[str, InputColumn] = field(default_factory=dict)


@dataclass(frozen=True)
class TargetConfig:
    """The parameters that concern labels, with columns given by name."""

    label_columns: Sequence[str]
    as_classes: bool = False
    positive_label: object = None
    method: str = "kfold"
    fold_count: int = 5
    seed: int = 42
    weight_column: str | None = None
    order_column: str | None = None
    fold_by: Sequence[str] = ()
    fold_column: str | None = None
    stratify: bool = False
    id_columns: Sequence[str] = ()
    noise: float = 0.0
    quantiles: Sequence[float] = ()
    sums_squares: bool = False
    estimates_smoothing: bool = False


def resolve_features(df: DataFrame, feature_columns: Sequence[Sequence[str]], config: CategoryConfig) -> FitSpec:
    """Return a specification with a feature for each list of column names."""
    columns, inputs = ColumnResolver(df), dict[str, InputColumn]()
    for names in feature_columns:
        parameter, allows_arrays = ("inputCols", config.allows_arrays) if len(names) == 1 else ("crosses", False)
        for name in names:
            inputs[name] = config.derived_inputs.get(name) or InputColumn.from_column(
                columns, name, parameter, allows_arrays
            )
    indices = {name: index for index, name in enumerate(inputs)}
    features = [Feature("_".join(names), [indices[name] for name in names]) for names in feature_columns]
    has_timestamps = any(column.sql_type == "timestamp" for column in inputs.values())
    time_zone = get_time_zone(df.sparkSession) if has_timestamps else "UTC"
    spec = FitSpec(
        list(inputs.values()),
        features,
        config.min_count,
        config.max_categories,
        config.text_rules,
        time_zone,
        handle_missing=config.handle_missing,
    )
    return _add_total_feature(spec) if all(column.is_array for column in spec.inputs) else spec


def resolve_target(df: DataFrame, config: TargetConfig) -> TargetSpec:
    columns = ColumnResolver(df)
    for parameter, name in [("weightCol", config.weight_column), ("foldCol", config.fold_column)]:
        if name and not is_numeric(sql_type := InputColumn.from_column(columns, name, parameter).sql_type):
            raise InvalidTypeError(f"{parameter} {name!r} holds {sql_type} values. Cast it to a number.")
    order = resolve_order(columns, config.order_column) if config.order_column else None
    return TargetSpec(
        method=config.method,
        fold_count=config.fold_count,
        seed=config.seed,
        weight_column=config.weight_column,
        order=order,
        fold_by=[InputColumn.from_column(columns, name, "foldBy") for name in config.fold_by],
        fold_column=config.fold_column,
        stratify=config.stratify and config.method == "kfold",
        id_columns=list(config.id_columns),
        noise=config.noise,
        quantiles=list(config.quantiles),
        sums_squares=config.sums_squares or config.estimates_smoothing,
        estimates_smoothing=config.estimates_smoothing,
        # Last, so that the checks above fail before any job runs.
        labels=[resolve_label(df, name, config.as_classes, config.positive_label) for name in config.label_columns],
    )


def attach_target(spec: FitSpec, target: TargetSpec) -> SupervisedSpec:
    """Return `spec` with `target`, after checking that its inputs can be encoded from these labels."""
    label_names = [name.lower() for name in target.label_names]
    for column in spec.inputs:
        if column.source_name.lower() in label_names:
            raise InvalidParameterError(f"The label {column.name!r} is among the columns to encode. Remove it there.")
        if column.is_array and target.method == "expanding":
            raise InvalidTypeError(f"The array column {column.name!r} has no expanding mean. Use method='kfold'.")
    return (_add_total_feature(spec) if target.quantiles else spec).with_target(target)


def attach_time(df: DataFrame, spec: FitSpec, config: TimeConfig) -> FitSpec:
    """Return `spec` with the specification of its history, if `config` has an order column."""
    order = resolve_order(ColumnResolver(df), config.order_column) if config.order_column else None
    if config.tracks_recency and spec.groups_infrequent:
        raise InvalidParameterError("stats=['recency'] cannot go with minCount or maxCategories. Drop one.")
    return replace(spec, time=resolve_time(config, order))


def resolve_order(columns: ColumnResolver, name: str) -> InputColumn:
    order = InputColumn.from_column(columns, name, "orderCol")
    if order.sql_type in ("string", "boolean"):
        raise InvalidTypeError(
            f"orderCol {order.name!r} holds {order.sql_type} values, whose order may not be that of time. "
            "Convert it to a number, a date or a timestamp, for instance with to_timestamp."
        )
    return order


def _add_total_feature(spec: FitSpec) -> FitSpec:
    """Add a feature without inputs, for when no other table adds up to the data as a whole."""
    total_feature = Feature("", [])
    return spec if total_feature in spec.features else replace(spec, features=[*spec.features, total_feature])
