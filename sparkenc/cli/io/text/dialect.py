"""The dialect of a CSV file: its encoding, delimiter, quoting and header."""

from __future__ import annotations

import codecs
import csv
import io
import zlib
from collections.abc import Iterable
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any

from sparkenc.cli.io.file_systems import StoragePath
from sparkenc.cli.options.job import Job
from sparkenc.exceptions import InvalidDataError, InvalidParameterError

_SAMPLE_BYTES = 2**19
_SAMPLE_LINES = 50
_DELIMITER_SAMPLE_CHARACTERS = 2**16
_MAX_FIELD_CHARACTERS = 2**24


@dataclass(frozen=True)
class Dialect:
    encoding: str
    delimiter: str
    quote: str | None
    escape: str | None
    skips_initial_space: bool = False
    """Whether a space follows each delimiter and is not part of the value."""
    skip_lines: int = 0
    header: tuple[str, ...] = ()
    """The names as written, with "" where a column has none."""

    def create_reader(self, lines: Iterable[str], strict: bool = True) -> Any:
        csv.field_size_limit(_MAX_FIELD_CHARACTERS)
        return csv.reader(
            lines,
            delimiter=self.delimiter,
            quotechar=self.quote,
            quoting=csv.QUOTE_MINIMAL if self.quote else csv.QUOTE_NONE,
            escapechar=None if self.escape == self.quote else self.escape,
            skipinitialspace=self.skips_initial_space,
            strict=strict,
        )

    @property
    def column_names(self) -> list[str]:
        return [name or f"_c{index}" for index, name in enumerate(self.header)]


def is_gzip(file: StoragePath) -> bool:
    return file.name.lower().endswith(".gz")


def describe_decoding_error(file: StoragePath, error: UnicodeError) -> InvalidDataError:
    if not isinstance(error, UnicodeDecodeError):
        return InvalidDataError(f"Cannot decode {file}: {error}. Set another --encoding, such as utf-16-le.")
    excerpt = error.object[max(0, error.start - 30) : error.end + 10]
    return InvalidDataError(
        f"{file} is not {error.encoding} text, near {excerpt!r}. "
        "Set its text encoding, as in --encoding cp1252 or --encoding utf-16."
    )


def detect_dialect(file: StoragePath, job: Job) -> Dialect:
    encoding = _resolve_encoding(job.encoding or "utf-8")
    lines = _read_sample_lines(file, encoding, job.skip_rows or 0)
    if not any(line.strip() for line in lines):
        raise InvalidDataError(f"{file} has no header and no rows.")
    delimiter = _parse_character(job.delimiter, "--delimiter") or _detect_delimiter(lines, job.format)
    quote = None if job.quote == "none" else _parse_character(job.quote, "--quote") or '"'
    dialect = Dialect(encoding, delimiter, quote, _parse_character(job.escape, "--escape"))
    if delimiter in (quote, dialect.escape):
        raise InvalidParameterError(f"The delimiter {delimiter!r} is also the --quote or --escape. Set another one.")

    reader = dialect.create_reader(lines, strict=False)
    rows, start_lines = [], [0]
    for row in reader:
        rows.append(row)
        start_lines.append(reader.line_num)
    index = _find_header_index(rows, skip_titles=job.skip_rows is None)
    skips_initial_space = delimiter != " " and any(cell.startswith(" ") for cell in rows[index][1:])
    dialect = replace(
        dialect, skips_initial_space=skips_initial_space, skip_lines=(job.skip_rows or 0) + start_lines[index]
    )
    header = next(dialect.create_reader(lines[start_lines[index] :], strict=False))
    dialect = replace(dialect, header=tuple(name.strip() for name in header))
    _require_unique_names(file, dialect.column_names)
    return dialect


def _resolve_encoding(name: str) -> str:
    try:
        "a".encode(name)  # Unlike a lookup, this rejects codecs that are not text encodings.
        codec = codecs.lookup(name).name
    except LookupError:
        raise InvalidParameterError(
            f"--encoding {name!r} is unknown. Try utf-8, utf-16, cp1252 or shift_jis."
        ) from None
    return "utf-8-sig" if codec == "utf-8" else codec


def _read_sample_lines(file: StoragePath, encoding: str, skip_count: int) -> list[str]:
    prefix = file.read_prefix(_SAMPLE_BYTES)
    try:
        prefix = zlib.decompressobj(wbits=31).decompress(prefix, _SAMPLE_BYTES) if is_gzip(file) else prefix
        text = codecs.getincrementaldecoder(encoding)().decode(prefix)
    except zlib.error:
        raise InvalidDataError(f"{file} is named .gz but is not gzip data. Rename it or export it again.") from None
    except UnicodeError as error:
        raise describe_decoding_error(file, error) from None
    return list(islice(io.StringIO(text.replace("\0", ""), newline=""), skip_count, skip_count + _SAMPLE_LINES))


def _parse_character(value: str | None, option: str) -> str | None:
    value = "\t" if value in ("tab", "\\t") else value
    if value is not None and (len(value) != 1 or value in "\r\n"):
        raise InvalidParameterError(f"{option} must be one character other than a line break, not {value!r}.")
    return value


def _detect_delimiter(lines: list[str], file_format: str | None) -> str:
    if file_format == "tsv":
        return "\t"
    import clevercsv

    try:
        detected = clevercsv.Detector().detect(
            "".join(lines)[:_DELIMITER_SAMPLE_CHARACTERS], delimiters=[",", ";", "\t", "|"]
        )
    except clevercsv.Error:
        detected = None
    if detected is None:
        raise InvalidDataError("Cannot detect the delimiter of the input. Set it, as in --delimiter ';'.")
    return detected.delimiter or ","


def _find_header_index(rows: list[list[str]], skip_titles: bool) -> int:
    """Return the index of the first row that is neither blank nor a title, which fills at most half the columns.

    >>> _find_header_index([["Sales", "", ""], [], ["", "city", "sum"], ["0", "Oslo", "3"]], skip_titles=True)
    2
    """
    filled_flags = [[bool(cell.strip()) for cell in row] for row in rows]
    widths = sorted(sum(row) for row in filled_flags if any(row))
    median_width = widths[len(widths) // 2] if widths else 0
    for index, row in enumerate(filled_flags):
        if any(row) and not (skip_titles and row[0] and 2 * sum(row) <= median_width):
            return index
    return 0


def _require_unique_names(file: StoragePath, names: list[str]) -> None:
    seen_names = set()
    for name in names:
        if name.casefold() in seen_names:
            raise InvalidDataError(
                f"The header of {file} has the name {name!r} twice (ignoring case). Rename one, "
                "or if that line is not the header, set --skip-rows to the number of lines above it."
            )
        seen_names.add(name.casefold())
