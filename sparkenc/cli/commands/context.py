"""The state that the commands which run Spark share: the session, the inputs and the transaction."""

from __future__ import annotations

import signal
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from sparkenc.cli.interrupts import handle_interrupts
from sparkenc.cli.io.input_table import InputTable
from sparkenc.cli.io.reader import ReadSpec, read_input
from sparkenc.cli.io.sources import Source, find_source
from sparkenc.cli.io.targets import require_distinct_targets, require_writable_output
from sparkenc.cli.io.transaction import Transaction
from sparkenc.cli.options.job import Job
from sparkenc.cli.spark.cancellation import cancel_on_interrupt
from sparkenc.cli.spark.session import Session


class Dataset(NamedTuple):
    """One input, and the job with its own `input`, `output` and file options."""

    job: Job
    source: Source


class JobContext:
    """Construction validates the inputs and outputs. It starts Spark only if a path or table requires it."""

    def __init__(self, job: Job, cleanup: ExitStack) -> None:
        self._cleanup = cleanup
        self.session = Session(job)
        self.transaction = Transaction(cleanup)
        # An entry of `apply` inherits the file options of the job, except for the formats.
        entry_jobs = [replace(replace(job, format=None, output_format=None), **entry) for entry in job.apply]
        jobs = [job, *entry_jobs] if job.input else entry_jobs
        sources = [find_source(input_job, self.session) for input_job in jobs]
        sizes = [source.estimate_local_bytes() for source in sources]
        self.session.input_bytes = None if None in sizes else max(filter(None, sizes), default=0)
        require_distinct_targets(jobs, sources, self.session)
        for input_job in jobs:
            if input_job.output:
                self.transaction.add_check(partial(require_writable_output, input_job, self.session))
        self.datasets = list(map(Dataset, jobs, sources))

    def read_dataset(self, dataset: Dataset, spec: ReadSpec) -> InputTable:
        return read_input(dataset.source, dataset.job, self.session, self._cleanup, spec)

    def commit(self) -> None:
        with cancel_on_interrupt(self.session.spark):
            self.transaction.commit()


@contextmanager
def open_context(job: Job) -> Iterator[JobContext]:
    """Yield the context of `job`, and delete its temporary files however the block ends."""
    cleanup, context = ExitStack(), None
    try:
        context = JobContext(job, cleanup)
        yield context
    except KeyboardInterrupt:
        if context:
            cleanup.callback(context.session.cancel_jobs)
        raise
    finally:
        with handle_interrupts(signal.SIG_IGN):
            cleanup.close()
