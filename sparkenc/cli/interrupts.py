"""Handling of SIGINT and SIGTERM."""

from __future__ import annotations

import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

_POLL_INTERVAL_SECONDS = 0.05


@contextmanager
def handle_interrupts(handler: Any) -> Iterator[None]:
    """Install `handler` for both signals inside the block. Only the main thread receives signals."""
    with ExitStack() as restore:
        if threading.current_thread() is threading.main_thread():
            for number in (signal.SIGINT, signal.SIGTERM):
                restore.callback(signal.signal, number, signal.signal(number, handler) or signal.SIG_DFL)
        yield


@contextmanager
def defer_interrupts(cancel: Callable[[], object] = lambda: None) -> Iterator[None]:
    """After a signal, call `cancel` repeatedly until the block ends, and only then raise KeyboardInterrupt.

    An immediate KeyboardInterrupt would abandon a call that the JVM continues to execute.
    """
    signals: list[int] = []
    finished = threading.Event()

    def cancel_after_signal() -> None:
        while not finished.wait(_POLL_INTERVAL_SECONDS):
            if signals:
                cancel()

    watcher = threading.Thread(target=cancel_after_signal, daemon=True)
    with handle_interrupts(lambda number, _: signals.append(number)):
        watcher.start()
        try:
            yield
        finally:
            finished.set()
            watcher.join()
            if signals:
                raise KeyboardInterrupt
