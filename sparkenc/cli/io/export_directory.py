"""The directory that `sparkenc export` writes: a query, one Parquet file per table, and their checksums."""

from __future__ import annotations

import hashlib
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from sparkenc.cli.io.file_systems import LocalPath
from sparkenc.cli.io.ownership import list_target_files
from sparkenc.exceptions import InvalidParameterError

QUERY_FILE = "query.sql"
_CHECKSUM_FILE = "_sparkenc_export.sha256"


def write_export(target: LocalPath, query: str, tables: dict[str, pa.Table]) -> None:
    directory = Path(str(target))
    directory.mkdir(parents=True)
    (directory / QUERY_FILE).write_bytes(f"{query}\n".encode())
    for name, table in tables.items():
        pq.write_table(table, directory / f"{name}.parquet")
    lines = [_format_checksum(directory, file.name) + "\n" for file in sorted(directory.iterdir())]
    (directory / _CHECKSUM_FILE).write_text("".join(lines), "utf-8")


def require_replaceable_export(target: LocalPath) -> None:
    """Raise unless `target` has only the files of an earlier export, unchanged."""
    directory, names = Path(str(target)), list(list_target_files("output", target))
    checksums = (directory / _CHECKSUM_FILE).read_text("utf-8", "replace") if _CHECKSUM_FILE in names else ""
    for name in names:
        if name != _CHECKSUM_FILE and (name not in checksums or _format_checksum(directory, name) not in checksums):
            raise InvalidParameterError(
                f"The output {target} contains {name}, which sparkenc did not write or which was edited since, "
                "so it is not replaced. Set another --output, or delete the directory yourself."
            )


def _format_checksum(directory: Path, name: str) -> str:
    """Return a line in the format of sha256sum."""
    return f"{hashlib.sha256((directory / name).read_bytes()).hexdigest()}  {name}"
