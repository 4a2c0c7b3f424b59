"""Binary encoding, in any base or as a Gray code."""

from __future__ import annotations

from dataclasses import dataclass

from pyspark.sql import Column
from pyspark.sql import functions as F

from sparkenc._engine.schema.columns import ColumnResolver
from sparkenc._engine.spark import sql
from sparkenc._engine.statistics.state import FittedStatistics
from sparkenc._engine.transform.context import ExpressionContext
from sparkenc._engine.transform.encoding import Encoding, saved_as
from sparkenc._ml.coded import CodedEncoder, CodeParams
from sparkenc._ml.invertible import InvertibleModel, format_numbers
from sparkenc._ml.params import ValidatedParam
from sparkenc._ml.validators import BOOLEAN, accept_number


@dataclass(frozen=True)
class BinaryEncoding(Encoding):
    base: int = saved_as("base")
    is_gray_code: bool = saved_as("gray")

    kind = "binary"
    has_integer_outputs = True

    def build_expressions(self, context: ExpressionContext) -> list[str]:
        number = f"coalesce({context.format_code(self.feature_index)} + 1, 0)"
        if self.is_gray_code:
            number = f"({number} ^ shiftright({number}, 1))"
        powers = reversed(range(len(self.output_names)))
        return [f"int({number} div {self.base**power} % {self.base})" for power in powers]


class _BinaryParams(CodeParams):
    base: ValidatedParam[int] = ValidatedParam(2, accept_number(2, 1000, integer=True), "The base of the digits.")
    getBase, setBase = base.create_accessors()

    gray: ValidatedParam[bool] = ValidatedParam(
        False, BOOLEAN, "Use a Gray code, in which neighbours differ in one bit."
    )
    getGray, setGray = gray.create_accessors()

    def _validate_params(self) -> None:
        super()._validate_params()
        if self.getBase() != 2:
            self._require_exclusive("gray", "base", "A Gray code has base 2.")


class BinaryEncoderModel(InvertibleModel, _BinaryParams):
    """A fitted `BinaryEncoder`."""

    def _build_code_column(self, encoding: BinaryEncoding, columns: ColumnResolver, names: list[str]) -> Column:
        digits = sql.format_array(format_numbers(columns, names))
        is_valid = f"forall({digits}, x -> x = rint(x) AND x BETWEEN 0 AND {encoding.base - 1})"
        # A bit of a Gray code says whether the number's bit differs from the one before it.
        digit = "(bigint(x) + number) % 2" if encoding.is_gray_code else "bigint(x)"
        number = f"aggregate({digits}, 0L, (number, x) -> number * {encoding.base} + {digit})"
        return F.expr(f"IF({is_valid}, {number} - 1, NULL)")


class BinaryEncoder(_BinaryParams, CodedEncoder[BinaryEncoderModel]):
    """Numbers categories from 1 and gives the digits, highest first, in `<col>_bin_0` and so on.

    An unseen category is all zeros.

    Examples
    --------
    >>> df = spark.createDataFrame([("b",), ("a",), ("c",)], ["city"])
    >>> BinaryEncoder(inputCol="city").fit(df).transform(df).first()
    Row(city='b', city_bin_0=1, city_bin_1=0)
    """

    _model_class = BinaryEncoderModel
    _output_suffix = "_bin"
    _allows_arrays = False

    def _build_encodings(
        self, statistics: FittedStatistics, feature_index: int, name: str, reserved_names: set[str]
    ) -> list[Encoding]:
        base, digit_count = self.getBase(), 1
        while base**digit_count <= statistics.tables[feature_index].code_count:
            digit_count += 1
        return [BinaryEncoding(feature_index, [f"{name}_{i}" for i in range(digit_count)], base, self.getGray())]
