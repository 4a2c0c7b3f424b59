"""Listing, reading and writing a model's small files through the SparkSession alone."""

import posixpath
from urllib.parse import unquote

import pyarrow as pa
from pyspark.errors import AnalysisException
from pyspark.sql import SparkSession

from sparkenc._engine.spark.arrow import create_from_arrow
from sparkenc._text import escape_glob


def list_files(spark: SparkSession, root: str) -> list[str] | None:
    """Return the files below `root` relative to it, or None if it does not exist. Spark omits hidden files."""
    reader = spark.read.format("binaryFile").option("recursiveFileLookup", True)
    try:
        # Given a single path that does not exist, Spark would log a stack trace while it looks for a stream's metadata.
        uris = set(reader.load([escape_glob(root)] * 2).inputFiles())
    except AnalysisException as error:
        if "PATH_NOT_FOUND" not in str(error):
            raise
        return None
    paths = sorted(map(unquote, uris))
    if not paths:
        return []
    # Spark qualifies `root`, so it is identified by its name among the directories that all files share.
    shared_directory = posixpath.commonprefix(paths).rpartition("/")[0] + "/"
    before, name, _ = shared_directory.rpartition(f"/{posixpath.basename(root)}/")
    return [path.removeprefix(before + name if name else shared_directory) for path in paths]


def read_lines(spark: SparkSession, root: str, relative_paths: list[str]) -> list[str]:
    """Return the lines of text files. A file that fails its checksum has none."""
    if not relative_paths:
        return []
    paths = [escape_glob(f"{root}/{path}") for path in relative_paths]
    return [row.value for row in spark.read.option("ignoreCorruptFiles", True).text(paths).collect()]


def read_manifest_texts(spark: SparkSession, root: str, relative_paths: list[str]) -> list[str]:
    return read_lines(spark, root, [path for path in relative_paths if path.split("/")[1:-1] == ["manifest"]])


def write_line(spark: SparkSession, directory: str, line: str) -> None:
    """Replace the contents of `directory` with one line of text."""
    df = create_from_arrow(spark, pa.table({"value": [line]}))
    df.coalesce(1).write.mode("overwrite").text(directory, compression="none")
