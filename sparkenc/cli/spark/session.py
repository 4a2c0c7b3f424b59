"""The Spark session of a job: an existing one, or one that the job launches."""

from __future__ import annotations

import logging
import os
import re
import signal
from functools import cached_property
from typing import Any

import pyspark
from pyspark.sql import SparkSession
from pyspark.sql.utils import is_remote

from sparkenc._engine.spark.capabilities import is_connect
from sparkenc.cli.options.job import Job
from sparkenc.cli.spark.launcher import launch_spark

logger = logging.getLogger("sparkenc")

# A single-node Databricks cluster has the master `local[*, 4]`, and its paths are in the cluster's storage.
_LOCAL_MASTER = re.compile(r"local(\[(\*|\d+)\])?")


class Session:
    """Starts Spark at the first use of `spark`, so that errors found before then are reported without delay."""

    def __init__(self, job: Job) -> None:
        self._settings = {key: str(value) for key, value in job.conf.items()}
        self._verbose = bool(job.verbose)
        self._is_provided = _is_spark_provided()
        self._owns_context = not _is_connect_configured() and _get_active_context() is None
        self.input_bytes: int | None = None

    @cached_property
    def spark(self) -> SparkSession:
        handler = signal.getsignal(signal.SIGINT)
        if self._is_provided:
            spark = self._join_session()
        else:
            spark = launch_spark(self._settings, self.is_local, self.input_bytes, self._verbose)
        # pyspark's handler calls the JVM over the connection that it interrupts, which fails.
        if signal.getsignal(signal.SIGINT) is not handler:
            signal.signal(signal.SIGINT, handler)
        return spark

    @property
    def has_jvm(self) -> bool:
        return not is_connect(self.spark)

    @cached_property
    def is_local(self) -> bool:
        """Whether Spark runs on this machine alone, and so can read its files."""
        if not self._is_provided:
            return self._settings.get("spark.master", "local").partition("[")[0] == "local"
        return self.has_jvm and bool(_LOCAL_MASTER.fullmatch(str(self.spark.sparkContext.master)))

    @cached_property
    def defaults_to_local_paths(self) -> bool:
        """Whether a path without a scheme is on this machine."""
        if not self.is_local or not self._is_provided:
            return self.is_local
        return self.hadoop_configuration.get("fs.defaultFS").startswith("file:")

    @cached_property
    def hadoop_configuration(self) -> Any:
        """The configuration of Spark's own readers, which includes the settings made with `spark.conf.set`."""
        return self.spark._jsparkSession.sessionState().newHadoopConf()

    def cancel_jobs(self) -> None:
        """Cancel the running Spark jobs, unless other work may share the session."""
        if self._owns_context and (context := _get_active_context()):
            context.cancelAllJobs()

    def _join_session(self) -> SparkSession:
        if self._settings:
            logger.warning("Spark is already configured, so 'conf' is ignored. Pass the settings to spark-submit.")
        if active_session := SparkSession.getActiveSession():
            return active_session
        builder = SparkSession.builder
        if "PYSPARK_GATEWAY_PORT" in os.environ and not self._verbose:
            pyspark.SparkContext._ensure_initialized()
            if not pyspark.SparkConf().contains("spark.log.level"):
                builder = builder.config("spark.log.level", "FATAL")
        return builder.getOrCreate()


def _is_connect_configured() -> bool:
    """Return whether sessions use Spark Connect. `pyspark-client` always does, and has no SparkContext class."""
    return is_remote() or "SPARK_REMOTE" in os.environ


def _get_active_context() -> Any:
    return pyspark.SparkContext._active_spark_context


def _is_spark_provided() -> bool:
    """Return whether spark-submit, a Connect server or a notebook has chosen the settings."""
    return "PYSPARK_GATEWAY_PORT" in os.environ or _is_connect_configured() or _get_active_context() is not None
