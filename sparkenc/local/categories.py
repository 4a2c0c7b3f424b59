"""Python values as categories, by the rules that Spark applies to a column.

A category is None, a str, a bool or a number. Dates and timestamps are microseconds since 1970.
"""

import datetime
import decimal
import math
import numbers
import zlib
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from sparkenc._category_text import (
    FRACTION_STEPS,
    MAX_FRACTION_STEPS,
    NULL_TEXT,
    SEPARATOR,
    normalize_text,
)
from sparkenc._derivations import Bins
from sparkenc.exceptions import InvalidTypeError
from sparkenc.local.derived import derive_categories, find_interval, get_date_part
from sparkenc.local.description import InputColumn
from sparkenc.local.time_zones import parse_time_zone

_LONG_LIMIT = 2**63
_EPOCH = datetime.datetime(1970, 1, 1)
_MICROSECOND = datetime.timedelta(microseconds=1)
_NUMBER_TYPES = (numbers.Real, decimal.Decimal)
_TIME_TYPES = (datetime.date, np.datetime64)
_FRACTIONAL_TYPES = ("float", "double", "decimal")
_WALL_CLOCK_TYPES = ("date", "timestamp_ntz")


def is_missing(value: Any) -> bool:
    """Return whether `value` is None, NaN, NaT or `pandas.NA`."""
    return value is None or pd.isna(value) is True


