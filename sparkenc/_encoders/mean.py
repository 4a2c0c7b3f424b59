"""Mean, or target, encoding: plain, smoothed, K-fold, expanding and leave-one-out."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

from pyspark.sql import DataFrame

from sparkenc._engine.schema.naming import (
    build_category_suffix,
    build_prefix,
    resolve_conflicts,
)
from sparkenc._engine.schema.resolution import TargetConfig
from sparkenc._engine.schema.spec import FitSpec
from sparkenc._engine.schema.time_spec import TimeConfig
from sparkenc._engine.spark import sql
from sparkenc._engine.statistics.layout import Response
from sparkenc._engine.statistics.state import FittedStatistics
from sparkenc._engine.transform.context import ExpressionContext
from sparkenc._engine.transform.encoding import Encoding, saved_as
from sparkenc._ml.params import ValidatedParam
from sparkenc._ml.supervised import SupervisedEncoder, SupervisedParams
from sparkenc._ml.updatable import UpdatableModel
from sparkenc._ml.validators import NAMES, accept_by_column, accept_list, accept_literal, accept_number
from sparkenc.exceptions import InvalidParameterError

TargetType = Literal["auto", "multiclass"]
Statistic = Literal["mean", "std", "count", "sum", "recency"]
Blending = Literal["additive", "sigmoid"]

_MAX_EXPONENT = 600  # Keeps `exp` times any weight finite.


def format_blend(total: str, weight: str, prior: str, smoothing: str) -> str:
    """Return (S + a * p) / (n + a), or p where n + a is 0. The prior p, which may be long, occurs once."""
    prior_share = f"coalesce(try_divide({smoothing}, {weight} + {smoothing}), 1D)"
    return f"(coalesce(try_divide({total}, {weight} + {smoothing}), 0D) + {prior} * {prior_share})"


def _format_overall(context: ExpressionContext, response_index: int, sum_name: str) -> str:
    """Return the average of one of the sums over all categories."""
    sums = context.format_sums(None, response_index)
    return f"coalesce(try_divide({getattr(sums, sum_name)}, {sums.weight}), 0D)"


def name_class(response: Response) -> str:
    """Return the end of the output's name for one of several classes, or "" if the label has a single response."""
    label, class_name = response.label, response.class_name or ""
    if len(label.output_classes) <= 1:
        return ""
    is_text = label.column.sql_type == "string"
    return build_category_suffix([class_name], ["string"]) if is_text else re.sub(r"\W", "_", class_name)


@dataclass(frozen=True)
class MeanEncoding(Encoding):
    """One output per statistic and response. A `smoothing` of None is estimated.

    `jitter` has, per response, how far a training row's mean may move, in standard errors for a label of variance 1.
    The rows of a category and fold otherwise share one value, from which a tree can learn that fold's labels.
    """

    smoothing: float | None = saved_as("smoothing")
    prior: float | None = saved_as("prior", None)
    parent_indices: Sequence[int] = saved_as("parents", ())
    stats: Sequence[str] = saved_as("stats", ("mean",))
    inflection_point: float | None = saved_as("inflection", None)
    jitter: Sequence[float] = saved_as("jitter", ())

    kind = "mean"
    is_supervised = True
    has_variants = True

    @property
    def feature_hierarchy(self) -> list[int]:
        return [self.feature_index, *self.parent_indices]

    def build_expressions(self, context: ExpressionContext) -> list[str]:
        builders = {
            "mean": self._format_mean,
            "std": self._format_deviation,
            "count": self._format_count,
            "sum": self._format_sum,
        }
        response_indices = range(len(context.statistics.layout.responses))
        return [builders[stat](context, index) for stat in self.stats for index in response_indices]

    def _format_count(self, context: ExpressionContext, response_index: int) -> str:
        return context.format_sums(self.feature_index, response_index).weight

    def _format_sum(self, context: ExpressionContext, response_index: int) -> str:
        sums = context.format_sums(self.feature_index, response_index)
        offset = context.statistics.layout.responses[response_index].label.offset
        return f"{sums.total} + {sql.format_double(offset)} * {sums.weight}"

    def _format_mean(self, context: ExpressionContext, response_index: int) -> str:
        offset = context.statistics.layout.responses[response_index].label.offset
        prior = None if self.prior is None else sql.format_double(self.prior - offset)
        mean = self._format_smoothed(context, response_index, "total", prior)
        mean = f"({mean} + {sql.format_double(offset)})" if offset else mean
        if not self.jitter:
            return context.add_noise(mean, self.feature_index, response_index)
        weight = context.format_sums(self.feature_index, response_index).weight
        smoothing = self._format_smoothing(context, self.feature_index, response_index)
        standard_error = f"coalesce(try_divide(sqrt({weight}), {weight} + {smoothing}), 0D)"
        amplitude = f"{sql.format_double(self.jitter[response_index])} * {standard_error}"
        return context.add_noise(mean, self.feature_index, response_index, amplitude)

    def _format_deviation(self, context: ExpressionContext, response_index: int) -> str:
        return f"sqrt({self._format_smoothed(context, response_index, 'squared_deviations')})"

    def _format_smoothed(
        self, context: ExpressionContext, response_index: int, sum_name: str, prior: str | None = None
    ) -> str:
        """Return the average of a sum, shrunk toward that of each parent in turn, and finally toward the prior."""
        value = prior or _format_overall(context, response_index, sum_name)
        for index in reversed(self.feature_hierarchy):
            sums = context.format_sums(index, response_index)
            smoothing = self._format_smoothing(context, index, response_index)
            value = format_blend(getattr(sums, sum_name), sums.weight, value, smoothing)
        return value

    def _format_smoothing(self, context: ExpressionContext, feature_index: int, response_index: int) -> str:
        if self.smoothing is None:
            return context.format_smoothing(feature_index, response_index)
        smoothing = sql.format_double(self.smoothing)
        if self.inflection_point is None:
            return smoothing
        # Equivalent to weighing the category's mean by 1 / (1 + exp((inflection_point - weight) / smoothing)).
        weight = context.format_sums(feature_index, response_index).weight
        exponent = f"({sql.format_double(self.inflection_point)} - {weight}) / {smoothing}"
        return f"({weight} * exp(least({exponent}, {_MAX_EXPONENT})))"


