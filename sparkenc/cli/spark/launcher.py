"""Launching Spark, with settings sized for this machine and the input."""

from __future__ import annotations

import logging
import os
import shutil
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

from pyspark.sql import SparkSession

from sparkenc.exceptions import UnsupportedPlatformError

logger = logging.getLogger("sparkenc")

_MIB = 2**20
_MAX_SMALL_INPUT_BYTES = 32 * _MIB
_MAX_SMALL_INPUT_PARTITIONS = 4
_PARTITIONS_PER_CORE = 4
_INPUT_BYTES_PER_PARTITION = 64 * _MIB
_MIN_DRIVER_BYTES = 1024 * _MIB
_DEFAULT_MEMORY_BYTES = 8192 * _MIB
_MAX_LOG_CHARACTERS = 2000
_CGROUP_LIMIT_FILES = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")


def launch_spark(settings: dict[str, str], is_local: bool, input_bytes: int | None, verbose: bool) -> SparkSession:
    """Start a JVM with `settings`, which override the defaults for a local master."""
    # `pyspark-client` has none of these.
    from pyspark import SparkConf, SparkContext
    from pyspark.java_gateway import launch_gateway

    logger.info("Starting Spark")
    if not os.environ.get("JAVA_HOME") and not shutil.which("java"):
        raise UnsupportedPlatformError("Spark requires Java, and none was found. Install Java 17, or set JAVA_HOME.")
    if is_local:
        os.environ.setdefault("SPARK_LOCAL_IP", "127.0.0.1")
        os.environ.setdefault("PYSPARK_PYTHON", sys.executable)
        if os.environ.get("LC_ALL") in ("C", "POSIX"):  # Java would then open ASCII paths only.
            os.environ["LC_ALL"] = "C.UTF-8"
        settings = build_local_settings(input_bytes) | settings
    conf = SparkConf(loadDefaults=False).setAppName("sparkenc").setAll(list(settings.items()))
    # The launcher prints before any log level applies, so the JVM's standard error goes to a file.
    with tempfile.TemporaryFile("w+", errors="replace") as jvm_log:
        try:
            # A signal to the process group must not stop the JVM before the cleanup. It exits with this process.
            gateway = launch_gateway(conf, {"stderr": None if verbose else jvm_log, "start_new_session": True})
        except RuntimeError:
            jvm_log.seek(0)
            raise UnsupportedPlatformError(
                f"Spark did not start. It requires Java 17 or later.\n{jvm_log.read(_MAX_LOG_CHARACTERS)}"
            ) from None
    return SparkSession(SparkContext(conf=conf, gateway=gateway))


def build_local_settings(input_bytes: int | None) -> dict[str, str]:
    """Return the settings for one machine. `input_bytes` is None if the input's size is unknown."""
    core_count = os.cpu_count() or 1
    java_options = "-XX:+UseParallelGC"
    if input_bytes is not None and input_bytes < _MAX_SMALL_INPUT_BYTES:
        partition_count = min(core_count, _MAX_SMALL_INPUT_PARTITIONS)
        java_options += " -XX:TieredStopAtLevel=1"  # The optimising JIT compiler costs a short job more than it saves.
    else:
        partition_count = max(_PARTITIONS_PER_CORE * core_count, (input_bytes or 0) // _INPUT_BYTES_PER_PARTITION)
    return {
        "spark.master": "local[*]",
        "spark.driver.host": "127.0.0.1",
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.driver.memory": f"{max(_MIN_DRIVER_BYTES, _read_memory_limit() // 2) // _MIB}m",
        "spark.driver.maxResultSize": "0",
        "spark.driver.extraJavaOptions": java_options,
        "spark.python.sql.dataFrameDebugging.enabled": "false",
        "spark.sql.shuffle.partitions": str(partition_count),
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
    }


def _read_memory_limit() -> int:
    """Return the machine's memory in bytes, or the container's limit if that is lower."""
    limits = []
    with suppress(AttributeError, ValueError):
        limits.append(os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES"))
    for path in _CGROUP_LIMIT_FILES:
        with suppress(OSError, ValueError):
            limits.append(int(Path(path).read_text()))
    return min(limits, default=_DEFAULT_MEMORY_BYTES)
