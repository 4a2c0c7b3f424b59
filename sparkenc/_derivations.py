"""Categories that are computed from a column: the bin of a number, or a part of a date.

Spark, `sparkenc.local` and the SQL export all read these definitions.
"""

import re
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any, ClassVar, Literal

DatePartName = Literal["year", "quarter", "month", "week", "day", "dayofyear", "weekday", "hour", "minute"]
TIME_OF_DAY_PARTS = ("hour", "minute")


@dataclass(frozen=True)
class Bins:
    """A bin includes its upper edge, and the outer bins are unbounded. Numbers are compared as doubles.

    >>> Bins("price", "double", (7.5, 20.0)).intervals
    ['(-inf, 7.5]', '(7.5, 20]', '(20, inf)']
    """

    source_name: str
    source_type: str
    edges: tuple[float, ...]

    kind: ClassVar[str] = "bins"
    category_type: ClassVar[str] = "string"

    @cached_property
    def intervals(self) -> list[str]:
        """The category of each bin, in ascending order."""
        bounds = ["-inf", *(repr(edge).removesuffix(".0") for edge in self.edges), "inf"]
        return [f"({low}, {high}{')' if high == 'inf' else ']'}" for low, high in pairwise(bounds)]

    @property
    def description(self) -> str:
        return f"{self.source_type} in {len(self.intervals)} bins"


@dataclass(frozen=True)
class DatePart:
    """An instant is read in `time_zone`. `week` is the ISO week, and `weekday` counts from 0 for Monday."""

    source_name: str
    source_type: str
    part: str
    time_zone: str

    kind: ClassVar[str] = "date_part"
    category_type: ClassVar[str] = "long"

    @property
    def description(self) -> str:
        return f"{self.part} of {self.source_type}" + (f" in {self.time_zone}" * (self.source_type == "timestamp"))


Derivation = Bins | DatePart


def name_date_part(column_name: str, part: str) -> str:
    return f"{column_name}_{part}"


def spell_interval(interval: str) -> str:
    """Return one of `Bins.intervals` as part of a column name.

    >>> [spell_interval(text) for text in Bins("x", "double", (-1.5, 20.0)).intervals]
    ['up_to_minus1_5', 'minus1_5_to_20', 'over_20']
    """
    if interval == "(-inf, inf)":
        return "any"
    low, high = interval[1:-1].split(", ")
    words = f"over {low}" if high == "inf" else f"up to {high}" if low == "-inf" else f"{low} to {high}"
    return re.sub(r"\W", "_", words.replace("-", "minus").replace("+", ""))


def derivation_to_dict(derivation: Derivation | None) -> dict[str, Any] | None:
    if derivation is None:
        return None
    source = {"kind": derivation.kind, "source_name": derivation.source_name, "source_type": derivation.source_type}
    if isinstance(derivation, Bins):
        return source | {"edges": list(derivation.edges)}
    return source | {"part": derivation.part, "time_zone": derivation.time_zone}


def derivation_from_dict(saved: dict[str, Any] | None) -> Derivation | None:
    if not saved:
        return None
    source = saved["source_name"], saved["source_type"]
    if saved["kind"] == Bins.kind:
        return Bins(*source, tuple(map(float, saved["edges"])))
    return DatePart(*source, saved["part"], saved["time_zone"])
