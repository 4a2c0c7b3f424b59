"""Progress on standard error: one status line in a terminal, plain log lines anywhere else."""

from __future__ import annotations

import logging
import shutil
import sys
import threading
import time
import warnings
from collections.abc import Iterator
from contextlib import contextmanager

from sparkenc._text import replace_control_characters

_CLEAR_LINE = "\r\x1b[K"
_REFRESH_INTERVAL_SECONDS = 0.2


class _StatusLineHandler(logging.Handler):
    """Shows the current step and the elapsed time. Warnings are printed on lines of their own."""

    def __init__(self) -> None:
        super().__init__()
        self._step = "Validating the job"
        self._start_time = time.monotonic()
        self._closed_event = threading.Event()
        self._refresh_thread = threading.Thread(target=self._refresh_until_closed, daemon=True)
        self._refresh_thread.start()

    def emit(self, record: logging.LogRecord) -> None:
        if record.levelno >= logging.WARNING:
            sys.stderr.write(f"{_CLEAR_LINE}warning: {record.getMessage()}\n")
        else:
            self._step = replace_control_characters(" ".join(record.getMessage().split()))

    def _refresh_until_closed(self) -> None:
        while not self._closed_event.wait(_REFRESH_INTERVAL_SECONDS):
            line = f"{time.monotonic() - self._start_time:4.0f} s  {self._step}"
            print(_CLEAR_LINE + line[: shutil.get_terminal_size().columns - 1], end="", file=sys.stderr, flush=True)
        print(_CLEAR_LINE, end="", file=sys.stderr, flush=True)

    def close(self) -> None:
        self._closed_event.set()
        self._refresh_thread.join()
        super().close()


@contextmanager
def show_progress(quiet: bool, verbose: bool) -> Iterator[None]:
    """Print the records of the `sparkenc` logger inside the block."""
    handler: logging.Handler
    if sys.stderr.isatty() and not quiet and not verbose:
        handler = _StatusLineHandler()
    else:
        handler = logging.StreamHandler(sys.stderr)
        handler.setFormatter(logging.Formatter("%(asctime)s %(levelname)s %(message)s", "%H:%M:%S"))
    logger = logging.getLogger("sparkenc")
    previous_level = logger.level
    logger.setLevel(logging.WARNING if quiet else logging.INFO)
    logger.addHandler(handler)
    # py4j logs each interrupt and lost connection to the root logger, with its traceback.
    null_handler = logging.NullHandler()
    logging.root.addHandler(null_handler)
    try:
        with warnings.catch_warnings():
            if not verbose:
                warnings.filterwarnings("ignore", module="pyspark")
            yield
    finally:
        logging.root.removeHandler(null_handler)
        logger.removeHandler(handler)
        logger.setLevel(previous_level)
        handler.close()
