"""A table whose text columns are profiled but not yet converted."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from sparkenc._text import quote_identifier
from sparkenc.cli.io.text.profile import ColumnProfile

ROW_ORDER = "_sparkenc_row"
"""The column that sorts the rows in input order."""
CORRUPT_RECORD = "_sparkenc_corrupt_record"
MAX_EXCERPT_CHARACTERS = 300


class TextColumn(NamedTuple):
    original: Column
    """The cell as the input has it."""
    normalized: Column
    """The trimmed text, or null if it is empty or one of `--missing`."""


@dataclass
class RawTable:
    column_names: list[str]
    row_count: int
    load: Callable[[], tuple[DataFrame, dict[str, TextColumn]]]
    """Returns the DataFrame and its profiled columns. It may start Spark."""
    profiles: dict[str, ColumnProfile] = field(default_factory=dict)
    delimiter: str | None = None


def get_column(name: str) -> Column:
    """Return the top-level column `name`, even if it contains dots or backticks."""
    return F.col(quote_identifier(name))


def build_row_order() -> Column:
    """Return `ROW_ORDER` for a file source, whose files Spark reads in order of size."""
    return F.struct("_metadata.file_path", "_metadata.file_block_start", F.monotonically_increasing_id())


def normalize_text(text: Column, null_values: list[str]) -> Column:
    return F.when(~F.trim(text).isin("", *null_values), F.trim(text))
