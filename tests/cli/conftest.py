import json
import shlex
from contextlib import ExitStack

import pytest

from sparkenc.cli.io.reader import ReadSpec, open_table, read_input
from sparkenc.cli.io.sources import find_source
from sparkenc.cli.main import main
from sparkenc.cli.options.job import Job
from sparkenc.cli.spark.session import Session


@pytest.fixture(autouse=True)
def working_directory(request, tmp_path, monkeypatch):
    if "spark" in request.fixturenames:
        request.getfixturevalue("spark")  # The JVM must not inherit one test's working directory.
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.fixture
def local_spark(request, spark):
    if request.config.getoption("spark") != "classic":
        pytest.skip("The test uses paths on this machine.")
    return spark


@pytest.fixture
def run_job(local_spark, capsys):
    """Return a function that runs a command, asserts that it succeeds, and returns its result."""

    def run_job(command_line):
        capsys.readouterr()
        exit_code = main([*shlex.split(command_line), "--json"])
        output = capsys.readouterr()
        assert exit_code == 0, output.err
        return json.loads(output.out)

    return run_job


@pytest.fixture
def run_failing_job(local_spark, capsys):
    """Return a function that runs a command, asserts that it fails, and returns its error message."""

    def run_failing_job(command_line):
        capsys.readouterr()
        assert main([*shlex.split(command_line), "--quiet"]) == 1
        output = capsys.readouterr()
        assert output.out == ""
        return output.err

    return run_failing_job


class InputFile:
    """A file, with the arguments that the readers take for it."""

    def __init__(self, path, cleanup, on_cluster, options):
        self.job = Job("encode", input=str(path), **options)
        session = Session(self.job)
        session.defaults_to_local_paths = not on_cluster
        self._arguments = find_source(self.job, session), self.job, session, cleanup

    def open_table(self):
        return open_table(*self._arguments, ReadSpec())

    def read_input(self, **spec):
        return read_input(*self._arguments, ReadSpec(**spec))


@pytest.fixture
def create_input(local_spark, tmp_path):
    with ExitStack() as cleanup:

        def create_input(content, name="in.csv", on_cluster=False, **options):
            if content is not None:
                (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
            return InputFile(tmp_path / name, cleanup, on_cluster, options)

        yield create_input


@pytest.fixture
def read_files(tmp_path):
    """Return a function that maps the relative path of each file in the working directory to its content."""
    return lambda: {
        str(path.relative_to(tmp_path)): path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()
    }
