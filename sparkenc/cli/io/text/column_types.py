"""The types that a text column can be converted to."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from pyspark.sql import Column
from pyspark.sql import functions as F
from pyspark.sql import types as T

from sparkenc.cli.io.text.dates import parse_timestamp
from sparkenc.cli.io.text.profile import GROUPING_CHARACTERS, CellKind, ColumnProfile

PASSTHROUGH = "passthrough"
"""The type of text that is not categorical, such as dates and prices. It is copied, and hidden from the encoders."""

_SPARK_TYPES: dict[str, Any] = {
    "text": T.StringType,
    "integer": T.IntegralType,
    "number": T.FractionalType,
    "boolean": T.BooleanType,
    "date": (T.DateType, T.TimestampType, T.TimestampNTZType),
}


@dataclass(frozen=True)
class ColumnType:
    name: str
    style: str | None = None
    """The decimal separator of a number, or the field order of a date."""

    @property
    def is_primitive(self) -> bool:
        return self.name in ("integer", "number", "boolean")

    def convert_text(self, text: Column, profile: ColumnProfile, time_zone: str) -> Column:
        if self.name == "text":
            return text
        if CellKind.MISSING in profile:
            text = F.when(~text.rlike(CellKind.MISSING.pattern), text)
        if self.name == "date":
            return parse_timestamp(text, self.style, time_zone)
        if self.name == "boolean":
            return text.cast("boolean")
        if self.name == "integer":
            text = F.substring_index(text, ".", 1) if CellKind.INTEGRAL_DECIMAL in profile else text
            return (_mask_overflow(text) if CellKind.CODE in profile else text).cast("long")
        if self.style == "comma":
            text = F.translate(text, f",. {GROUPING_CHARACTERS}", ".")
        elif profile.keys() & {CellKind.GROUPED_POINT, CellKind.COMMA_OR_THOUSANDS, CellKind.OTHER_NUMBER}:
            text = F.translate(text, f", {GROUPING_CHARACTERS}", "")
        return text.cast("double")


def _mask_overflow(text: Column) -> Column:
    """Return null for an integer outside the 64-bit range, whether or not ANSI mode is on."""
    digits = F.regexp_replace(text, "^[-+]?0*", "")
    limit = str(2**63 - 1)
    return F.when((F.length(digits) < len(limit)) | ((F.length(digits) == len(limit)) & (digits <= limit)), text)


def get_declared_type(data_type: T.DataType) -> ColumnType | None:
    return next((ColumnType(name) for name, classes in _SPARK_TYPES.items() if isinstance(data_type, classes)), None)
