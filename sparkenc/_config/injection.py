"""A holder for a set of thresholds that tests and benchmarks can override for a block of code."""

import dataclasses
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, Generic, TypeVar

T = TypeVar("T")


class Injectable(Generic[T]):
    """Holds a frozen dataclass. An override applies to the current thread or task only."""

    def __init__(self, defaults: T) -> None:
        self._defaults = defaults
        self._override: ContextVar[T] = ContextVar(type(defaults).__name__)

    @property
    def current(self) -> T:
        return self._override.get(self._defaults)

    @contextmanager
    def override(self, **changes: Any) -> Iterator[None]:
        """Replace the named fields inside the `with` block. An unknown name raises a TypeError."""
        current: Any = self.current
        token = self._override.set(dataclasses.replace(current, **changes))
        try:
            yield
        finally:
            self._override.reset(token)
