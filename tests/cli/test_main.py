import runpy
import subprocess
import sys
from pathlib import Path

import pytest

from sparkenc.cli import main as main_module
from sparkenc.cli.main import main
from sparkenc.exceptions import InvalidDataError

JOB_SCRIPTS = sorted((Path(__file__).parents[2] / "jobs").glob("*.py"))


def test_help_imports_no_optional_or_slow_library():
    command = [sys.executable, "-X", "importtime", "-m", "sparkenc", "encode", "--help"]
    process = subprocess.run(command, capture_output=True, text=True)
    assert "--order-col" in process.stdout
    assert not [name for name in ("pyspark", "yaml", "clevercsv", "narwhals") if name in process.stderr]


@pytest.mark.parametrize("script", JOB_SCRIPTS, ids=lambda path: path.name)
def test_a_job_script_exits_only_on_failure(script, monkeypatch):
    monkeypatch.setattr(sys, "argv", [str(script)])
    with pytest.raises(SystemExit, match="1"):
        runpy.run_path(str(script), run_name="__main__")
    calls = []
    monkeypatch.setattr(main_module, "main", lambda argv: calls.append(argv) or 0)
    runpy.run_path(str(script), run_name="__main__")
    assert calls == [[script.stem]]


def run_with_error(monkeypatch, error):
    def raise_error(_):
        raise error

    monkeypatch.setattr("sparkenc.cli.commands.encode.run_command", raise_error)
    return main(["encode", "in.csv", "--output", "out"])


@pytest.mark.parametrize(
    ("error", "expected"),
    [
        (InvalidDataError("Set labelCol."), "Set labelCol. (As a flag, labelCol is --label.)"),
        (PermissionError(13, "Permission denied", "in.csv"), "in.csv: Permission denied."),
        (ModuleNotFoundError(name="yaml"), "A job file or --set requires PyYAML. Run: pip install PyYAML"),
    ],
)
def test_a_user_error_is_one_message(monkeypatch, capsys, error, expected):
    assert run_with_error(monkeypatch, error) == 1
    assert capsys.readouterr().err == f"sparkenc: error: {expected}\n"


@pytest.mark.parametrize("error", [ValueError("defect"), TypeError("defect"), KeyError("defect")])
def test_any_other_exception_keeps_its_traceback(monkeypatch, error):
    with pytest.raises(type(error), match="defect"):
        run_with_error(monkeypatch, error)
