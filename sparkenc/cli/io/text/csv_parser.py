"""Strict parsing of a local CSV file into batches of Arrow columns.

Arrow parses the blocks that are well-formed. Python's slower `csv` module takes the end of the file, where a footer
can be, and everything from the first irregular block on: unlike Arrow it rejects invalid quoting and counts lines.
"""

from __future__ import annotations

import csv
import gzip
import io
import logging
import re
import zlib
from collections.abc import Iterator
from itertools import chain, islice
from typing import IO

import numpy as np
import pyarrow as pa

from sparkenc._config.command_line import FILE_THRESHOLDS
from sparkenc.cli.io.file_systems import StoragePath
from sparkenc.cli.io.raw_table import MAX_EXCERPT_CHARACTERS
from sparkenc.cli.io.text.arrow_parser import parse_regular_block
from sparkenc.cli.io.text.dialect import Dialect, describe_decoding_error, is_gzip
from sparkenc.exceptions import InvalidDataError

logger = logging.getLogger("sparkenc")

_TOTALS_LABEL = re.compile(r"(grand )?totals?:?|sum:?", re.IGNORECASE)


def parse_batches(file: StoragePath, dialect: Dialect, footer_rows: int | None) -> Iterator[list[pa.Array]]:
    """Yield the data rows of `file` in non-empty batches, each with one string array per column."""
    try:
        with _open_text(file, dialect) as text:
            for line in islice(text, dialect.skip_lines):
                if title := line.strip().strip(dialect.delimiter):
                    logger.info("Skipping %r above the header of %s", title[:MAX_EXCERPT_CHARACTERS], file.name)
            line_index, blocks = _skip_header(text, file, dialect), _read_blocks(text, dialect)
            # Two blocks stay unparsed, since the last one may contain only empty lines.
            pending_blocks = list(islice(blocks, 2))
            for block in blocks:
                pending_blocks.append(block)
                columns = None if footer_rows else parse_regular_block(pending_blocks[0], dialect)
                if columns is None:
                    break
                line_index += _count_lines(pending_blocks.pop(0))
                if len(columns[0]):
                    yield columns
            lines = chain.from_iterable(io.StringIO(block, newline="") for block in chain(pending_blocks, blocks))
            yield from _parse_rows(lines, line_index, file, dialect, footer_rows)
    except UnicodeError as error:
        raise describe_decoding_error(file, error) from None
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise InvalidDataError(f"{file} is corrupt ({error}). Copy or export it again.") from None


def _skip_header(text: IO[str], file: StoragePath, dialect: Dialect) -> int:
    """Consume the header, and return its number of lines."""
    reader = dialect.create_reader(text)
    try:
        next(reader)
    except csv.Error as error:
        raise _describe_malformed_line(file, dialect, 0, f"has invalid quoting ({error})") from None
    return reader.line_num


def _read_blocks(text: IO[str], dialect: Dialect) -> Iterator[str]:
    """Yield blocks of complete lines. A block that ends inside quotes is extended, to at most twice its size."""
    block_size = FILE_THRESHOLDS.current.csv_block_characters
    while block := text.read(block_size) + text.readline():
        parts, size = [block], len(block)
        quote_count = block.count(dialect.quote) if dialect.quote else 0
        while dialect.quote and quote_count % 2 and size < 2 * len(block) and (line := text.readline()):
            parts.append(line)
            size += len(line)
            quote_count += line.count(dialect.quote)
        yield "".join(parts)


def _count_lines(block: str) -> int:
    return block.count("\n") + block.count("\r") - block.count("\r\n")


def _parse_rows(
    lines: Iterator[str], first_line_index: int, file: StoragePath, dialect: Dialect, footer_rows: int | None
) -> Iterator[list[pa.Array]]:
    width = len(dialect.header)
    footer_cells, batch_cells = (footer_rows or 0) * width, FILE_THRESHOLDS.current.csv_batch_cells
    cells: list[str] = []
    ragged_row: tuple[int, int, int] | None = None  # The first one's index in `cells`, line index and field count.
    reader, line_index = dialect.create_reader(lines), first_line_index
    try:
        for row in reader:
            if row and (row[0].strip() or "".join(row).strip()):
                if len(row) != width:
                    if not ragged_row and not _differs_by_trailing_delimiter(row, dialect.header):
                        ragged_row = (len(cells), line_index, len(row))
                    row = (row + [""] * width)[:width]
                cells += row
                # A ragged row is an error as soon as it cannot be part of the footer.
                if ragged_row and len(cells) - ragged_row[0] > footer_cells:
                    problem = f"should have {width} fields but has {ragged_row[2]}"
                    raise _describe_malformed_line(file, dialect, ragged_row[1], problem)
                if len(cells) > batch_cells + footer_cells + width and not ragged_row:
                    cell_count = len(cells) - footer_cells - width
                    yield _split_columns(cells[:cell_count], width)
                    del cells[:cell_count]
            line_index = first_line_index + reader.line_num
    except csv.Error as error:
        raise _describe_malformed_line(file, dialect, line_index, f"has invalid quoting ({error})") from None
    if footer_rows is None:
        _reject_totals_row(file, cells, width)
    if cells := cells[: max(0, len(cells) - footer_cells)]:
        yield _split_columns(cells, width)


def _split_columns(cells: list[str], width: int) -> list[pa.Array]:
    array = pa.array(cells, pa.large_string())
    return [array.take(np.arange(index, len(cells), width)).cast(pa.string()) for index in range(width)]


def _open_text(file: StoragePath, dialect: Dialect) -> IO[str]:
    open_file = gzip.open if is_gzip(file) else open
    return open_file(str(file), "rt", encoding=dialect.encoding, newline="")  # type: ignore[operator]


def _differs_by_trailing_delimiter(row: list[str], header: tuple[str, ...]) -> bool:
    return row[len(header) :] == [""] or (len(row) < len(header) and not any(header[len(row) :]))


def _describe_malformed_line(file: StoragePath, dialect: Dialect, line_index: int, problem: str) -> InvalidDataError:
    """Return the error for the line at `line_index`, where the header has index 0."""
    index = dialect.skip_lines + line_index
    with _open_text(file, dialect) as text:
        line = next(islice(text, index, None), "").rstrip("\r\n")
    return InvalidDataError(
        f"Line {index + 1} of {file} {problem}: {line[:MAX_EXCERPT_CHARACTERS]!r}\n"
        f"The header is {dialect.delimiter.join(dialect.header)[:MAX_EXCERPT_CHARACTERS]!r}. Correct the line, "
        "or set --delimiter, --quote, --escape, --skip-rows or --footer-rows."
    )


def _reject_totals_row(file: StoragePath, cells: list[str], width: int) -> None:
    row = cells[-width:]
    if row and _TOTALS_LABEL.fullmatch(row[0].strip()) and "" in row and cells[::width].count(row[0]) == 1:
        raise InvalidDataError(
            f"The last row of {file} looks like totals: {row}. "
            "Set --footer-rows 1 to skip it, or --footer-rows 0 to keep it."
        )
