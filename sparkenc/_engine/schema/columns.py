"""Resolving users' column names."""

import re
from collections.abc import Iterable

from pyspark.sql import DataFrame
from pyspark.sql.types import DataType, StructField, StructType

from sparkenc._engine.spark import sql
from sparkenc._engine.spark.capabilities import read_setting
from sparkenc._text import quote_identifier, suggest_name
from sparkenc.exceptions import InvalidDataError

_PATH_SEGMENT = re.compile(r"`((?:[^`]|``)+)`|([^.`]+)")


class ColumnResolver:
    """The columns of a DataFrame. A name is a whole top-level name if there is one, and otherwise a dotted path."""

    def __init__(self, df: DataFrame) -> None:
        self.df = df
        self.schema = df.schema

    def __contains__(self, name: str) -> bool:
        return bool(self._find_path(name))

    def resolve_column(self, name: str, parameter: str) -> tuple[str, DataType]:
        """Return the column as SQL, and its type. `parameter` names the origin of `name` in an error."""
        path = self._find_path(name)
        if not path:
            raise InvalidDataError(
                f"{parameter} names the column {name!r}, which the DataFrame lacks. "
                + suggest_name(name, self.schema.names)
            )
        return sql.format_column(".".join(quote_identifier(field.name) for field in path)), path[-1].dataType

    def list_other_fields(self, excluded_names: Iterable[str]) -> list[StructField]:
        """Return the top-level columns that have a unique name and contain none of `excluded_names`."""
        excluded = {self._find_path(name)[0].name for name in excluded_names}
        names = [name.lower() for name in self.schema.names]
        return [field for field in self.schema if field.name not in excluded and names.count(field.name.lower()) == 1]

    def require_unused(self, output_names: list[str], alternative: str = "other outputCols") -> None:
        used_names: dict[str, str] = {name.lower(): name for name in self.schema.names}
        for name in output_names:
            other = used_names.get(name.lower())
            if other == name or (other and not self._is_case_sensitive()):
                detail = "" if other == name else f" as {other!r} (Spark ignores letter case)"
                raise InvalidDataError(
                    f"The output name {name!r} is already in use{detail}. "
                    f"Choose {alternative}, or rename or drop that column."
                )
            used_names[name.lower()] = name

    def _find_path(self, name: str) -> list[StructField]:
        if top_level_field := self._find_field(self.schema, name):
            return [top_level_field]
        path: list[StructField] = []
        for quoted_segment, plain_segment in _PATH_SEGMENT.findall(name):
            parent = path[-1].dataType if path else self.schema
            segment = plain_segment or quoted_segment.replace("``", "`")
            field = self._find_field(parent, segment) if isinstance(parent, StructType) else None
            if not field:
                return []
            path.append(field)
        return path

    def _find_field(self, parent: StructType, name: str) -> StructField | None:
        matches = [field for field in parent if field.name.lower() == name.lower()]
        if len(matches) > 1 and self._is_case_sensitive():
            matches = [field for field in matches if field.name == name]
        if len(matches) > 1:
            raise InvalidDataError(
                f"The column {name!r} is ambiguous: the DataFrame has {len(matches)} of that name, "
                "ignoring letter case. Rename or drop all but one."
            )
        return matches[0] if matches else None

    def _is_case_sensitive(self) -> bool:
        return read_setting(self.df.sparkSession, "spark.sql.caseSensitive", "false").lower() == "true"
