"""Input columns: reading their values as categories, also after their type has changed, and as table text."""

from dataclasses import dataclass
from typing import NamedTuple

from pyspark.sql import types as T

from sparkenc._derivations import Bins, DatePart, Derivation
from sparkenc._engine.schema.columns import ColumnResolver
from sparkenc._engine.schema.sql_types import (
    canonicalize_value,
    format_cast,
    format_try_cast,
    get_sql_type,
    is_numeric,
    is_temporal,
)
from sparkenc._engine.schema.text import NO_TEXT_RULES, TextRules
from sparkenc._engine.spark import sql
from sparkenc._engine.spark.dates import format_date_part
from sparkenc._engine.spark.search import format_constant_array
from sparkenc.exceptions import InvalidTypeError


class ColumnValue(NamedTuple):
    """SQL for the canonical value and, if it was cast to the training type, for whether the cast changed it."""

    value: str
    is_inexact: str | None = None


@dataclass(frozen=True)
class InputColumn:
    """A column as `fit` saw it. Each element of an array is a category.

    `widens_floats` says that a float matches this column's doubles by its exact value, not by its decimal text.
    With a `derivation`, the categories are computed from a source column, and `sql_type` is their type.
    """

    name: str
    sql_type: str
    is_array: bool = False
    widens_floats: bool = False
    derivation: Derivation | None = None

    @property
    def source_name(self) -> str:
        """The column of the DataFrame that this input reads."""
        return self.derivation.source_name if self.derivation else self.name

    @classmethod
    def from_derivation(cls, name: str, derivation: Derivation) -> "InputColumn":
        return cls(name, derivation.category_type, derivation=derivation)

    @classmethod
    def from_column(
        cls, columns: ColumnResolver, name: str, parameter: str, allows_arrays: bool = False
    ) -> "InputColumn":
        data_type = columns.resolve_column(name, parameter)[1]
        element_type = data_type.elementType if allows_arrays and isinstance(data_type, T.ArrayType) else data_type
        sql_type = get_sql_type(element_type)
        if sql_type is None:
            raise InvalidTypeError(
                f"{parameter} names the column {name!r} of type {data_type.simpleString()}, which is not "
                "supported. Cast it to text, a number, a boolean, a date or a timestamp."
            )
        return cls(name, sql_type, element_type is not data_type)

    def read_value(self, columns: ColumnResolver, parameter: str, text_rules: TextRules = NO_TEXT_RULES) -> ColumnValue:
        if self.derivation:
            return ColumnValue(_read_derived_value(columns, parameter, self.derivation))
        column, data_type = columns.resolve_column(self.name, parameter)
        actual = InputColumn.from_column(columns, self.name, parameter, self.is_array)
        if isinstance(data_type, T.NullType) or not self.is_compatible(actual):
            return self._read_nulls(columns, column, data_type, actual)

        def normalize_value(value: str) -> str:
            canonical = canonicalize_value(value, actual.sql_type)
            return text_rules.format_normalized(canonical) if actual.sql_type == "string" else canonical

        if self.is_array:  # A row without elements is in the null category.
            elements = f"array_distinct(transform({column}, x -> {normalize_value('x')}))"
            return ColumnValue(f"IF(size({column}) > 0, {elements}, array(NULL))")
        value, types = normalize_value(column), (actual.sql_type, self.sql_type)
        if actual.sql_type == self.sql_type:
            return ColumnValue(value)
        if types == ("double", "float"):  # The double 0.1 stands for the float 0.1, and the reverse.
            return ColumnValue(canonicalize_value(value, "float"))
        if types == ("float", "double"):
            return ColumnValue(f"double({value})" if self.widens_floats else f"double(string({value}))")
        cast = format_try_cast(value, self.sql_type)
        return ColumnValue(cast, f"NOT ({format_try_cast(cast, actual.sql_type)} <=> {value})")

    def _read_nulls(
        self, columns: ColumnResolver, column: str, data_type: T.DataType, actual: "InputColumn"
    ) -> ColumnValue:
        """A column of another type is accepted if it has no values, since readers then guess its type."""
        value = column if actual.is_array else canonicalize_value(column, actual.sql_type)
        df = columns.df
        if not isinstance(data_type, T.NullType) and (df.isStreaming or not df.where(f"{value} IS NOT NULL").isEmpty()):
            raise InvalidTypeError(
                f"The column {self.name!r} is {data_type.simpleString()}, but held "
                f"{'arrays of ' if self.is_array else ''}{self.sql_type} in training. Cast it to that type."
            )
        null = format_cast("NULL", self.sql_type)
        return ColumnValue(f"array({null})" if self.is_array else null)

    def is_compatible(self, actual: "InputColumn") -> bool:
        if self.is_array or actual.is_array:
            return (self.sql_type, self.is_array) == (actual.sql_type, actual.is_array)
        types = (self.sql_type, actual.sql_type)
        return self.sql_type == actual.sql_type or all(map(is_numeric, types)) or all(map(is_temporal, types))

    def format_as_text(self, value: str) -> str:
        """Return SQL for a canonical value as the text that tables hold. No time zone affects it."""
        return f"string(unix_micros({value}))" if self.sql_type == "timestamp" else f"string({value})"

    def parse_text(self, text: str) -> str:
        """Return SQL for the inverse of `format_as_text`."""
        return f"timestamp_micros(bigint({text}))" if self.sql_type == "timestamp" else format_cast(text, self.sql_type)

    def format_placeholder(self) -> str:
        """Return SQL for an arbitrary value of this type."""
        return self.parse_text("'1970-01-01'" if self.sql_type in ("date", "timestamp_ntz") else "'0'")


@dataclass(frozen=True)
class Feature:
    """What one table describes: one input, a cross of several, or without inputs the data as a whole."""

    name: str
    input_indices: list[int]


def _read_derived_value(columns: ColumnResolver, parameter: str, derivation: Derivation) -> str:
    """The source is read in its present type, since a cast to the training type could change its bin or part."""
    source = InputColumn(derivation.source_name, derivation.source_type)
    actual = InputColumn.from_column(columns, source.name, parameter)
    column = actual if source.is_compatible(actual) else source
    value = column.read_value(columns, parameter).value
    if isinstance(derivation, DatePart):
        return format_date_part(value, column.sql_type, derivation.part, derivation.time_zone)
    return _format_interval(f"double({value})", derivation)


def _format_interval(number: str, bins: Bins) -> str:
    """The number is sorted among the edges. With a comparison per edge, the JVM would not compile a long method."""
    edges = sql.format_array(map(sql.format_double, bins.edges))
    position = f"array_position(sort_array(concat({edges}, array(coalesce({number}, 0D)))), {number})"
    return f"element_at({format_constant_array(bins.intervals, 'string')}, int({position}))"
