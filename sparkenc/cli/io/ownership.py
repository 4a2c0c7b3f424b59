"""Checks that a job may replace a target: everything in it must have been written by Spark or sparkenc."""

from __future__ import annotations

import re
from collections.abc import Iterable
from typing import TYPE_CHECKING

from sparkenc._persistence.layout import find_foreign_file
from sparkenc.cli.io.file_systems import LocalPath, StoragePath, walk_files
from sparkenc.exceptions import InvalidParameterError

if TYPE_CHECKING:
    from sparkenc.cli.io.catalog import CatalogTable

_UUID = r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}"
# The `tid` part and the markers other than _SUCCESS are those of Databricks' commit protocol.
_PART_FILE = rf"part-\d{{5,}}-(tid-\d+-)?{_UUID}([-_]\d+)*[-.]c\d{{3,}}"
_EXTENSION = r"(\.(snappy|gz|zstd?|lz4(raw|hadoop)?|lzo|zlib|br|brotli|bz2|deflate|parquet|orc|csv|tsv|json|avro|txt))*"
_FILE_NAME = rf"({_PART_FILE}{_EXTENSION}|_SUCCESS|_(started|committed)_(vacuum)?\d+)"
_SPARK_FILE = re.compile(rf"([^/=]+=[^/]*/)*({_FILE_NAME}|\.{_FILE_NAME}\.crc)")


def find_non_spark_file(relative_paths: Iterable[str]) -> str | None:
    """Return the first of `relative_paths` that is not named as Spark names its output files."""
    return next((path for path in relative_paths if not _SPARK_FILE.fullmatch(path)), None)


def require_writable_path(role: str, target: StoragePath, overwrite: bool) -> None:
    if target.exists() and not overwrite:
        raise InvalidParameterError(f"The {role} {target} exists. Set another path, or --overwrite to replace it.")
    if isinstance(target, LocalPath):
        target.require_writable()


def require_replaceable_file(role: str, target: StoragePath) -> None:
    """A single file is replaced only by a file, and only because the user named it."""
    if target.is_directory():
        raise InvalidParameterError(f"The {role} {target} is a directory, so it is not replaced. Set another path.")


def require_replaceable_output(target: StoragePath) -> None:
    if foreign_file := find_non_spark_file(list_target_files("output", target)):
        raise InvalidParameterError(
            f"The output {target} contains {foreign_file}, which Spark did not write, so it is not replaced. "
            "Set another --output, or delete the directory yourself."
        )


def require_replaceable_model(target: StoragePath) -> None:
    if foreign_file := find_foreign_file(list_target_files("model", target)):
        raise InvalidParameterError(
            f"{target} is not a saved model: it contains {foreign_file}, so it is not replaced. Set another path."
        )


def require_replaceable_table(table: CatalogTable) -> None:
    """Replacing a table other than Delta drops it, which deletes a managed table's files and detaches any other's."""
    details = table.read_details()
    if details.get("Type") != "MANAGED" or "Location" not in details:
        remedy = f", or write its files with --output {details['Location']}" if "Location" in details else ""
        raise InvalidParameterError(
            f"The output table {table} is not a managed table of files (its type is "
            f"{details.get('Type', 'temporary view').lower()}), so it is not replaced. Set another name{remedy}."
        )
    directory = table.find_directory()
    directory_files = list_target_files("table directory", directory) if directory else []
    if foreign_file := find_non_spark_file([*directory_files, *table.list_data_files()]):
        raise InvalidParameterError(
            f"The output table {table} contains {foreign_file}, which Spark did not write, so it is not replaced. "
            "Set another name, or drop the table yourself."
        )


def list_target_files(role: str, directory: StoragePath) -> Iterable[str]:
    """Return the relative paths of the files that replacing `directory` would delete."""
    if not directory.exists():
        return []
    if not directory.is_directory():
        raise InvalidParameterError(
            f"The {role} {directory} is a file and the job writes a directory, so it is not replaced. "
            "Set another path, or delete the file yourself."
        )
    return (relative_path for relative_path, _ in walk_files(directory))
