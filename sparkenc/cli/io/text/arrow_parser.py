"""Parsing a well-formed block of CSV rows with Arrow's multi-threaded reader."""

from __future__ import annotations

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from sparkenc.cli.io.text.dialect import Dialect


def parse_regular_block(block: str, dialect: Dialect) -> list[pa.Array] | None:
    """Return the columns of `block` without its blank rows, or None unless Arrow and the `csv` module must agree."""
    has_plain_dialect = (
        dialect.escape in (None, dialect.quote)
        and not dialect.skips_initial_space
        and all(character.isascii() for character in (dialect.delimiter, dialect.quote or ""))
    )
    # Arrow drops a byte-order mark at the start of its input.
    if not has_plain_dialect or block.startswith("\ufeff"):
        return None
    data = block.encode()
    if not pc.match_substring_regex(pa.scalar(data, pa.large_binary()), _build_block_pattern(dialect)).as_py():
        return None
    names = [str(index) for index in range(len(dialect.header))]
    try:
        table = pyarrow.csv.read_csv(
            pa.BufferReader(data),
            pyarrow.csv.ReadOptions(column_names=names),
            pyarrow.csv.ParseOptions(
                delimiter=dialect.delimiter, quote_char=dialect.quote or False, newlines_in_values=True
            ),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string()), check_utf8=False),
        )
    except pa.ArrowInvalid:  # A row has another number of fields, or is longer than Arrow's buffer.
        return None
    return [column.combine_chunks() for column in _drop_blank_rows(table).columns]


def _build_block_pattern(dialect: Dialect) -> str:
    """Return a pattern for text in which each quoted field is closed, and then followed by a delimiter or line end."""
    separators = rf"\x{ord(dialect.delimiter):02x}\r\n"
    quote = rf"\x{ord(dialect.quote):02x}" if dialect.quote else None
    field = f"[^{separators}]*"
    if quote:
        field = f"{quote}(?:[^{quote}]|{quote}{quote})*{quote}|[^{quote}{separators}]{field}|"
    return rf"\A(?:(?:{field})[{separators}])*\z"


def _drop_blank_rows(table: pa.Table) -> pa.Table:
    is_blank = pa.scalar(True)
    for column in table.columns:
        is_blank = pc.and_(is_blank, pc.equal(pc.utf8_trim_whitespace(column), ""))
        if not pc.any(is_blank).as_py():
            return table
    return table.filter(pc.invert(is_blank))
