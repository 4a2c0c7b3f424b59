"""The encoder that selects among the others."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Literal

from pyspark.sql import DataFrame
from pyspark.sql.types import BooleanType, NumericType

from sparkenc._encoders.mean import MeanEncoding, MeanParams, RoundedMeanEncoding
from sparkenc._encoders.random_effect import RandomEffectEncoder, build_total_encoding
from sparkenc._encoders.registry import ENCODERS_BY_KIND
from sparkenc._engine.schema.columns import ColumnResolver
from sparkenc._engine.schema.naming import (
    number_repeats,
)
from sparkenc._engine.schema.resolution import attach_target, attach_time, resolve_features
from sparkenc._engine.schema.spec import EffectSpec, TargetSpec
from sparkenc._engine.spark import sql
from sparkenc._engine.statistics.codes import CodeAssignment
from sparkenc._engine.statistics.effects.fitting import add_effects
from sparkenc._engine.statistics.fitting import finalize_statistics
from sparkenc._engine.statistics.state import FittedStatistics
from sparkenc._engine.transform.encoding import expand_variants, list_output_names
from sparkenc._ml.coded import CodedEncoder
from sparkenc._ml.explanation import Explanation
from sparkenc._ml.model import describe_row_key
from sparkenc._ml.params import ValidatedParam
from sparkenc._ml.supervised import SupervisedEncoder
from sparkenc._ml.updatable import UpdatableModel
from sparkenc._ml.validators import BOOLEAN, NAME, NAMES, accept_by_column, accept_list, accept_literal, accept_number
from sparkenc._persistence.content import ModelState, SavedContent
from sparkenc._selection.profile import ProfileConfig, profile_columns
from sparkenc._selection.rules import SizeRules
from sparkenc._selection.tuning import EncodingPlan, TuningConfig, tune_plan
from sparkenc.exceptions import InvalidTypeError

if TYPE_CHECKING:
    from typing_extensions import Self

ModelType = Literal["tree", "linear"]
EncodingChoice = Literal["onehot", "label", "frequency", "mean", "binary", "hashing", "contrast", "skip"]

_CHOICE = accept_literal(EncodingChoice)


class _CategoricalParams(MeanParams):
    modelType: ValidatedParam[ModelType] = ValidatedParam(
        "tree", accept_literal(ModelType), 'The kind of model that follows. "linear" never gets label codes.'
    )
    getModelType, setModelType = modelType.create_accessors()

    encodings: ValidatedParam[Mapping[str, EncodingChoice | Sequence[EncodingChoice]] | None] = ValidatedParam(
        None,
        accept_by_column(accept_list(_CHOICE, ""), f"a dictionary from column to one or more of {_CHOICE.description}"),
        "Your own choice for some columns, such as {'zip': ['mean', 'frequency'], 'name': 'skip'}.",
    )
    getEncodings, setEncodings = encodings.create_accessors()

    fewLevels: ValidatedParam[int] = ValidatedParam(
        20, accept_number(1, 1000, integer=True), "The highest cardinality that counts as low."
    )
    getFewLevels, setFewLevels = fewLevels.create_accessors()

    smallRows: ValidatedParam[int] = ValidatedParam(
        1000, accept_number(0, integer=True), "Data with fewer rows is small."
    )
    getSmallRows, setSmallRows = smallRows.create_accessors()

    largeRows: ValidatedParam[int] = ValidatedParam(
        50_000, accept_number(0, integer=True), "Data with at least this many rows is large."
    )
    getLargeRows, setLargeRows = largeRows.create_accessors()

    tune: ValidatedParam[bool] = ValidatedParam(
        False,
        BOOLEAN,
        "Try crosses, effects, decay, windows, smoothing, the method and rounding, and keep those that validate.",
    )
    getTune, setTune = tune.create_accessors()

    maxCrosses: ValidatedParam[int | None] = ValidatedParam(
        None,
        accept_number(0, 500, integer=True),
        "The most crosses that tuning adds. The default is 48, and at most 8 with `orderCol` or beyond 500,000 rows.",
    )
    getMaxCrosses, setMaxCrosses = maxCrosses.create_accessors()

    allowEffects: ValidatedParam[bool] = ValidatedParam(
        True, BOOLEAN, "Whether tuning may add joint effects, or output only their sum. Such a model has no `update`."
    )
    getAllowEffects, setAllowEffects = allowEffects.create_accessors()

    featuresCol: ValidatedParam[str | None] = ValidatedParam(
        None, NAME, "Also assemble the outputs, and then `numericCols`, into this vector."
    )
    getFeaturesCol, setFeaturesCol = featuresCol.create_accessors()

    numericCols: ValidatedParam[list[str] | None] = ValidatedParam(
        None,
        NAMES,
        "Numeric columns for `featuresCol`, where null becomes NaN. Tuning may cross their bins with inputs.",
    )
    getNumericCols, setNumericCols = numericCols.create_accessors()


class CategoricalEncoderModel(UpdatableModel, _CategoricalParams):
    """A fitted `CategoricalEncoder`."""

    _explanation = Explanation([], "")

    def explain(self) -> Explanation:
        """Return a table of each column's levels, the encodings that were selected and the reason."""
        cardinalities = {entry["column"]: entry["levels"] for entry in self.describe() if entry["levels"]}
        rows = [row | {"levels": cardinalities.get(row["column"], row["levels"])} for row in self._explanation.rows]
        return Explanation(rows, self._explanation.settings)

    def _get_content(self) -> SavedContent:
        content, explanation = super()._get_content(), self._explanation
        saved = {"rows": explanation.rows, "settings": explanation.settings}
        return replace(content, extra=content.extra | {"explanation": saved})

    @classmethod
    def _from_content(cls, uid: str, content: SavedContent) -> Self:
        model, saved = super()._from_content(uid, content), content.extra["explanation"]
        model._explanation = Explanation(saved["rows"], saved["settings"])
        return model


