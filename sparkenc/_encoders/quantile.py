"""Quantile encoding."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Literal

from pyspark.sql import DataFrame

from sparkenc._encoders.mean import MeanEncoding
from sparkenc._engine.schema.categories import InputColumn
from sparkenc._engine.schema.columns import ColumnResolver
from sparkenc._engine.schema.resolution import TargetConfig
from sparkenc._engine.schema.spec import TargetSpec
from sparkenc._engine.schema.sql_types import is_numeric
from sparkenc._engine.statistics.state import FittedStatistics
from sparkenc._engine.transform.encoding import Encoding
from sparkenc._ml.model import EncoderModel
from sparkenc._ml.params import ValidatedParam
from sparkenc._ml.supervised import FoldParams, SupervisedEncoder
from sparkenc._ml.validators import accept_list, accept_literal, accept_number
from sparkenc.exceptions import InvalidTypeError

QuantileMethod = Literal["kfold", "plain"]


@dataclass(frozen=True)
class QuantileEncoding(MeanEncoding):
    """The tables hold each quantile times its count, so the mean's formula smooths it."""

    kind = "quantile"


class _QuantileParams(FoldParams):
    quantiles: ValidatedParam[list[float]] = ValidatedParam(
        [0.5], accept_list(accept_number(0, 1), "numbers from 0 to 1"), "The quantiles to give."
    )
    getQuantiles, setQuantiles = quantiles.create_accessors()

    smoothing: ValidatedParam[float] = ValidatedParam(
        5.0, accept_number(0), "The weight of the overall quantile, in rows."
    )
    getSmoothing, setSmoothing = smoothing.create_accessors()

    method: ValidatedParam[QuantileMethod] = ValidatedParam(
        "kfold", accept_literal(QuantileMethod), 'How training rows are encoded. "plain" leaks the label.'
    )
    getMethod, setMethod = method.create_accessors()

    def _get_target_config(self) -> TargetConfig:
        quantiles = list(dict.fromkeys(self.getQuantiles()))
        return replace(super()._get_target_config(), method=self.getMethod(), quantiles=quantiles)


class QuantileEncoderModel(EncoderModel, _QuantileParams):
    """A fitted `QuantileEncoder`."""


class QuantileEncoder(_QuantileParams, SupervisedEncoder[QuantileEncoderModel]):
    """Encodes a category as the label's smoothed quantiles, in `<col>_q50` and so on, out of fold.

    Quantiles are exact up to 100,000 rows. Beyond that each is within 0.55% of its distance from zero, or
    from the label nearest to zero if all have one sign.

    Examples
    --------
    >>> df = spark.createDataFrame([("a", 1.0), ("a", 2.0), ("a", 90.0), ("b", 5.0)], ["shop", "label"])
    >>> QuantileEncoder(inputCol="shop", method="plain", smoothing=0).fit(df).transform(df).first().shop_q50
    2.0
    """

    _model_class = QuantileEncoderModel
    _output_suffix = "_q"

    def _resolve_target(self, df: DataFrame) -> TargetSpec:
        label = InputColumn.from_column(ColumnResolver(df), self.getLabelCol(), "labelCol")
        if not is_numeric(label.sql_type):
            raise InvalidTypeError(
                f"QuantileEncoder needs a numeric label, and {label.name!r} is {label.sql_type}. Cast it."
            )
        return super()._resolve_target(df)

    def _build_encodings(
        self, statistics: FittedStatistics, feature_index: int, name: str, reserved_names: set[str]
    ) -> list[Encoding]:
        percents = [f"{100 * quantile:.10g}".replace(".", "_") for quantile in self._get_target_config().quantiles]
        if feature_index >= len(self._list_names("outputCol")):
            names = [name + percent for percent in percents]
        else:
            names = [f"{name}_q{percent}" for percent in percents] if len(percents) > 1 else [name]
        return [QuantileEncoding(feature_index, names, self.getSmoothing())]
