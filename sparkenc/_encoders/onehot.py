"""One-hot encoding, and multi-hot encoding of arrays."""

from __future__ import annotations

from dataclasses import dataclass

from pyspark.ml.linalg import VectorUDT
from pyspark.sql import Column
from pyspark.sql import functions as F

from sparkenc._engine.schema.columns import ColumnResolver
from sparkenc._engine.schema.naming import build_category_suffix, resolve_conflicts
from sparkenc._engine.spark import sql
from sparkenc._engine.statistics.code_names import list_code_labels, name_codes
from sparkenc._engine.statistics.state import FittedStatistics
from sparkenc._engine.statistics.width import OutputWidthLimit
from sparkenc._engine.transform.context import ExpressionContext
from sparkenc._engine.transform.encoding import Encoding, IndicatorEncoding, saved_as
from sparkenc._ml.coded import CodedEncoder, CodeParams
from sparkenc._ml.invertible import InvertibleModel, format_numbers
from sparkenc._ml.params import ValidatedParam
from sparkenc._ml.validators import BOOLEAN
from sparkenc.exceptions import InvalidParameterError, InvalidTypeError


@dataclass(frozen=True)
class OneHotEncoding(IndicatorEncoding):
    dropped_count: int = saved_as("dropped")

    kind = "onehot"

    def build_expressions(self, context: ExpressionContext) -> list[str]:
        return [f"coalesce({context.format_code(self.feature_index)} - {self.dropped_count}, -1)"]

    def name_attributes(self, statistics: FittedStatistics) -> list[str] | None:
        labels = list_code_labels(statistics, self.feature_index)
        return labels and labels[self.dropped_count :]


class _OneHotParams(CodeParams):
    dropFirst: ValidatedParam[bool] = ValidatedParam(False, BOOLEAN, "Leave out the first category's column.")
    getDropFirst, setDropFirst = dropFirst.create_accessors()

    vector: ValidatedParam[bool] = ValidatedParam(
        False, BOOLEAN, "Give one sparse vector per input, in `<col>_onehot`."
    )
    getVector, setVector = vector.create_accessors()


class OneHotEncoderModel(InvertibleModel, _OneHotParams):
    """A fitted `OneHotEncoder`."""

    def _build_code_column(self, encoding: OneHotEncoding, columns: ColumnResolver, names: list[str]) -> Column:
        if encoding.is_vector:
            indices, values = _read_vector(columns, *names)
        else:
            values = F.expr(f"CAST({sql.format_array(format_numbers(columns, names))} AS array<double>)")
            indices = F.transform(values, lambda _, index: index)
        # Any value but 0 and 1, null included, makes the row undecodable.
        is_valid = F.forall(values, lambda value: value.isin(0, 1))
        codes = F.zip_with(indices, values, lambda index, value: F.when(value == 1, index + encoding.dropped_count))
        codes = F.when(is_valid, F.array_compact(codes))
        if not self._statistics.spec.is_array(encoding.feature_index):
            is_dropped = (F.size(codes) == 0) & F.lit(bool(encoding.dropped_count))
            return F.when(F.size(codes) == 1, codes[0]).when(is_dropped, 0)
        if encoding.dropped_count:
            raise InvalidParameterError("dropFirst=True loses an element of an array. Fit without it to invert.")
        return codes


class OneHotEncoder(_OneHotParams, CodedEncoder[OneHotEncoderModel]):
    """Gives each category a column `<col>_<category>` of zeros and ones. An unseen one is all zeros.

    An array column is multi-hot, and infrequent categories share `<col>_other`.

    Examples
    --------
    >>> df = spark.createDataFrame([("S",), ("C",), (None,)], ["port"])
    >>> OneHotEncoder(inputCol="port").fit(df).transform(df).first()
    Row(port='S', port_C=0, port_S=1, port_null=0)
    """

    _model_class = OneHotEncoderModel
    _output_suffix = ""

    def _get_width_limit(self) -> OutputWidthLimit:
        remedy = "Set maxCategories or minCount, use vector=True, or choose MeanEncoder."
        return OutputWidthLimit(remedy, int(self.getDropFirst()), self.getVector())

    def _build_encodings(
        self, statistics: FittedStatistics, feature_index: int, name: str, reserved_names: set[str]
    ) -> list[Encoding]:
        dropped_count, is_vector = int(self.getDropFirst()), self.getVector()
        size = max(statistics.tables[feature_index].code_count - dropped_count, 0)
        if is_vector:
            names = [name if feature_index < len(self._list_names("outputCol")) else f"{name}_onehot"]
        else:
            suffixes = name_codes(statistics, feature_index, build_category_suffix)
            names = resolve_conflicts(name, suffixes[dropped_count:], reserved_names)
        return [OneHotEncoding(feature_index, names if size else [], size, is_vector and size > 0, dropped_count)]


def _read_vector(columns: ColumnResolver, name: str) -> tuple[Column, Column]:
    """Return the indices and the values of the entries that a dense or sparse vector stores."""
    value, data_type = columns.resolve_column(name, "inverseTransform")
    if not isinstance(data_type, VectorUDT):
        raise InvalidTypeError(f"inverseTransform reads {name!r} as a vector, but it is {data_type.simpleString()}.")
    vector = F.unwrap_udt(F.expr(value))
    return F.coalesce(vector["indices"], F.transform(vector["values"], lambda _, index: index)), vector["values"]
