"""The Spark session that the tests and the doctests share. `--spark` selects its platform."""

import contextlib
import os
import sys
from pathlib import Path

import pytest

os.environ["SPARK_LOCAL_IP"] = "127.0.0.1"
os.environ["PYSPARK_PYTHON"] = sys.executable
os.environ["MLFLOW_DISABLE_TELEMETRY"] = "true"


def pytest_addoption(parser):
    parser.addoption("--spark", default="classic", choices=["classic", "cluster", "connect", "serverless"])
    parser.addoption("--spark-home", help="The Spark installation for the Connect server. Default: that of pyspark.")


def pytest_runtest_setup(item):
    for marker in item.iter_markers("platforms"):
        if item.config.getoption("spark") not in marker.args:
            pytest.skip(f"requires --spark {' or '.join(marker.args)}")


@pytest.fixture(scope="session")
def spark(request, tmp_path_factory):
    from tests.sessions import PYSPARK_HOME, start_session

    spark_home = Path(request.config.getoption("spark_home") or PYSPARK_HOME).resolve()
    with start_session(request.config.getoption("spark"), tmp_path_factory.mktemp("spark"), spark_home) as session:
        yield session


@pytest.fixture(autouse=True)
def add_spark_to_doctests(request, doctest_namespace):
    if isinstance(request.node, pytest.DoctestItem):
        doctest_namespace["spark"] = request.getfixturevalue("spark")


@pytest.fixture
def override_thresholds():
    """Return a function that overrides fields of a set of thresholds until the end of the test."""
    with contextlib.ExitStack() as stack:
        yield lambda thresholds, **changes: stack.enter_context(thresholds.override(**changes))
