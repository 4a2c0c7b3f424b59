"""Joint effects of all inputs: crossed random effects, or ridge regression on their one-hot columns."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Literal

from pyspark.sql import DataFrame

from sparkenc._config.effects import DEFAULT_MAX_ITERATIONS
from sparkenc._encoders.mean import TargetType, name_class
from sparkenc._engine.schema.columns import ColumnResolver
from sparkenc._engine.schema.naming import resolve_conflicts
from sparkenc._engine.schema.resolution import TargetConfig
from sparkenc._engine.schema.spec import EffectSpec, FitSpec, SupervisedSpec
from sparkenc._engine.statistics.effects.fitting import add_effects
from sparkenc._engine.statistics.state import FittedStatistics
from sparkenc._engine.transform.context import ExpressionContext
from sparkenc._engine.transform.encoding import Encoding, RoundedSumEncoding, SumEncoding
from sparkenc._ml.model import EncoderModel
from sparkenc._ml.params import ValidatedParam
from sparkenc._ml.supervised import SupervisedEncoder, WeightedParams
from sparkenc._ml.validators import NAME, accept_by_column, accept_literal, accept_number
from sparkenc._persistence.content import ModelState
from sparkenc._text import suggest_name
from sparkenc.exceptions import InvalidParameterError

EffectMethod = Literal["kfold", "plain"]

_PENALTY = accept_number(1e-6)


@dataclass(frozen=True)
class EffectEncoding(Encoding):
    """One output per response."""

    kind = "effect"
    is_supervised = True

    def build_expressions(self, context: ExpressionContext) -> list[str]:
        return [context.format_effect(self.feature_index, index) for index in range(len(self.output_names))]


def build_total_encoding(statistics: FittedStatistics, name: str, step: float | None = None) -> Encoding:
    """Return the encoding that adds up a model's effects, and rounds their sum to any given `step`."""
    arguments = 0, _name_by_class(statistics, name), EffectEncoding.kind
    return RoundedSumEncoding(*arguments, step) if step else SumEncoding(*arguments)


def _name_by_class(statistics: FittedStatistics, prefix: str) -> list[str]:
    suffixes = [name_class(response) for response in statistics.layout.responses]
    return resolve_conflicts(prefix, suffixes, set()) if any(suffixes) else [prefix]


class _RandomEffectParams(WeightedParams):
    targetType: ValidatedParam[TargetType] = ValidatedParam(
        "auto",
        accept_literal(TargetType),
        'A number or boolean gives one effect, and text gives classes. "multiclass" treats numbers as classes.',
    )
    getTargetType, setTargetType = targetType.create_accessors()

    method: ValidatedParam[EffectMethod] = ValidatedParam(
        "kfold", accept_literal(EffectMethod), 'How training rows are encoded. "plain" leaks the label.'
    )
    getMethod, setMethod = method.create_accessors()

    penalty: ValidatedParam[float | Mapping[str, float] | None] = ValidatedParam(
        None,
        _PENALTY | accept_by_column(_PENALTY, "a dictionary of those by column"),
        """The ridge penalty, in rows or in the unit of `weightCol`. In a dictionary, a cross is named like
        `city_shop`. Any penalty that is not given is estimated from the data.""",
    )
    getPenalty, setPenalty = penalty.create_accessors()

    totalCol: ValidatedParam[str] = ValidatedParam("effect_total", NAME, "The output for the sum of all effects.")
    getTotalCol, setTotalCol = totalCol.create_accessors()

    tol: ValidatedParam[float | None] = ValidatedParam(
        None,
        accept_number(1e-12, 1),
        """The relative residual at which the solver stops. The default is 1e-8. For data so large that each iteration
        is a pass over the rows, it is 0.01, or 1e-4 if all penalties are fixed.""",
    )
    getTol, setTol = tol.create_accessors()

    maxIter: ValidatedParam[int] = ValidatedParam(
        DEFAULT_MAX_ITERATIONS,
        accept_number(1, integer=True),
        "The maximum number of iterations. If the solver has not converged by then, `fit` logs a warning.",
    )
    getMaxIter, setMaxIter = maxIter.create_accessors()

    def _get_target_config(self) -> TargetConfig:
        as_classes = self.getTargetType() == "multiclass"
        return replace(super()._get_target_config(), method=self.getMethod(), as_classes=as_classes)


