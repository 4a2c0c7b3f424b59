"""The built package, installed into new virtual environments that hold only its declared dependencies."""

import email
import os
import re
import shutil
import subprocess
import sys
import zipfile
from importlib.metadata import version
from pathlib import Path

import pandas as pd
import pytest
from packaging.requirements import Requirement

ROOT = Path(__file__).parents[1]
UV = Path(sys.executable).with_name("uv")
PYSPARK = f"pyspark=={version('pyspark')}"  # This version is already in uv's cache.


def run_command(*command, cwd):
    """Return the standard output of `command`, which inherits no Python path or interpreter from the test process."""
    environment = {name: value for name, value in os.environ.items() if name not in ("PYTHONPATH", "PYSPARK_PYTHON")}
    environment["PATH"] = os.pathsep.join([str(cwd / "venv" / "bin"), environment["PATH"]])
    environment["JAVA_TOOL_OPTIONS"] = "-XX:TieredStopAtLevel=1"
    result = subprocess.run(command, cwd=cwd, env=environment, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def create_environment(directory, *requirements):
    """Create `directory`/venv, which `run_command` puts first on PATH when `cwd` is `directory`."""
    run_command(UV, "venv", "--python", sys.executable, "venv", cwd=directory)
    run_command(UV, "pip", "install", "--python", "venv/bin/python", *requirements, cwd=directory)


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    """A Git repository of the working tree, so that the tests also cover uncommitted changes."""
    directory = tmp_path_factory.mktemp("repository")
    shutil.copytree(ROOT / "sparkenc", directory / "sparkenc", ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, directory)
    for command in ("init", "add .", "-c user.name=test -c user.email=test@example.org commit -m source"):
        run_command("git", *command.split(), cwd=directory)
    return directory


@pytest.fixture(scope="module")
def wheel(repository):
    run_command(UV, "build", "--wheel", "--python", sys.executable, cwd=repository)
    return next((repository / "dist").glob("*.whl"))


def test_wheel_contains_every_package_file(wheel):
    files = [path for path in (ROOT / "sparkenc").rglob("*") if path.is_file() and "__pycache__" not in path.parts]
    expected = {path.relative_to(ROOT).as_posix() for path in files}
    assert {name for name in zipfile.ZipFile(wheel).namelist() if name.startswith("sparkenc/")} == expected
    assert "sparkenc/py.typed" in expected


def test_wheel_requires_pyspark_only_as_extra(wheel):
    (metadata,) = (path / "METADATA" for path in zipfile.Path(wheel).iterdir() if path.name.endswith(".dist-info"))
    requirements = map(Requirement, email.message_from_string(metadata.read_text("utf-8")).get_all("Requires-Dist"))
    markers = [str(requirement.marker) for requirement in requirements if requirement.name == "pyspark"]
    assert 'extra == "spark"' in markers and all(marker.startswith("extra ==") for marker in markers)


def test_wheel_without_extras_scores_locally(wheel, tmp_path):
    create_environment(tmp_path, wheel)
    script = (
        "import importlib.util, sys, pandas, sparkenc.local\n"
        "assert importlib.util.find_spec('pyspark') is None\n"
        "print(sparkenc.local.load(sys.argv[1]).transform(pandas.DataFrame({'fold': [1, 0]}))['fold_label'].tolist())"
    )
    model_path = ROOT / "tests" / "persistence" / "fixtures" / "format1" / "mapped"
    assert run_command("python", "-c", script, model_path, cwd=tmp_path) == "[7, 5]\n"
    assert run_command(
        "python", "-c", "import sparkenc; print(sparkenc.__version__)", cwd=tmp_path
    ).strip() in wheel.name.split("-")
    assert "encode" in run_command("sparkenc", "--help", cwd=tmp_path)


def test_git_install_with_spark_extra_encodes_csv(repository, tmp_path):
    create_environment(tmp_path, f"sparkenc[spark] @ git+{repository.as_uri()}", PYSPARK)
    (tmp_path / "in.csv").write_text("city\nb\na\n")
    run_command(
        *["sparkenc", "encode", "in.csv", "--encoder", "label", "--columns", "city", "--output", "out.csv"],
        cwd=tmp_path,
    )
    assert pd.read_csv(tmp_path / "out.csv")["city_label"].tolist() == [1, 0]


def test_py_files_job_needs_only_numpy_pandas_and_pyarrow(wheel, tmp_path):
    create_environment(tmp_path, PYSPARK, "numpy", "pandas", "pyarrow")
    shutil.copy(wheel, tmp_path / "sparkenc.zip")
    pd.DataFrame({"city": ["b", "a"]}).to_parquet(tmp_path / "in.parquet")
    submit = ["spark-submit", "--master", "local[1]", "--conf", "spark.ui.enabled=false", "--py-files", "sparkenc.zip"]
    arguments = ["in.parquet", "--encoder", "label", "--columns", "city", "--output", "out.parquet"]
    run_command(*submit, ROOT / "jobs" / "encode.py", *arguments, cwd=tmp_path)
    assert pd.read_parquet(tmp_path / "out.parquet")["city_label"].tolist() == [1, 0]


def test_documented_mlflow_model_predicts_without_sparkenc_installed(spark, tmp_path, monkeypatch):
    monkeypatch.setenv("MLFLOW_DFS_TMP", str(tmp_path / "dfs"))
    monkeypatch.chdir(tmp_path)
    (code,) = re.findall(r"```python\n(.*?)```", (ROOT / "docs" / "platforms.md").read_text(), re.DOTALL)
    exec(code, {"spark": spark})
    assert "sparkenc" not in (tmp_path / "shop_model" / "requirements.txt").read_text()
    create_environment(tmp_path, "--requirements", "shop_model/requirements.txt")
    script = (
        "import mlflow, pandas, pyspark.sql\n"
        "pyspark.sql.SparkSession.builder.master('local[1]').config('spark.ui.enabled', False).getOrCreate()\n"
        "print(mlflow.pyfunc.load_model('shop_model').predict(pandas.DataFrame({'shop': ['b', 'a']})))"
    )
    (tmp_path / "predict.py").write_text(script)  # Under `python -c`, MLflow's import of pyspark.ml.connect exits.
    assert run_command("python", "predict.py", cwd=tmp_path) == "[1.0, 0.5]\n"
