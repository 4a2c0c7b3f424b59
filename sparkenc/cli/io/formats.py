"""File formats, and the format that a path implies."""

from __future__ import annotations

from pyspark.sql import SparkSession

from sparkenc.cli.console.errors import is_spark_error
from sparkenc.cli.io.file_systems import StoragePath
from sparkenc.cli.options.job import Job
from sparkenc.exceptions import UnsupportedPlatformError

DELIMITED_FORMATS = ("csv", "tsv")
TEXT_FORMATS = (*DELIMITED_FORMATS, "json")
_FORMAT_BY_SUFFIX = {
    "csv": "csv",
    "txt": "csv",
    "tsv": "tsv",
    "tab": "tsv",
    "parquet": "parquet",
    "pq": "parquet",
    "json": "json",
    "jsonl": "json",
    "ndjson": "json",
    "orc": "orc",
}


def infer_format(file_name: str) -> str | None:
    """Return the format that the suffix of `file_name` stands for.

    >>> infer_format("Sales.CSV.gz"), infer_format("sales")
    ('csv', None)
    """
    stem, _, suffix = file_name.lower().removesuffix(".gz").rpartition(".")
    return _FORMAT_BY_SUFFIX.get(suffix) if stem else None


def get_output_format(job: Job) -> str:
    return job.output_format or infer_format(job.output.rstrip("/")) or "parquet"


def is_single_file_output(job: Job) -> bool:
    """Return whether the output is a text format named by its suffix. Any other output is a directory."""
    return get_output_format(job) in TEXT_FORMATS and infer_format(job.output) is not None


def is_delta_directory(path: StoragePath) -> bool:
    return path.is_directory() and any(child.name == "_delta_log" for child in path.list_children())


def require_delta(spark: SparkSession) -> None:
    """Raise unless `spark` has the Delta data source."""
    try:
        spark.read.format("delta").load().schema  # noqa: B018 - with Delta this fails too, for lack of a path
    except Exception as error:
        if "DATA_SOURCE_NOT_FOUND" in str(error):
            raise UnsupportedPlatformError(
                "This Spark has no Delta Lake. Add Delta's package and extension to it, or use Parquet."
            ) from None
        if not is_spark_error(error):
            raise
