from contextlib import ExitStack, suppress
from itertools import count
from pathlib import Path

import pytest

from sparkenc.cli.io.file_systems import LocalPath
from sparkenc.cli.io.transaction import Transaction

EARLIER_FILES = {"file.csv": b"old", "directory/part": b"old"}
NEW_FILES = {"file.csv": b"new", "directory/part": b"new", "created.csv": b"new"}


def write_file(path, content):
    Path(path).parent.mkdir(exist_ok=True)
    Path(path).write_bytes(content)


@pytest.mark.parametrize("error_class", [OSError, KeyboardInterrupt])
def test_a_failure_before_or_after_any_step_leaves_the_earlier_files(read_files, error_class):
    def check_step():
        contents = read_files()
        assert "file.csv" in contents
        assert list(contents.values()).count(b"old") >= len(EARLIER_FILES)
        if next(steps) == failing_step:
            raise error_class

    class FailingPath(LocalPath):
        def with_name(self, name):
            return FailingPath(str(super().with_name(name)))

        def back_up(self, backup):
            check_step()
            super().back_up(backup)
            check_step()

        def rename(self, target):
            if ".new-" in self.name:
                check_step()
            super().rename(target)
            if ".new-" in self.name:
                check_step()

    for name, content in EARLIER_FILES.items():
        write_file(name, content)
    for failing_step in count():  # noqa: B007 - `check_step` reads it
        steps = count()
        with suppress(error_class), ExitStack() as cleanup:
            transaction = Transaction(cleanup)
            for name, content in NEW_FILES.items():
                target_name, *child = name.split("/")
                staged = transaction.reserve_name(FailingPath(target_name))
                write_file(Path(str(staged), *child), content)
                transaction.add_replacement(staged, FailingPath(target_name))
            transaction.add_atomic_write(check_step)
            transaction.commit()
            break
        assert read_files() == EARLIER_FILES
    assert failing_step == 11
    assert read_files() == NEW_FILES


def test_the_backup_is_kept_and_named_if_the_rollback_fails_too(read_files, caplog):
    class UnrenamablePath(LocalPath):
        def with_name(self, name):
            return UnrenamablePath(name)

        def rename(self, target):
            if self.name != "out":
                raise PermissionError
            super().rename(target)

    write_file("out/part", b"old")
    with pytest.raises(PermissionError), ExitStack() as cleanup:
        transaction = Transaction(cleanup)
        staged = transaction.reserve_name(UnrenamablePath("out"))
        write_file(f"{staged}/part", b"new")
        transaction.add_replacement(staged, UnrenamablePath("out"))
        transaction.commit()
    ((path, content),) = read_files().items()
    assert content == b"old"
    assert str(Path(path).parent) in caplog.text
