"""The profile of a text column: the kinds of its cells, counted over all rows.

Arrow runs the patterns on local files, and Spark runs them on a cluster's files.
"""

from __future__ import annotations

from dataclasses import dataclass
from enum import Enum

import pyarrow as pa
import pyarrow.compute as pc
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

GROUPING_CHARACTERS = "'\u2019\u00a0\u202f"
_POSITIVE_LONG = r"[1-9]\d{0,17}|[1-8]\d{18}"
_INTEGER_PART = r"(0|[1-9]\d*)"
_FIRST_GROUP = r"[1-9]\d{0,2}"
_EXPONENT = r"(e[-+]?\d+)?"
_MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_OVER_12 = r"(1[3-9]|2\d|3[01])"
_TIME = r"([T ,]+\d\d?:\d\d.*)?"


def _build_plain_pattern(separator: str) -> str:
    return rf"[-+]?({_INTEGER_PART}?{separator}\d+|{_INTEGER_PART}{separator}){_EXPONENT}"


def _build_grouped_pattern(separator: str, group: str) -> str:
    return rf"[-+]?{_FIRST_GROUP}(({group}\d{{3}})+|([{group}{GROUPING_CHARACTERS} ]\d{{3}})+{separator}\d+)"


class CellKind(Enum):
    """A cell has the first kind whose pattern it matches, ignoring case."""

    INTEGER = rf"0|-?({_POSITIVE_LONG})"
    CODE = r"[-+]?\d+"
    INTEGRAL_DECIMAL = rf"-?(0|{_POSITIVE_LONG})\.00?"
    POINT_OR_THOUSANDS = rf"[-+]?{_FIRST_GROUP}\.\d{{3}}"
    COMMA_OR_THOUSANDS = rf"[-+]?{_FIRST_GROUP},\d{{3}}"
    POINT = _build_plain_pattern(r"\.")
    GROUPED_POINT = _build_grouped_pattern(r"\.", ",")
    COMMA = _build_plain_pattern(",") + "|" + _build_grouped_pattern(",", r"\.")
    OTHER_NUMBER = rf"[-+]?(\d+e[-+]?\d+|inf|infinity|{_FIRST_GROUP}([{GROUPING_CHARACTERS}]\d{{3}})+)"
    MISSING = r"na|n/a|#n/a|<na>|nan|null|none|\\N"
    BOOLEAN = r"true|false"
    QUANTITY = r"-?[$€£¥] ?-?\d[\d.,]*|-?\d[\d.,]*[ \xa0]?[%$€£]"
    YEAR_FIRST = rf"\d{{4}}[-/.]\d\d?[-/.]\d\d?{_TIME}"
    DAY_FIRST = rf"(\d\d?\.\d\d?\.\d{{4}}|{_OVER_12}[-/.]\d\d?[-/.](\d\d){{1,2}}){_TIME}"
    MONTH_FIRST = rf"\d\d?[-/]{_OVER_12}[-/](\d\d){{1,2}}{_TIME}"
    DAY_OR_MONTH_FIRST = rf"\d\d?[-/.]\d\d?[-/.](\d\d){{1,2}}{_TIME}"
    NAMED_MONTH = rf"(\d\d?\.?[- ]{_MONTH}|{_MONTH} \d\d?),?[- ](\d\d){{1,2}}{_TIME}"
    TEXT = r"(?s).*"

    @property
    def pattern(self) -> str:
        return f"(?i)^(?:{self.value})$"


INTEGERS = {CellKind.INTEGER, CellKind.INTEGRAL_DECIMAL}
AMBIGUOUS_NUMBERS = {CellKind.POINT_OR_THOUSANDS, CellKind.COMMA_OR_THOUSANDS}
NUMBERS = INTEGERS | AMBIGUOUS_NUMBERS | {CellKind.POINT, CellKind.GROUPED_POINT, CellKind.COMMA, CellKind.OTHER_NUMBER}
DATES = {
    CellKind.YEAR_FIRST,
    CellKind.DAY_FIRST,
    CellKind.MONTH_FIRST,
    CellKind.DAY_OR_MONTH_FIRST,
    CellKind.NAMED_MONTH,
}


@dataclass
class KindStatistics:
    count: int
    example: str


ColumnProfile = dict[CellKind, KindStatistics]
"""The kinds that occur in one column. Empty cells have no kind."""


def update_profile(profile: ColumnProfile, values: pa.Array, counts: pa.Array) -> None:
    """Add the distinct `values` to `profile`. `counts` has the number of rows of each."""
    for kind in CellKind:
        if len(values) == 0:
            return
        matches = pc.match_substring_regex(values, kind.pattern)
        if matches.true_count:
            statistics = profile.setdefault(kind, KindStatistics(0, values[pc.index(matches, True).as_py()].as_py()))
            statistics.count += pc.sum(counts.filter(matches)).as_py()
            unmatched = pc.invert(matches)
            values, counts = values.filter(unmatched), counts.filter(unmatched)


def profile_columns(frame: DataFrame, columns: dict[str, Column]) -> dict[str, ColumnProfile]:
    """Return the profile of each of `columns`, from one Spark job."""
    profiles: list[ColumnProfile] = [{} for _ in columns]
    if columns:
        value = F.col("value")
        cells = frame.select(F.posexplode(F.array(*columns.values())).alias("index", "value")).where(value.isNotNull())
        kind = F.coalesce(*[F.when(value.rlike(kind.pattern), kind.name) for kind in CellKind])
        for index, name, count, example in cells.groupBy("index", kind).agg(F.count(value), F.min(value)).collect():
            profiles[index][CellKind[name]] = KindStatistics(count, example)
    return dict(zip(columns, profiles, strict=True))
