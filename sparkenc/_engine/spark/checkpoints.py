"""Keeping a DataFrame's rows on the cluster, independent of their source."""

import inspect
import uuid

from pyspark import StorageLevel
from pyspark.errors import PySparkException
from pyspark.sql import DataFrame

from sparkenc.exceptions import UnsupportedPlatformError


def materialize_rows(df: DataFrame, state_directory: str | None) -> DataFrame:
    """Return `df` as Parquet files in `state_directory`, or without one as a checkpoint."""
    if state_directory:
        path = f"{state_directory.rstrip('/')}/{uuid.uuid4().hex}"
        df.write.parquet(path)
        return df.sparkSession.read.schema(df.schema).parquet(path)
    checkpoint = try_checkpoint(df)
    if checkpoint is df:
        raise UnsupportedPlatformError(
            "The statistics are too large for the driver, and this Spark session refuses checkpoints. "
            "Set stateDir to a directory that the cluster can write, such as a volume."
        )
    return checkpoint


def try_checkpoint(df: DataFrame, replicated: bool = True) -> DataFrame:
    """Return a checkpoint on the executors, or `df` itself on serverless compute and Connect 3.5."""
    try:
        if replicated and "storageLevel" in inspect.signature(df.localCheckpoint).parameters:
            return df.localCheckpoint(storageLevel=StorageLevel.DISK_ONLY_2)  # Survives the loss of one executor.
        return df.localCheckpoint()
    except NotImplementedError:
        return df
    except PySparkException as error:
        if "NOT_SUPPORTED" not in str(error).upper().replace(" ", "_"):
            raise
        return df
