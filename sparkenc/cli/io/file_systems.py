"""Paths on this machine and in a cluster's storage, with one interface."""

from __future__ import annotations

import glob
import os
import re
import shutil
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast
from urllib.parse import unquote, urlparse

from sparkenc.exceptions import InvalidParameterError, UnsupportedPlatformError

if TYPE_CHECKING:
    from sparkenc.cli.spark.session import Session


class LocalPath:
    def __init__(self, path: str | Path) -> None:
        self._path = Path(os.path.expanduser(path)).absolute()
        self.name = self._path.name

    def __str__(self) -> str:
        return str(self._path)

    @property
    def uri(self) -> str:
        """The path for Spark, whose default file system may be another one. Hadoop expects no percent-encoding."""
        return f"file:{self._path.as_posix()}"

    @property
    def canonical_name(self) -> str:
        """A string that is equal for any two paths to one file."""
        return self._path.resolve().as_posix()

    def resolve_links(self) -> LocalPath:
        return LocalPath(self._path.resolve())

    def with_name(self, name: str) -> LocalPath:
        return LocalPath(self._path.parent / name)

    def exists(self) -> bool:
        return self._path.exists()

    def is_directory(self) -> bool:
        return self._path.is_dir()

    def require_writable(self) -> None:
        ancestor = next(directory for directory in self._path.parents if directory.exists())
        if not ancestor.is_dir() or not os.access(ancestor, os.W_OK):
            raise InvalidParameterError(f"{self} cannot be written: {ancestor} is not a writable directory.")

    def get_size(self) -> int:
        return self._path.stat().st_size

    def list_children(self) -> list[LocalPath]:
        return [LocalPath(child) for child in sorted(self._path.iterdir())]

    def expand_glob(self) -> list[LocalPath]:
        return [LocalPath(match) for match in sorted(glob.glob(str(self._path)))]

    def read_prefix(self, byte_count: int) -> bytes:
        with self._path.open("rb") as file:
            return file.read(byte_count)

    def rename(self, target: Any) -> None:
        self._path.replace(str(target))

    def back_up(self, backup: LocalPath) -> None:
        """Give the content the name `backup`. A file also keeps its own name, so that its replacement is atomic."""
        with suppress(OSError):  # Directories have no hard links, nor do some file systems.
            return os.link(self._path, str(backup))
        self.rename(backup)

    def delete(self) -> None:
        if self.is_directory() and not self._path.is_symlink():
            shutil.rmtree(self._path)
        else:
            self._path.unlink(missing_ok=True)


class HadoopPath:
    """The operations of `LocalPath`, through the file systems and credentials of the Spark session."""

    def __init__(self, session: Session, path: str) -> None:
        self._session = session
        self._jvm = cast(Any, session.spark._jvm)
        unqualified_path = self._jvm.org.apache.hadoop.fs.Path(path)
        self._file_system = unqualified_path.getFileSystem(session.hadoop_configuration)
        self._path = self._file_system.makeQualified(unqualified_path)
        self.name: str = self._path.getName()
        self.uri: str = self._path.toString()

    def __str__(self) -> str:
        return self.uri

    @property
    def canonical_name(self) -> str:
        is_local = self.uri.startswith("file:")
        return LocalPath(self.uri.removeprefix("file:")).canonical_name if is_local else self.uri

    def resolve_links(self) -> HadoopPath:
        return self

    def with_name(self, name: str) -> HadoopPath:
        return HadoopPath(self._session, f"{self.uri.rpartition('/')[0]}/{name}")

    def exists(self) -> bool:
        return self._file_system.exists(self._path)

    def is_directory(self) -> bool:
        return self._file_system.isDirectory(self._path)

    def get_size(self) -> int:
        return self._file_system.getFileStatus(self._path).getLen()

    def list_children(self) -> list[HadoopPath]:
        return self._convert_statuses(self._file_system.listStatus(self._path))

    def expand_glob(self) -> list[HadoopPath]:
        return self._convert_statuses(self._file_system.globStatus(self._path) or [])

    def _convert_statuses(self, statuses: Any) -> list[HadoopPath]:
        return [HadoopPath(self._session, uri) for uri in sorted(status.getPath().toString() for status in statuses)]

    def read_prefix(self, byte_count: int) -> bytes:
        stream = self._file_system.open(self._path)
        try:
            return bytes(self._jvm.org.apache.commons.io.IOUtils.toByteArray(stream, min(byte_count, self.get_size())))
        finally:
            stream.close()

    def rename(self, target: Any) -> None:
        # If `target` is a directory, Hadoop would move this path into it.
        if target.exists() or not self._file_system.rename(self._path, target._path):
            raise OSError(f"Cannot rename {self} to {target}. Check the permissions of its directory.")

    def back_up(self, backup: HadoopPath) -> None:
        self.rename(backup)

    def delete(self) -> None:
        self._file_system.delete(self._path, True)


StoragePath = LocalPath | HadoopPath


def resolve_path(path: str, session: Session) -> StoragePath:
    """Return `path` in the file system where the Spark session would find it."""
    is_local_uri = path.startswith("file:") and session.is_local
    if is_local_uri or (not _has_scheme(path) and session.defaults_to_local_paths):
        return resolve_local_path(path)
    if not session.has_jvm:
        raise UnsupportedPlatformError(
            f"Cannot access {path}: Spark Connect has no file system API. "
            "Use table:NAME, or call the encoders from Python."
        )
    return HadoopPath(session, path)


def resolve_local_path(path: str) -> LocalPath:
    if path.startswith("file:"):
        return LocalPath(unquote(urlparse(path).path))
    if _has_scheme(path):
        raise InvalidParameterError(
            f"{path} is not a local path. This command runs without Spark, so use a local copy."
        )
    return LocalPath(path)


def _has_scheme(path: str) -> bool:
    return bool(re.match(r"[a-z][a-z0-9+]+:/", path))


def paths_overlap(first: StoragePath, second: StoragePath) -> bool:
    """Return whether the paths are equal, or one is inside the other."""
    shorter, longer = sorted((path.canonical_name.rstrip("/") + "/" for path in (first, second)), key=len)
    return longer.startswith(shorter)


def is_hidden(path: StoragePath) -> bool:
    """Return whether Spark's readers ignore `path`, as they do _SUCCESS."""
    return path.name.startswith(("_", ".")) and "=" not in path.name


def walk_files(
    directory: StoragePath, exclude: Callable[[StoragePath], bool] = lambda _: False
) -> Iterator[tuple[str, StoragePath]]:
    """Yield each file at any depth below `directory`, after its relative path."""
    for child in directory.list_children():
        if exclude(child):
            continue
        if child.is_directory():
            yield from ((f"{child.name}/{name}", file) for name, file in walk_files(child, exclude))
        else:
            yield child.name, child
