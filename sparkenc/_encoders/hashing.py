"""The hashing trick."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from pyspark.sql import DataFrame

from sparkenc._config.limits import MAX_OUTPUT_COLUMNS, MAX_VECTOR_SIZE
from sparkenc._engine.schema.spec import FitSpec
from sparkenc._engine.spark.hashing import format_bucket
from sparkenc._engine.statistics.state import FittedStatistics
from sparkenc._engine.transform.context import ExpressionContext
from sparkenc._engine.transform.encoding import Encoding, IndicatorEncoding, saved_as
from sparkenc._ml.column_params import ColumnParams
from sparkenc._ml.estimator import Encoder
from sparkenc._ml.model import EncoderModel
from sparkenc._ml.params import ValidatedParam
from sparkenc._ml.validators import BOOLEAN, accept_number
from sparkenc.exceptions import InvalidParameterError


@dataclass(frozen=True)
class HashingEncoding(IndicatorEncoding):
    """CRC-32 of the category's text, which both Spark and Python's standard library implement.

    With `integers_as_long`, an integral value has the text of a long, whatever its type.
    """

    integers_as_long: bool = saved_as("integers_as_long")

    kind = "hashing"

    @property
    def feature_hierarchy(self) -> list[int]:
        return []

    def build_expressions(self, context: ExpressionContext) -> list[str]:
        sql_types = [column.sql_type for column in context.statistics.spec.get_inputs(self.feature_index)]
        return [format_bucket(context.format_values(self.feature_index), sql_types, self.size, self.integers_as_long)]

    def describe_scoring(self) -> dict[str, Any]:
        return super().describe_scoring() | {"hashed": True}


class _HashingParams(ColumnParams):
    numBuckets: ValidatedParam[int] = ValidatedParam(
        32, accept_number(2, MAX_VECTOR_SIZE, integer=True), "Buckets per input."
    )
    getNumBuckets, setNumBuckets = numBuckets.create_accessors()

    vector: ValidatedParam[bool] = ValidatedParam(False, BOOLEAN, "Give one sparse vector per input, in `<col>_hash`.")
    getVector, setVector = vector.create_accessors()

    def _validate_params(self) -> None:
        super()._validate_params()
        if self.getNumBuckets() > MAX_OUTPUT_COLUMNS and not self.getVector():
            raise InvalidParameterError(
                f"numBuckets={self.getNumBuckets()} is over the limit of {MAX_OUTPUT_COLUMNS:,} output columns. "
                "Set vector=True."
            )


class HashingEncoderModel(EncoderModel, _HashingParams):
    """A fitted `HashingEncoder`."""


class HashingEncoder(_HashingParams, Encoder[HashingEncoderModel]):
    """Sets one of `<col>_hash_0` and so on to 1, by a hash of the category. `fit` reads no rows.

    Examples
    --------
    >>> df = spark.createDataFrame([("Paris",)], ["city"])
    >>> HashingEncoder(inputCol="city", numBuckets=1000, vector=True).fit(df).transform(df).first().city_hash
    SparseVector(1000, {422: 1.0})
    """

    _model_class = HashingEncoderModel
    _output_suffix = "_hash"

    def _compute_statistics(self, df: DataFrame, spec: FitSpec) -> FittedStatistics:
        return FittedStatistics(spec)

    def _build_encodings(
        self, statistics: FittedStatistics, feature_index: int, name: str, reserved_names: set[str]
    ) -> list[Encoding]:
        size, is_vector = self.getNumBuckets(), self.getVector()
        names = [name] if is_vector else [f"{name}_{index}" for index in range(size)]
        return [HashingEncoding(feature_index, names, size, is_vector, integers_as_long=True)]