class CategoryParser:
    """Converts the values of one input column, and the texts that a model stores for it, to categories."""

    def __init__(self, column: InputColumn) -> None:
        self._column = column
        self._time_zone = parse_time_zone(column.time_zone)
        self._null_values = frozenset(column.null_values)
        conversions: dict[str, tuple[tuple[type, ...], Callable[[Any], Any]]] = {
            "string": ((str,), self._convert_text),
            "boolean": ((bool, np.bool_), bool),
            "long": (_NUMBER_TYPES, _convert_number),
            "float": (_NUMBER_TYPES, _convert_float),
            "double": (_NUMBER_TYPES, self._convert_double),
            "decimal": (_NUMBER_TYPES, _convert_decimal),
        }
        self._accepted_types, self._convert = conversions.get(column.base_type, (_TIME_TYPES, self._convert_time))
        if isinstance(derivation := column.derivation, Bins):
            self._accepted_types, self._convert = _NUMBER_TYPES, partial(find_interval, derivation)
        elif derivation:
            self._accepted_types, self._time_zone = _TIME_TYPES, parse_time_zone(derivation.time_zone)
            self._convert = lambda value: get_date_part(self._convert_to_wall_clock(value), derivation.part)

    def parse_value(self, value: Any) -> Any:
        """Return the category of `value`, or raise if its type cannot hold the training column's values."""
        if type(value) is not str and is_missing(value):
            return None
        column = self._column
        if not isinstance(value, self._accepted_types) or (isinstance(value, bool) and column.sql_type != "boolean"):
            raise InvalidTypeError(
                f"The column {column.source_name!r} holds {value!r} of type {type(value).__name__}, but had the type "
                f"{column.source.sql_type} in training. Convert it to that type."
            )
        return self._convert(value)

    def parse_array(self, array: pa.Array) -> list[Any]:
        """Return the category of each value of `array`."""
        column = self._column
        if column.derivation:
            return derive_categories(column.derivation, array) or list(map(self.parse_value, array.to_pylist()))
        is_text = pa.types.is_string(array.type) or pa.types.is_large_string(array.type)
        is_plain_text = is_text and column.sql_type == "string" and not column.text_normalization + column.null_values
        if is_plain_text or (column.sql_type == "long" and pa.types.is_integer(array.type) and not array.null_count):
            return array.to_numpy(zero_copy_only=False).tolist()
        # A Python float would hide that a value has single precision.
        values = array.to_numpy(zero_copy_only=False) if pa.types.is_float32(array.type) else array.to_pylist()
        return [self.parse_value(value) for value in values]

    def parse_stored_texts(self, texts: pa.Array) -> list[Any]:
        """Return the categories that a model stores as `texts`."""
        parsers: dict[str, Callable[[str], Any]] = {
            "string": str,
            "boolean": "true".__eq__,
            "float": _convert_float,
            "double": float,
            "decimal": decimal.Decimal,
            **dict.fromkeys(_WALL_CLOCK_TYPES, _parse_wall_clock),
        }
        parse = parsers.get(self._column.base_type, int)
        return [None if text is None else parse(text) for text in texts.to_numpy(zero_copy_only=False)]

    def format_category(self, category: Any) -> str:
        """Return a category that is not None as text. A timestamp is shown in the training session's zone."""
        sql_type = self._column.sql_type
        if sql_type == "timestamp":
            instant = _EPOCH.replace(tzinfo=datetime.timezone.utc) + category * _MICROSECOND
            return _format_wall_clock(instant.astimezone(self._time_zone).replace(tzinfo=None))
        if sql_type in _WALL_CLOCK_TYPES:
            text = _format_wall_clock(category)
            return text.removesuffix(" 00:00:00") if sql_type == "date" else text
        if sql_type == "float":
            return str(np.float32(category))
        return str(category).lower() if sql_type == "boolean" else str(category)

    def format_for_hashing(self, category: Any, integers_as_long: bool) -> str:
        """Return the text that `HashingEncoder` hashes for `category`."""
        base_type = self._column.base_type
        if category is None:
            return NULL_TEXT
        if base_type in ("long", "timestamp"):
            return str(int(category)) if math.isfinite(category) else NULL_TEXT
        if base_type not in _FRACTIONAL_TYPES:
            return self.format_category(category)
        is_integer = (base_type == "decimal" or abs(category) < _LONG_LIMIT) and category == int(category)
        if integers_as_long and is_integer:
            return str(int(category))
        number = float(category)
        if integers_as_long and math.isfinite(number) and abs(number) * FRACTION_STEPS > MAX_FRACTION_STEPS:
            return f"{'-' if number < 0 else ''}{np.float64(abs(number)).view(np.int64)}"
        return str(math.floor(max(-MAX_FRACTION_STEPS, min(MAX_FRACTION_STEPS, number * FRACTION_STEPS + 0.5))))

    def _convert_text(self, value: str) -> str | None:
        text = normalize_text(value, self._column.text_normalization)
        return None if text in self._null_values else text

    def _convert_double(self, value: Any) -> Any:
        """A Decimal, and since format 2 a float32, stands for the double that is printed alike."""
        if isinstance(value, decimal.Decimal) or (isinstance(value, np.float32) and not self._column.widens_floats):
            return float(str(value))
        return _convert_number(value)

    def _convert_time(self, value: Any) -> int:
        """As in Spark's casts, the session's zone converts between instants and wall-clock times."""
        if self._column.sql_type == "timestamp":
            value = _convert_to_datetime(value)
            offset = value.utcoffset() if value.tzinfo else self._time_zone.utcoffset(value)
            return (value.replace(tzinfo=None) - _EPOCH - offset) // _MICROSECOND
        return (self._convert_to_wall_clock(value) - _EPOCH) // _MICROSECOND

    def _convert_to_wall_clock(self, value: Any) -> datetime.datetime:
        value = _convert_to_datetime(value)
        return value.astimezone(self._time_zone).replace(tzinfo=None) if value.tzinfo else value


def compute_bucket(texts: Sequence[str], bucket_count: int) -> int:
    """Return the bucket of a category whose columns have the hashing `texts`."""
    return zlib.crc32(SEPARATOR.join(texts).encode()) % bucket_count


def _convert_to_datetime(value: Any) -> datetime.datetime:
    if isinstance(value, np.datetime64):
        return value.astype("datetime64[us]").item()
    if isinstance(value, pd.Timestamp):
        return value.to_pydatetime(warn=False)
    return value if isinstance(value, datetime.datetime) else datetime.datetime.combine(value, datetime.time())


def _convert_number(value: Any) -> Any:
    """Python compares and hashes numbers of all types by their exact values."""
    return value.item() if isinstance(value, np.generic) else value


def _convert_float(value: Any) -> float:
    with np.errstate(over="ignore"):
        return float(np.float32(value)) + 0.0


def _convert_decimal(value: Any) -> decimal.Decimal:
    return decimal.Decimal(str(value))


def _parse_wall_clock(text: str) -> int:
    return int(np.datetime64(text.replace(" ", "T"), "us").astype(np.int64))


def _format_wall_clock(value: int | datetime.datetime) -> str:
    return str(np.datetime64(value, "us")).replace("T", " ").rstrip("0").rstrip(".")
