import os
import re
import shlex
import subprocess
import sys
from functools import partial
from pathlib import Path

import pandas as pd
import pyspark
import pytest

import sparkenc
from sparkenc.cli.encoders import build_encoders
from sparkenc.cli.main import main
from sparkenc.cli.options.arguments import COMMANDS, parse_job
from sparkenc.cli.options.job import list_options

ROOT = Path(__file__).parents[2]
MANUAL = ROOT / "docs" / "jobs.md"


@pytest.fixture(autouse=True)
def checkout_links(working_directory):
    for directory in ("examples", "conf"):
        Path(directory).symlink_to(ROOT / directory)


def find_code_blocks(language):
    return re.findall(rf"```{language}\n(.*?)```", MANUAL.read_text(encoding="utf-8"), re.DOTALL)


def test_the_commands_in_the_manual_run(local_spark, capsys, monkeypatch):
    # One encoding and two splits keep the comparison short.
    overrides = {"encoders": {"label": sparkenc.LabelEncoder(inputCols=["shop", "city", "channel"])}, "numFolds": 2}
    monkeypatch.setattr(sparkenc, "compare", partial(sparkenc.compare, **overrides))
    lines = [line for block in find_code_blocks("sh") for line in block.replace("\\\n", "").splitlines()]
    for line in lines:
        if line.startswith("sparkenc "):
            assert main(shlex.split(line)[1:]) == 0, line
    assert re.search(r"shop +\w+ +40 +3\.3%", capsys.readouterr().out)
    encoded = pd.read_csv("build/first/train.csv")
    added_names = set(encoded) - set(pd.read_csv("examples/data/orders.csv"))
    assert {name.split("_")[0] for name in added_names} == {"customer", "city", "country", "shop", "channel"}
    assert "<html" in Path("build/orders/report.html").read_text(encoding="utf-8")


def test_the_manual_shows_the_real_job_file_and_every_flag():
    assert find_code_blocks("yaml")[0] in Path("conf/encode.yaml").read_text()
    flags = {option.flag for command in COMMANDS for option in list_options(command)} - {"--input"}
    assert flags <= set(re.findall(r"--[a-z-]+", MANUAL.read_text(encoding="utf-8")))


def test_the_job_files_share_one_model():
    encode, apply, update = (
        parse_job([name, "--config", f"conf/{name}.yaml"]) for name in ("encode", "apply", "update")
    )
    assert len(build_encoders(encode)) == 3
    assert apply.model == update.model == encode.model


def test_spark_submit_runs_a_job_file_with_plain_log_lines():
    spark_home = Path(pyspark.__file__).parent
    process = subprocess.run(
        [
            *(spark_home / "bin" / "spark-submit", "--master", "local[2]", "--conf", "spark.ui.enabled=false"),
            *("--driver-java-options", "-XX:TieredStopAtLevel=1"),
            *(ROOT / "jobs" / "encode.py", "--config", "conf/encode.yaml"),
        ],
        capture_output=True,
        text=True,
        env=os.environ | {"SPARK_HOME": str(spark_home), "PYSPARK_PYTHON": sys.executable, "PYTHONPATH": str(ROOT)},
    )
    output = process.stdout + process.stderr
    assert process.returncode == 0, output
    assert "INFO Fitting on 400 rows\n" in output
    assert "DAGScheduler" not in output
    assert pd.read_csv("build/orders/train.csv")["order_id"].tolist() == list(range(1, 401))
    assert pd.read_csv("build/orders/new.csv")["shop_mean"].between(0, 1).all()