class RandomEffectEncoderModel(EncoderModel, _RandomEffectParams):
    """A fitted `RandomEffectEncoder`."""

    @property
    def penalties(self) -> dict[str, Any]:
        """The penalty of each input and cross in the fit on all rows. With several classes, a list of them."""
        features, effects = self._statistics.spec.features, self._get_effect_spec()
        pairs = zip(effects.feature_indices, effects.penalties, strict=True)
        return {features[index].name: _unwrap_single(values) for index, values in pairs}

    @property
    def intercept(self) -> Any:
        """The prediction for a new row minus its total effect. With several classes, a list of them."""
        return _unwrap_single(self._get_effect_spec().intercepts)

    @property
    def numIterations(self) -> int:
        """The number of iterations that `fit` took."""
        return self._get_effect_spec().iteration_count

    @property
    def converged(self) -> bool:
        """Whether `fit` reached `tol` within `maxIter` iterations, for all rows and for every fold."""
        return self._get_effect_spec().has_converged

    def _get_effect_spec(self) -> EffectSpec:
        spec = self._statistics.spec
        assert isinstance(spec, SupervisedSpec) and spec.target.effects
        return spec.target.effects


def _unwrap_single(values: list[float]) -> float | list[float]:
    return values[0] if len(values) == 1 else list(values)


class RandomEffectEncoder(_RandomEffectParams, SupervisedEncoder[RandomEffectEncoderModel]):
    """Encodes a category as its effect on the label given all other inputs, in `<col>_effect`, out of fold.

    The effects are the coefficients of a ridge regression on the one-hot columns of all inputs and crosses, with a
    penalty for each. `effect_total` is their sum. An unseen category has the effect 0.

    Examples
    --------
    >>> rows = [("a", "x", 1.0), ("a", "y", 5.0), ("b", "x", 3.0), ("b", "y", 7.0), ("b", "y", 7.0)]
    >>> df = spark.createDataFrame(rows, ["shop", "item", "label"])
    >>> model = RandomEffectEncoder(inputCols=["shop", "item"], method="plain", penalty=0.001).fit(df)
    >>> [round(model.transform(df).first()[name], 2) for name in model.getOutputCols()]
    [-1.0, -2.0, -3.0]
    """

    _model_class = RandomEffectEncoderModel
    _output_suffix = "_effect"
    _allows_arrays = False

    def _resolve_spec(self, df: DataFrame, feature_columns: list[list[str]]) -> FitSpec:
        total_name, penalty = self.getTotalCol(), self.getPenalty()
        ColumnResolver(df).require_unused([*self._name_outputs(), total_name], "another totalCol")
        spec = super()._resolve_spec(df, feature_columns)
        feature_names = [feature.name for feature in spec.features]
        for name in penalty.keys() - set(feature_names) if isinstance(penalty, Mapping) else ():
            raise InvalidParameterError(
                f"penalty names {name!r}, which is no input or cross. {suggest_name(name, feature_names)}"
            )
        return spec

    def _compute_statistics(self, df: DataFrame, spec: FitSpec) -> FittedStatistics:
        penalty = self.getPenalty()
        penalties = [penalty.get(each.name) if isinstance(penalty, Mapping) else penalty for each in spec.features]
        effects = EffectSpec(list(range(len(spec.features))), penalties, self.getTol(), self.getMaxIter())
        return add_effects(df, super()._compute_statistics(df, spec), effects)

    def _build_encodings(
        self, statistics: FittedStatistics, feature_index: int, name: str, reserved_names: set[str]
    ) -> list[Encoding]:
        return [EffectEncoding(feature_index, _name_by_class(statistics, name))]

    def _create_model(self, df: DataFrame, state: ModelState, extra: dict[str, Any]) -> RandomEffectEncoderModel:
        total = build_total_encoding(state.statistics, self.getTotalCol())
        return super()._create_model(df, replace(state, encodings=[*state.encodings, total]), extra)
