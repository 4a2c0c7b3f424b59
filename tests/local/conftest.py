from pathlib import Path

import pytest

import sparkenc.local

FIXTURES = Path(__file__).parents[1] / "persistence" / "fixtures" / "format1"


@pytest.fixture(scope="session")
def load_fixture():
    """Return a function that loads a recorded model, for tests that require no Spark."""
    return lambda name, **options: sparkenc.local.load(FIXTURES / name, **options)