@dataclass(frozen=True)
class RoundedMeanEncoding(MeanEncoding):
    """Means that differ from the prior by a multiple of `step`. Tuning selects them."""

    step: float = saved_as("step", 1.0)

    kind = "rounded_mean"

    def _format_mean(self, context: ExpressionContext, response_index: int) -> str:
        offset = sql.format_double(context.statistics.layout.responses[response_index].label.offset)
        overall = f"({_format_overall(context, response_index, 'total')} + {offset})"
        prior = overall if self.prior is None else sql.format_double(self.prior)
        distance = f"{super()._format_mean(context, response_index)} - {prior}"
        return f"{prior} + {sql.format_rounded(distance, sql.format_double(self.step))}"


@dataclass(frozen=True)
class RecencyEncoding(Encoding):
    kind = "recency"

    def build_expressions(self, context: ExpressionContext) -> list[str]:
        return [context.format_recency(self.feature_index)]


class MeanParams(SupervisedParams):
    targetType: ValidatedParam[TargetType] = ValidatedParam(
        "auto",
        accept_literal(TargetType),
        'A number or boolean gives one mean, and text gives classes. "multiclass" treats numbers as classes.',
    )
    getTargetType, setTargetType = targetType.create_accessors()

    smoothing: ValidatedParam[float | Literal["auto"]] = ValidatedParam(
        5.0,
        accept_number(0) | accept_literal(Literal["auto"]),
        'The weight of the prior, in rows. "auto" estimates it per column from the variances.',
    )
    getSmoothing, setSmoothing = smoothing.create_accessors()

    prior: ValidatedParam[float | None] = ValidatedParam(
        None, accept_number(), "What rare and unseen categories shrink toward. The default is the label's mean."
    )
    getPrior, setPrior = prior.create_accessors()

    def _get_target_config(self) -> TargetConfig:
        return replace(
            super()._get_target_config(),
            as_classes=self.getTargetType() == "multiclass",
            estimates_smoothing=self.getSmoothing() == "auto",
        )

    def _has_fixed_prior(self) -> bool:
        return self.getPrior() is not None


