"""Cancelling a write so that no task creates a file after the cleanup."""

from __future__ import annotations

import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from pyspark.sql import SparkSession

from sparkenc._engine.spark.capabilities import is_connect
from sparkenc.cli.interrupts import defer_interrupts

_TASK_TIMEOUT_SECONDS = 20
_POLL_INTERVAL_SECONDS = 0.1


@contextmanager
def cancel_on_interrupt(spark: SparkSession) -> Iterator[None]:
    """Cancel the block's Spark jobs after a signal. If the block fails, wait for its tasks before raising."""
    tag = f"sparkenc-{uuid.uuid4().hex}"
    if is_connect(spark):
        add_tag, remove_tag, cancel_tag = spark.addTag, spark.removeTag, spark.interruptTag
    else:
        context: Any = spark.sparkContext
        add_tag, remove_tag, cancel_tag = context.addJobTag, context.removeJobTag, context.cancelJobsWithTag
    with defer_interrupts(lambda: cancel_tag(tag)):
        add_tag(tag)
        try:
            yield
        except Exception:
            if not is_connect(spark):
                _wait_for_tasks(context, tag)
            raise
        finally:
            remove_tag(tag)


def _wait_for_tasks(context: Any, tag: str) -> None:
    """Spark reports a job as failed while its remaining tasks are still running."""
    tracker, deadline = context.statusTracker(), time.monotonic() + _TASK_TIMEOUT_SECONDS
    while time.monotonic() < deadline:
        time.sleep(_POLL_INTERVAL_SECONDS)  # The tracker receives its events asynchronously.
        jobs = list(filter(None, map(tracker.getJobInfo, context._jsc.sc().statusTracker().getJobIdsForTag(tag))))
        stages = filter(None, (tracker.getStageInfo(stage_id) for job in jobs for stage_id in job.stageIds))
        if all(job.status != "RUNNING" for job in jobs) and not any(stage.numActiveTasks for stage in stages):
            return
