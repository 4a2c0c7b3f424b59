"""The Spark platforms that the tests run on. All listen on loopback only."""

import contextlib
import os
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path
from unittest import mock

import pyspark
from pyspark.sql import SparkSession

# Tests run thousands of tiny queries, for which the optimising JIT compiler costs more than it saves.
COMMON_SETTINGS = {
    "spark.sql.shuffle.partitions": "2",
    "spark.sql.session.timeZone": "America/New_York",
    "spark.ui.enabled": "false",
    "spark.ui.showConsoleProgress": "false",
    "spark.driver.extraJavaOptions": "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC -XX:ReservedCodeCacheSize=256m",
    "spark.driver.memory": "2g",
    "spark.sql.codegen.cache.maxEntries": "2000",
}
# `local[N]` only warns about oversized tasks. Elsewhere the limits are lowered, so that small data reaches them.
MAX_MESSAGE_BYTES, MAX_RESULT_BYTES = 4 * 2**20, 96 * 2**20
LOWERED_LIMITS = {
    "spark.rpc.message.maxSize": MAX_MESSAGE_BYTES // 2**20,
    "spark.driver.maxResultSize": MAX_RESULT_BYTES,
    "spark.connect.grpc.maxInboundMessageSize": MAX_MESSAGE_BYTES,
    # As in Spark 4.0, plans are uncompressed and carry local relations of up to half the message limit.
    "spark.connect.session.planCompression.threshold": -1,
    "spark.sql.session.localRelationCacheThreshold": MAX_MESSAGE_BYTES // 2,
}
PYSPARK_HOME = Path(pyspark.__file__).parent
SERVER_START_TIMEOUT_SECONDS = 120


@contextlib.contextmanager
def start_session(platform, directory, spark_home):
    """Yield a session on `platform`. A Connect server runs from the Spark installation at `spark_home`."""
    settings = COMMON_SETTINGS | {"spark.sql.warehouse.dir": str(directory / "warehouse")}
    settings |= {} if platform == "classic" else LOWERED_LIMITS
    with contextlib.ExitStack() as stack:
        if platform in ("connect", "serverless"):
            url = stack.enter_context(connect_server(settings, directory, spark_home))
            builder = SparkSession.builder.remote(url)
        else:
            master = "local-cluster[2,1,1024]" if platform == "cluster" else "local[2]"
            builder = SparkSession.builder.master(master).config(map=settings)
        session = builder.getOrCreate()
        stack.callback(session.stop)
        if platform == "serverless":
            stack.enter_context(_apply_serverless_restrictions(session))
        yield session


@contextlib.contextmanager
def connect_server(settings, directory, spark_home=PYSPARK_HOME):
    """Yield the URL of a Connect server, which logs to `directory`/server.log."""
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    binding = {"spark.connect.grpc.binding.address": "127.0.0.1", "spark.connect.grpc.binding.port": port}
    command = [spark_home / "bin" / "spark-submit", "--master", "local[2]"]
    command += [part for name, value in (settings | binding).items() for part in ("--conf", f"{name}={value}")]
    command += ["--class", "org.apache.spark.sql.connect.service.SparkConnectServer", "spark-internal"]
    environment, log_path = os.environ | {"SPARK_HOME": str(spark_home)}, directory / "server.log"
    with log_path.open("w") as log:
        server = subprocess.Popen(
            command, stdout=log, stderr=log, cwd=directory, env=environment, start_new_session=True
        )
    try:
        deadline = time.monotonic() + SERVER_START_TIMEOUT_SECONDS
        while not _is_listening(port):
            assert server.poll() is None and time.monotonic() < deadline, log_path.read_text()
            time.sleep(0.2)
        yield f"sc://127.0.0.1:{port}"
    finally:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(server.pid, signal.SIGKILL)
        server.wait()


@contextlib.contextmanager
def override_settings(spark, settings):
    """Apply the runtime `settings` inside the `with` block."""
    originals = {name: spark.conf.get(name) for name in settings}
    try:
        for name, value in settings.items():
            spark.conf.set(name, value)
        yield
    finally:
        for name, value in originals.items():
            spark.conf.set(name, value)


def _is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@contextlib.contextmanager
def _apply_serverless_restrictions(session):
    """Refuse caching, checkpoints, and reading or writing settings, as Databricks serverless compute does."""
    from pyspark.errors.exceptions.connect import AnalysisException

    conf_class = type(session.conf)
    original_get = conf_class.get

    def refuse(*_, **__):
        raise AnalysisException("[NOT_SUPPORTED_WITH_SERVERLESS] This is not supported on serverless compute.")

    def get_setting(conf, key, *default):
        # The client library reads settings of its own, which a real serverless session allows.
        if sys._getframe(1).f_globals["__name__"].startswith("pyspark."):
            return original_get(conf, key, *default)
        raise AnalysisException(f"[CONFIG_NOT_AVAILABLE] Configuration {key} is not available.")

    storage_methods = dict.fromkeys(["cache", "persist", "unpersist", "checkpoint", "localCheckpoint"], refuse)
    with (
        mock.patch.multiple(type(session.range(1)), **storage_methods),
        mock.patch.multiple(conf_class, get=get_setting, getAll=property(refuse), set=refuse, unset=refuse),
    ):
        yield
