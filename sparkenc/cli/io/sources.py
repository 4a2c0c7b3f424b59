"""Finding the files and the format of an input."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field

from sparkenc.cli.io.catalog import TABLE_PREFIX
from sparkenc.cli.io.file_systems import LocalPath, StoragePath, is_hidden, resolve_path, walk_files
from sparkenc.cli.io.formats import DELIMITED_FORMATS, TEXT_FORMATS, infer_format, is_delta_directory
from sparkenc.cli.options.job import Job
from sparkenc.cli.spark.session import Session
from sparkenc.exceptions import InvalidParameterError

_TYPICAL_COMPRESSION_RATIO = 5
_FORMAT_BY_MAGIC_BYTES = {b"PAR": "parquet", b"ORC": "orc"}


@dataclass
class Source:
    name: str
    format: str
    paths: list[StoragePath] = field(default_factory=list)
    """The files or directories that the name or glob matches."""

    @property
    def is_delimited(self) -> bool:
        return self.format in DELIMITED_FORMATS

    def list_files(self) -> list[StoragePath]:
        return list(_iterate_data_files(self.paths))

    def estimate_local_bytes(self) -> int | None:
        """Return the approximate uncompressed size, or None if the data is not on this machine."""
        if not self.paths or not isinstance(self.paths[0], LocalPath):
            return None
        return sum(
            file.get_size()
            * (1 if self.format in TEXT_FORMATS and not file.name.endswith(".gz") else _TYPICAL_COMPRESSION_RATIO)
            for file in self.list_files()
        )


def find_source(job: Job, session: Session) -> Source:
    if job.input.startswith(TABLE_PREFIX):
        return Source(job.input, "table")
    path = resolve_path(job.input, session)
    paths: list[StoragePath] = [path] if path.exists() else [m for m in path.expand_glob() if not is_hidden(m)]
    if not paths:
        raise InvalidParameterError(
            f"The input {job.input} does not exist. Check the path, or use {TABLE_PREFIX}NAME for a table."
        )
    if is_delta_directory(paths[0]):
        return Source(job.input, job.format or "delta", paths)
    first_file = next(_iterate_data_files(paths), None)
    if first_file is None:
        raise InvalidParameterError(f"The input {job.input} contains no data files.")
    file_format = job.format or infer_format(first_file.name) or _FORMAT_BY_MAGIC_BYTES.get(first_file.read_prefix(3))
    if file_format is None:
        raise InvalidParameterError(
            f"Cannot infer the format of {first_file} from its name. If it is CSV, TSV or JSON Lines, set --format. "
            "Save a spreadsheet as CSV first, and extract any archive other than gzip."
        )
    return Source(job.input, file_format, paths)


def _iterate_data_files(paths: list[StoragePath]) -> Iterator[StoragePath]:
    for path in paths:
        if path.is_directory():
            yield from (file for _, file in walk_files(path, exclude=is_hidden))
        else:
            yield path