class CategoricalEncoder(_CategoricalParams, SupervisedEncoder[CategoricalEncoderModel]):
    """Selects encodings for each column. Without `inputCols` it takes the text and boolean columns.

    Examples
    --------
    >>> df = spark.createDataFrame([("a", "x", 1), ("b", "x", 0)], ["city", "land", "label"])
    >>> CategoricalEncoder(labelCol="label").fit(df).explain()
    column  levels  encoding  reason
    city         2  onehot    up to 20 levels, under 1,000 rows
    land         1  skipped   it is constant
    """

    _model_class = CategoricalEncoderModel
    _output_suffix = ""

    def _fit_batch(self, df: DataFrame) -> CategoricalEncoderModel:
        self._check_vector_columns(df)
        target = self._resolve_target(df) if self._uses_label(df) else None
        profile = profile_columns(df, self._get_profile_config(target))
        plan = EncodingPlan(
            profile.candidates, target, self._get_category_config(), self._get_time_config(), self.getSmoothing()
        )
        rules = self._get_size_rules(target)
        if self.getTune():
            plan = tune_plan(df, profile, plan, self._get_tuning_config(df, rules))
        spec = resolve_features(df, [each.columns for each in plan.candidates], plan.category_config)
        spec = attach_time(df, spec, plan.time_config)
        if plan.target and any(rules.may_need_label(each, profile.row_count) for each in plan.candidates):
            spec = attach_target(spec, plan.target)
        statistics = self._aggregate_rows(df, spec)
        candidates = [
            rules.select_encodings(replace(each, cardinality=statistics.tables[index].cardinality), profile.row_count)
            for index, each in enumerate(plan.candidates)
        ]
        state = self._build_state(df, statistics, replace(plan, candidates=candidates))
        output_names = list_output_names(state.encodings)
        vector_name = self.getFeaturesCol()
        has_means = any(encoding.is_supervised for encoding in state.encodings)
        method = [f"{plan.description} {describe_row_key(statistics)}".strip()] if has_means else []
        extra = {
            "vectors": {vector_name: output_names + (self.getNumericCols() or [])} if vector_name else {},
            "explanation": {
                "rows": [each.describe_choice() for each in candidates + profile.skipped],
                "settings": "\n".join([*method, *plan.tuning_log]),
            },
        }
        return self._create_model(df, state, extra)

    def _list_named_columns(self) -> list[str]:
        """Without `inputCols`, a dictionary in `numBins` or `dateParts` names further inputs."""
        cross_names = ["_".join(cross) for cross in self.getCrosses() or []]
        names = super()._list_named_columns() + [name for name in self.getEncodings() or {} if name not in cross_names]
        if self._list_names("inputCol"):
            return names
        listed = [
            name for value in (self.getNumBins(), self.getDateParts()) if isinstance(value, dict) for name in value
        ]
        return names + listed + (self.getNumericCols() or [])

    def _uses_label(self, df: DataFrame) -> bool:
        requests_mean = any("mean" in kinds for kinds in (self.getEncodings() or {}).values())
        return self.isSet("labelCol") or self.getTune() or requests_mean or self.getLabelCol() in ColumnResolver(df)

    def _check_vector_columns(self, df: DataFrame) -> None:
        columns = ColumnResolver(df)
        for name in self.getNumericCols() or []:
            if not isinstance(columns.resolve_column(name, "numericCols")[1], NumericType | BooleanType):
                raise InvalidTypeError(f"numericCols names {name!r}, which is not numeric. Cast it, or encode it.")
        columns.require_unused(list(filter(None, [self.getFeaturesCol()])))

    def _get_profile_config(self, target: TargetSpec | None) -> ProfileConfig:
        return ProfileConfig(
            input_columns=self._list_input_names(),
            excluded_columns=[
                *(self.getNumericCols() or []),
                *(target.label_names + target.split_columns if target else []),
                *(self.getIdCols() or []),
            ],
            crosses=self._list_crosses(),
            chosen_encodings={
                name: kinds for key, kinds in (self.getEncodings() or {}).items() for name in self._expand_names([key])
            },
            prefixes=dict(zip(map(tuple, self._list_feature_columns()), self._name_outputs(), strict=True)),
            max_low_cardinality=self.getFewLevels(),
            target=target,
            category_config=self._get_category_config(),
        )

    def _get_size_rules(self, target: TargetSpec | None) -> SizeRules:
        return SizeRules(
            max_low_cardinality=self.getFewLevels(),
            min_medium_rows=self.getSmallRows(),
            min_large_rows=self.getLargeRows(),
            is_linear=self.getModelType() == "linear",
            response_count=max(len(target.labels[0].output_classes), 1) if target else 0,
            is_ordered=bool(target and target.order),
            has_recent_statistics=bool(self.getWindows() or self.getHalfLife()),
        )

    def _get_tuning_config(self, df: DataFrame, rules: SizeRules) -> TuningConfig:
        columns = ColumnResolver(df)
        types = {name: columns.resolve_column(name, "numericCols")[1] for name in self.getNumericCols() or []}
        return TuningConfig(
            fixed_params=frozenset(self._get_set_values()),
            numeric_columns=[name for name, data_type in types.items() if isinstance(data_type, NumericType)],
            max_crosses=self.getMaxCrosses(),
            rules=rules,
            allows_effects=self.getAllowEffects(),
        )

    def _build_state(self, df: DataFrame, statistics: FittedStatistics, plan: EncodingPlan) -> ModelState:
        """Let each selected encoder build its encodings over the shared tables, the means first."""
        encoders = {kind: encoder_class() for kind, encoder_class in ENCODERS_BY_KIND.items()}
        encoders["mean"].setParams(smoothing=plan.smoothing, prior=self.getPrior())
        selected = [(index, kind) for index, each in enumerate(plan.candidates) for kind in each.encodings]
        coded_indices = {index for index, kind in selected if isinstance(encoders[kind], CodedEncoder)}
        statistics = finalize_statistics(df.sparkSession, statistics, CodeAssignment(sorted(coded_indices)))
        if effect_indices := [index for index, kind in selected if kind == "effect"]:
            statistics = add_effects(df, statistics, EffectSpec(effect_indices))
        prefixes = number_repeats([each.prefix for each in plan.candidates])
        reserved_names, encodings = {name.lower() for name in df.columns}, []
        for index, kind in sorted(selected, key=lambda pair: pair[1] != "mean"):
            encoder = encoders[kind]
            if statistics.spec.is_array(index) and not encoder._allows_arrays:
                raise InvalidTypeError(
                    f"{type(encoder).__name__} cannot encode the arrays of {statistics.spec.features[index].name!r}. "
                    "Choose 'onehot'."
                )
            if isinstance(encoder, CodedEncoder):
                encoder._check_width(statistics, index)
            is_hidden = kind == "effect" and plan.total_step
            prefix = sql.name_internal("term", index) if is_hidden else prefixes[index] + encoder._output_suffix
            for each in encoder._build_encodings(statistics, index, prefix, reserved_names):
                reserved_names |= {name.lower() for name in each.output_names}
                encodings.append(_tune_mean(each, plan) if isinstance(each, MeanEncoding) else each)
        if effect_indices:
            total_name = number_repeats([*reserved_names, RandomEffectEncoder().getTotalCol()])[-1]
            encodings.append(build_total_encoding(statistics, total_name, plan.total_step))
        return ModelState(statistics, expand_variants(encodings, statistics.spec))


def _tune_mean(encoding: MeanEncoding, plan: EncodingPlan) -> MeanEncoding:
    if step := plan.candidates[encoding.feature_index].mean_step:
        return RoundedMeanEncoding(**vars(encoding), step=step)
    return replace(encoding, jitter=plan.jitter)
