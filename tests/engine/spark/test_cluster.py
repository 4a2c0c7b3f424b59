"""On `local-cluster`, the executors are separate processes that can be lost."""

import time

import psutil
import pytest
from pytest import approx

from sparkenc import MeanEncoder
from sparkenc._config.performance import PERFORMANCE
from tests.frames import collect_column, create_frame, generate_rows

EXECUTOR_START_TIMEOUT_SECONDS = 90


def find_executor_processes(spark):
    """`process_iter` tolerates the driver's short-lived children, which may end while they are inspected."""
    driver_pid = spark.sparkContext._jvm.ProcessHandle.current().pid()
    children = [each for each in psutil.process_iter(["ppid", "cmdline"]) if each.info["ppid"] == driver_pid]
    return [child for child in children if "CoarseGrainedExecutorBackend" in str(child.info["cmdline"])]


@pytest.mark.platforms("cluster")
def test_distributed_tables_survive_executor_loss(spark):
    deadline = time.monotonic() + EXECUTOR_START_TIMEOUT_SECONDS
    while spark.sparkContext._jsc.sc().getExecutorMemoryStatus().size() < 3:  # The driver and two executors.
        assert time.monotonic() < deadline, "The executors did not start."
        time.sleep(0.5)
    df = create_frame(spark, generate_rows(2000, 500)).repartition(4)
    encoder = MeanEncoder(inputCols=["city", "shop"])
    expected = collect_column(encoder.fit(df).transform(df), "city_mean")
    with PERFORMANCE.override(max_driver_bytes=8000):
        model = encoder.fit(df)
    assert model._statistics.tables[0].distributed_rows is not None
    find_executor_processes(spark)[0].kill()
    assert collect_column(model.transform(df), "city_mean") == approx(expected)
