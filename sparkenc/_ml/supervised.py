"""What the encoders that read a label share: their parameters, and the target that these specify."""

from __future__ import annotations

from dataclasses import replace
from typing import Literal

from pyspark.sql import DataFrame

from sparkenc._config.limits import MAX_FOLDS
from sparkenc._engine.schema.resolution import TargetConfig, attach_target, resolve_target
from sparkenc._engine.schema.spec import FitSpec, SupervisedSpec, TargetSpec
from sparkenc._engine.statistics.layout import COUNT_INDEX
from sparkenc._engine.statistics.state import FittedStatistics
from sparkenc._engine.statistics.width import OutputWidthLimit
from sparkenc._ml.column_params import TableParams
from sparkenc._ml.estimator import Encoder, M
from sparkenc._ml.params import ValidatedParam
from sparkenc._ml.time_params import TimeParams
from sparkenc._ml.validators import BOOLEAN, NAME, NAMES, ParamValidator, accept_literal, accept_number
from sparkenc.exceptions import InvalidDataError, InvalidParameterError

Method = Literal["kfold", "expanding", "plain", "loo"]

_CLASS = ParamValidator("a class of the label", lambda value: isinstance(value, str | int | float), lambda value: value)


class FoldParams(TableParams):
    """The parameters of cross-fitting."""

    labelCol: ValidatedParam[str] = ValidatedParam(
        "label", NAME, "The label. A row where it is null or NaN adds nothing, and is encoded as a new row."
    )
    getLabelCol, setLabelCol = labelCol.create_accessors()

    numFolds: ValidatedParam[int] = ValidatedParam(5, accept_number(2, MAX_FOLDS, integer=True), "The number of folds.")
    getNumFolds, setNumFolds = numFolds.create_accessors()

    seed: ValidatedParam[int] = ValidatedParam(
        42, accept_number(-(2**63) + 1, 2**63 - 1, integer=True), "Determines folds, the shuffled order and noise."
    )
    getSeed, setSeed = seed.create_accessors()

    stratify: ValidatedParam[bool] = ValidatedParam(False, BOOLEAN, "Give each fold an equal share of each class.")
    getStratify, setStratify = stratify.create_accessors()

    foldBy: ValidatedParam[list[str] | None] = ValidatedParam(
        None, NAMES, "Columns whose values determine the fold: a row id, or a group that must stay together."
    )
    getFoldBy, setFoldBy = foldBy.create_accessors()

    foldCol: ValidatedParam[str | None] = ValidatedParam(None, NAME, "A column of precomputed fold numbers.")
    getFoldCol, setFoldCol = foldCol.create_accessors()

    idCols: ValidatedParam[list[str] | None] = ValidatedParam(
        None, NAMES, "The row key: columns that identify a row and its copies. By default `fit` chooses them."
    )
    getIdCols, setIdCols = idCols.create_accessors()

    def _get_target_config(self) -> TargetConfig:
        return TargetConfig(
            [self.getLabelCol()],
            fold_count=self.getNumFolds(),
            seed=self.getSeed(),
            fold_by=self.getFoldBy() or [],
            fold_column=self.getFoldCol(),
            stratify=self.getStratify(),
            id_columns=self.getIdCols() or [],
        )

    def _validate_params(self) -> None:
        super()._validate_params()
        for first, second in [("foldBy", "foldCol"), ("stratify", "foldBy"), ("stratify", "foldCol")]:
            self._require_exclusive(first, second)

    def _has_fixed_prior(self) -> bool:
        return False

    def _require_method(self, name: str, required_method: str) -> None:
        value, method = self.getOrDefault(name), self._get_target_config().method
        if value and method not in (required_method, "plain"):
            raise InvalidParameterError(f"{name}={value!r} needs method={required_method!r}, not {method!r}. Drop one.")


class WeightedParams(FoldParams):
    """The parameters of an encoder that takes row weights and class labels."""

    weightCol: ValidatedParam[str | None] = ValidatedParam(None, NAME, "Row weights, none of them null or negative.")
    getWeightCol, setWeightCol = weightCol.create_accessors()

    positiveLabel: ValidatedParam[str | float | None] = ValidatedParam(
        None, _CLASS, "The class whose share is encoded. Of two, the default is the later in sort order."
    )
    getPositiveLabel, setPositiveLabel = positiveLabel.create_accessors()

    def _get_target_config(self) -> TargetConfig:
        config = super()._get_target_config()
        return replace(config, positive_label=self.getPositiveLabel(), weight_column=self.getWeightCol())


class SupervisedParams(WeightedParams, TimeParams):
    """The parameters of an encoder of additive label statistics."""

    method: ValidatedParam[Method | None] = ValidatedParam(
        None,
        accept_literal(Method),
        """How training rows are encoded. The default is "expanding" with `orderCol` and otherwise "kfold".
        Without `orderCol`, "expanding" follows a seeded shuffle. "plain" and "loo" leak the label.""",
    )
    getMethod, setMethod = method.create_accessors()

    noise: ValidatedParam[float] = ValidatedParam(
        0.0, accept_number(0), "Add seeded uniform noise of up to this much to training rows' values."
    )
    getNoise, setNoise = noise.create_accessors()

    def _get_target_config(self) -> TargetConfig:
        return replace(
            super()._get_target_config(),
            method=self.getMethod() or ("expanding" if self.getOrderCol() else "kfold"),
            order_column=self.getOrderCol(),
            noise=self.getNoise(),
        )

    def _validate_params(self) -> None:
        super()._validate_params()
        self._require_exclusive("orderCol", "foldBy", "The order alone determines what a row sees, so drop foldBy.")
        for name, method in [("foldCol", "kfold"), ("stratify", "kfold"), ("orderCol", "expanding")]:
            self._require_method(name, method)
        if self.getMethod() == "loo":
            self._require_exclusive("method", "foldBy", "Leave-one-out cannot keep a group together; use 'kfold'.")


class SupervisedEncoder(FoldParams, Encoder[M]):
    """The base class of encoders whose formulas read label statistics. Their training rows are cross-fitted."""

    def _resolve_target(self, df: DataFrame) -> TargetSpec:
        return resolve_target(df, self._get_target_config())

    def _resolve_spec(self, df: DataFrame, feature_columns: list[list[str]]) -> FitSpec:
        return attach_target(super()._resolve_spec(df, feature_columns), self._resolve_target(df))

    def _aggregate_rows(self, df: DataFrame, spec: FitSpec, limit: OutputWidthLimit | None = None) -> FittedStatistics:
        statistics = super()._aggregate_rows(df, spec, limit)
        if isinstance(spec, SupervisedSpec) and not self._has_fixed_prior():
            layout, totals = statistics.layout, statistics.total_table.totals
            slots = slice(1 if spec.time else None)  # The other slots of a history are windows, which may be empty.
            has_other_labels = all(
                totals[layout.get_slot_indices(each.weight)[slots]].all() for each in layout.responses
            )
            if not has_other_labels or (spec.target.method == "loo" and totals[COUNT_INDEX] < 2):
                raise InvalidDataError(
                    "One fold holds every labelled row, so there are no other labels to encode it from. "
                    "Fit on more rows or groups, try another seed, or set prior."
                )
        return statistics