class _MeanEncoderParams(MeanParams):
    labelCols: ValidatedParam[list[str] | None] = ValidatedParam(
        None, NAMES, "Several labels in one pass, in place of `labelCol`: `<col>_mean_<label>`."
    )
    getLabelCols, setLabelCols = labelCols.create_accessors()

    stats: ValidatedParam[list[Statistic]] = ValidatedParam(
        ["mean"],
        accept_list(accept_literal(Statistic), "a list out of 'mean', 'std', 'count', 'sum' and 'recency'"),
        """The statistics to give, as `<col>_mean` and so on. "recency" needs `orderCol`: it is the time since the
        category's latest visible period, in days for times, or -1 if there is none.""",
    )
    getStats, setStats = stats.create_accessors()

    parents: ValidatedParam[dict[str, list[str]] | None] = ValidatedParam(
        None,
        accept_by_column(NAMES, "a dictionary such as {'postcode': ['city', 'region']}"),
        "An input's coarser columns, nearest first. Each level shrinks toward the next, not the overall mean.",
    )
    getParents, setParents = parents.create_accessors()

    blending: ValidatedParam[Blending] = ValidatedParam(
        "additive",
        accept_literal(Blending),
        '"sigmoid" weighs a mean by 1 / (1 + exp((inflectionPoint - n) / smoothing)).',
    )
    getBlending, setBlending = blending.create_accessors()

    inflectionPoint: ValidatedParam[float] = ValidatedParam(
        20.0, accept_number(0), "With sigmoid blending, the count at which mean and prior have equal weight."
    )
    getInflectionPoint, setInflectionPoint = inflectionPoint.create_accessors()

    def _get_target_config(self) -> TargetConfig:
        config = super()._get_target_config()
        return replace(config, label_columns=self._list_names("labelCol"), sums_squares="std" in self.getStats())

    def _get_time_config(self) -> TimeConfig:
        return replace(super()._get_time_config(), tracks_recency="recency" in self.getStats())

    def _validate_params(self) -> None:
        super()._validate_params()
        if self.isSet("labelCol"):
            self._require_exclusive("labelCol", "labelCols")
        if self.getBlending() == "sigmoid" and self.getSmoothing() in (0, "auto"):
            raise InvalidParameterError(f"blending='sigmoid' needs a smoothing above 0, not {self.getSmoothing()!r}.")


class MeanEncoderModel(UpdatableModel, _MeanEncoderParams):
    """A fitted `MeanEncoder`."""


class MeanEncoder(_MeanEncoderParams, SupervisedEncoder[MeanEncoderModel]):
    """Encodes a category as the label's smoothed mean, in `<col>_mean`. No training row sees its own label.

    Examples
    --------
    >>> rows = [("a", 0, 1.0), ("a", 1, 0.0), ("b", 0, 1.0), ("b", 1, 1.0)]
    >>> df = spark.createDataFrame(rows, ["city", "fold", "label"])
    >>> model = MeanEncoder(inputCol="city", foldCol="fold", smoothing=0).fit(df)
    >>> [row.city_mean for row in model.transform(df).collect()]
    [0.0, 1.0, 1.0, 1.0]
    >>> model.transform(spark.createDataFrame([("a",)], ["city"])).first().city_mean
    0.5
    """

    _model_class = MeanEncoderModel
    _output_suffix = "_mean"

    def _list_named_columns(self) -> list[str]:
        return super()._list_named_columns() + [name for names in (self.getParents() or {}).values() for name in names]

    def _resolve_spec(self, df: DataFrame, feature_columns: list[list[str]]) -> FitSpec:
        """A child is keyed by its whole path, so two towns of one name in two regions stay distinct."""
        parents, input_names = self.getParents() or {}, self._list_input_names()
        if unknown_names := [name for name in parents if name not in input_names]:
            raise InvalidParameterError(
                f"parents names {unknown_names[0]!r}, which is not among inputCols={input_names!r}."
            )
        paths = [[name, *self._expand_names(parents.get(name, []))] for name in input_names]
        ancestors = [path[depth:] for path in paths for depth in range(1, len(path))]
        spec = super()._resolve_spec(df, paths + feature_columns[len(input_names) :] + ancestors)
        children = [replace(feature, name=name) for name, feature in zip(input_names, spec.features, strict=False)]
        return replace(spec, features=children + spec.features[len(children) :])

    def _build_encodings(
        self, statistics: FittedStatistics, feature_index: int, name: str, reserved_names: set[str]
    ) -> list[Encoding]:
        smoothing, features = self.getSmoothing(), statistics.spec.features
        stat_names = {
            stat: name if stat == "mean" else f"{name.removesuffix('_mean')}_{stat}" for stat in self.getStats()
        }
        recency: list[Encoding] = (
            [RecencyEncoding(feature_index, [stat_names.pop("recency")])] if "recency" in stat_names else []
        )
        stats, prefixes = list(stat_names), list(stat_names.values())
        suffixes = [self._name_response(response) for response in statistics.layout.responses]
        names = [output for prefix in prefixes for output in resolve_conflicts(prefix, suffixes, set())]
        paths = [feature.input_indices for feature in features]
        depth = len(self._expand_names((self.getParents() or {}).get(features[feature_index].name, [])))
        encoding = MeanEncoding(
            feature_index,
            names if any(suffixes) else prefixes,
            smoothing=None if smoothing == "auto" else smoothing,
            prior=self.getPrior(),
            parent_indices=[paths.index(paths[feature_index][level + 1 :]) for level in range(depth)],
            stats=stats,
            inflection_point=self.getInflectionPoint() if self.getBlending() == "sigmoid" else None,
        )
        return [encoding, *recency] if stats else recency

    def _name_response(self, response: Response) -> str:
        label_name = build_prefix([response.label.column.name]) if self.getLabelCols() else ""
        return "_".join(filter(None, [label_name, name_class(response)]))
