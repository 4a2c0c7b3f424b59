"""What a type checker infers for users' code."""

import re
import subprocess
import sys

import pytest

import sparkenc

HEADER = ["import sparkenc", "from pyspark.sql import DataFrame", "from sparkenc import MeanEncoder", "df: DataFrame"]
ACCEPTED = [
    "MeanEncoder(inputCol='c', numFolds=3, method='kfold', smoothing='auto', textNormalization=['trim'])",
    "MeanEncoder().setNumFolds(3).setMethod('expanding').fit(df).setApplyAs('new').transform(df)",
    "MeanEncoder().getNumFolds() + 1",
    "MeanEncoder().fit(df).explain()",
    "MeanEncoder().fit(df).save('path')",
    "sparkenc.LabelEncoder().fit(df).inverseTransform(df)",
    "sparkenc.__version__.split('.')",
]
REJECTED = [
    "MeanEncoder(numFold=3)",
    "MeanEncoder(seed='a')",
    "MeanEncoder(method='kfodl')",
    "MeanEncoder().setNumFolsd(3)",
    "MeanEncoder().setNumFolds('3')",
    "MeanEncoder().setMethod('kfodl')",
    "MeanEncoder().fit(df).inverseTransform(df)",
]
REVEALED = {name: f"reveal_type(sparkenc.{name}().setInputCol('c').fit(df))" for name in sparkenc.ENCODERS.values()}


@pytest.fixture(scope="module")
def messages(pytestconfig):
    """mypy's messages for each line of code."""
    lines = [*HEADER, *ACCEPTED, *REJECTED, *REVEALED.values()]
    options = ["--config-file=", "--follow-imports=silent", "--ignore-missing-imports", "--cache-dir=.mypy_cache/users"]
    command = [sys.executable, "-m", "mypy", *options, "-c", "\n".join(lines)]
    stdout = subprocess.run(command, cwd=pytestconfig.rootpath, capture_output=True, text=True).stdout
    assert "checked 1 source file" in stdout, stdout
    return {
        line: " ".join(re.findall(rf"^<string>:{number}: (.*)", stdout, re.MULTILINE))
        for number, line in enumerate(lines, start=1)
    }


@pytest.mark.parametrize("line", ACCEPTED)
def test_mypy_accepts_valid_code(messages, line):
    assert messages[line] == ""


@pytest.mark.parametrize("line", REJECTED)
def test_mypy_rejects_misspelling_or_wrong_type(messages, line):
    assert messages[line].startswith("error:")


@pytest.mark.parametrize("name", REVEALED)
def test_fit_returns_model_type_of_encoder(messages, name):
    assert messages[REVEALED[name]].endswith(f'.{name}Model"')
