"""Frequency encoding."""

from __future__ import annotations

from dataclasses import dataclass

from sparkenc._engine.statistics.state import FittedStatistics
from sparkenc._engine.transform.context import ExpressionContext
from sparkenc._engine.transform.encoding import Encoding, saved_as
from sparkenc._ml.estimator import Encoder
from sparkenc._ml.params import ValidatedParam
from sparkenc._ml.time_params import TimeParams
from sparkenc._ml.updatable import UpdatableModel
from sparkenc._ml.validators import BOOLEAN


@dataclass(frozen=True)
class FrequencyEncoding(Encoding):
    normalize: bool = saved_as("normalize")

    kind = "frequency"
    has_variants = True

    def build_expressions(self, context: ExpressionContext) -> list[str]:
        count = context.format_visible_count(self.feature_index)
        return [f"coalesce(try_divide({count}, {context.format_visible_count(None)}), 0D)" if self.normalize else count]


@dataclass(frozen=True)
class PeerCountEncoding(Encoding):
    """The number of the category's other training rows.

    A frequency is 1 for a training row that is alone in its category, and 0 for such a new row. Most categories of
    a cross have one row or a few, so a tree that learns from the first kind would misjudge the second.
    """

    kind = "peers"
    is_supervised = True

    def build_expressions(self, context: ExpressionContext) -> list[str]:
        count = context.format_visible_count(self.feature_index)
        return [f"greatest({count} - {context.format_own_row_count()}, 0D)"]


class _FrequencyParams(TimeParams):
    normalize: ValidatedParam[bool] = ValidatedParam(True, BOOLEAN, "Give the share of training rows, not their count.")
    getNormalize, setNormalize = normalize.create_accessors()


class FrequencyEncoderModel(UpdatableModel, _FrequencyParams):
    """A fitted `FrequencyEncoder`."""


class FrequencyEncoder(_FrequencyParams, Encoder[FrequencyEncoderModel]):
    """Encodes a category as its share of the training rows, in `<col>_freq`. An unseen one gets 0.

    With `orderCol`, it is the share of the training rows before the row.

    Examples
    --------
    >>> df = spark.createDataFrame([("a",), ("a",), ("a",), ("b",)], ["city"])
    >>> [row.city_freq for row in FrequencyEncoder(inputCol="city").fit(df).transform(df).collect()]
    [0.75, 0.75, 0.75, 0.25]
    """

    _model_class = FrequencyEncoderModel
    _output_suffix = "_freq"

    def _build_encodings(
        self, statistics: FittedStatistics, feature_index: int, name: str, reserved_names: set[str]
    ) -> list[Encoding]:
        return [FrequencyEncoding(feature_index, [name], self.getNormalize())]


class PeerCountEncoder(FrequencyEncoder):
    """For the crosses that tuning selects. It relies on a mean in the same model to detect training rows."""

    _output_suffix = "_peers"

    def _build_encodings(
        self, statistics: FittedStatistics, feature_index: int, name: str, reserved_names: set[str]
    ) -> list[Encoding]:
        return [PeerCountEncoding(feature_index, [name])]
