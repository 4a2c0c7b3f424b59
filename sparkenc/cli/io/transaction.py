"""Replacing several outputs so that a failure leaves all the earlier ones."""

from __future__ import annotations

import logging
import uuid
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass
from typing import Any

from sparkenc.cli.io.file_systems import StoragePath

logger = logging.getLogger("sparkenc")

_MAX_NAME_PREFIX_LENGTH = 48  # At 4 bytes a character, a temporary name then fits a limit of 255 bytes.


@dataclass
class _Replacement:
    """Its three members are all paths or all catalog tables."""

    staged: Any
    target: Any
    backup: Any

    def replace_target(self) -> None:
        if self.target.exists():
            self.target.back_up(self.backup)
        self.staged.rename(self.target)

    def roll_back(self) -> None:
        """Restore the target, whichever step of `replace_target` was the last to complete."""
        try:
            if not self.staged.exists():
                self.target.rename(self.staged)
            if self.backup.exists():
                self.backup.rename(self.target)
                self.backup.delete()  # Renaming a hard link over its own file leaves both names.
        except Exception as error:
            logger.warning("Cannot restore %s. Any earlier version is now %s: %s", self.target, self.backup, error)


class Transaction:
    """Collects the outputs of a job, and publishes them in `commit`. `cleanup` deletes the temporary names."""

    def __init__(self, cleanup: ExitStack) -> None:
        self._cleanup = cleanup
        self._checks: list[Callable[[], None]] = []
        self._creations: list[tuple[Callable[[], None], Any]] = []
        self._replacements: list[_Replacement] = []
        self._atomic_writes: list[Callable[[], None]] = []

    def reserve_name(self, target: Any) -> Any:
        """Return a temporary path or table beside `target`. The cleanup deletes it."""
        staged = _name_temporary(target, "new")
        self._cleanup.callback(_delete_temporary, staged)
        return staged

    def add_replacement(self, staged: Any, target: Any) -> None:
        self._replacements.append(_Replacement(staged, target, _name_temporary(target, "old")))

    def add_creation(self, create: Callable[[], None], target: Any) -> None:
        """Add a write that fails if `target` exists. It runs first, and a later failure deletes `target`."""
        self._creations.append((create, target))

    def add_atomic_write(self, write: Callable[[], None]) -> None:
        """Add a write that takes effect completely or not at all. It cannot be undone, so it runs last."""
        self._atomic_writes.append(write)

    def add_check(self, check: Callable[[], None]) -> None:
        """Run `check` now, and again before the commit, since a target can change while the job runs."""
        check()
        self._checks.append(check)

    def commit(self) -> None:
        for check in self._checks:
            check()
        with ExitStack() as rollback:
            for create, target in self._creations:
                create()
                rollback.callback(_delete_temporary, target)
            for replacement in self._replacements:
                rollback.callback(replacement.roll_back)
                replacement.replace_target()
            for write in self._atomic_writes:
                write()
            rollback.pop_all()
        for replacement in self._replacements:
            _delete_temporary(replacement.backup)


def _name_temporary(target: Any, purpose: str) -> Any:
    parts = target.name[:_MAX_NAME_PREFIX_LENGTH], purpose, uuid.uuid4().hex[:8]
    return target.with_name((".{}.{}-{}" if isinstance(target, StoragePath) else "{}_{}_{}").format(*parts))


def _delete_temporary(temporary: Any) -> None:
    """A failure to delete must neither hide the job's own error nor fail a committed job."""
    try:
        temporary.delete()
    except Exception as error:
        logger.warning("Cannot delete the temporary %s: %s", temporary, error)
