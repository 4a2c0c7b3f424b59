import json
import shutil
import subprocess
import sys
from pathlib import Path

import duckdb
import pandas as pd
import pytest

import sparkenc
from sparkenc.cli.main import main

FORMAT_1_MODEL = Path(__file__).parents[2] / "persistence" / "fixtures" / "format1" / "command_line"


@pytest.fixture(autouse=True)
def saved_model(working_directory):
    shutil.copytree(FORMAT_1_MODEL, "model")


def run_without_pyspark(*arguments):
    script = "import sys; sys.modules['pyspark'] = None; from sparkenc.cli.main import main; sys.exit(main())"
    process = subprocess.run([sys.executable, "-c", script, *arguments], capture_output=True, text=True)
    assert process.returncode == 0, process.stderr
    return process.stdout


def test_the_exported_query_gives_the_values_of_the_model():
    summary = run_without_pyspark("export", "model", "--dialect", "duckdb", "--table", "orders")
    database = duckdb.connect()
    for file in Path("model_export").glob("*.parquet"):
        assert file.stem in summary
        database.read_parquet(str(file)).create(file.stem)
    known_city = pd.read_parquet("model_export/sparkenc_city.parquet").iloc[:, 0].dropna().iloc[0]
    orders = pd.DataFrame({"city": [known_city, "unseen", None], "shop": [1, 2, 99]})
    database.from_df(orders).create("orders")
    actual = database.sql(Path("model_export/query.sql").read_text()).df().sort_values("shop", ignore_index=True)
    expected = sparkenc.local.load("model").transform(orders)
    pd.testing.assert_frame_equal(actual.iloc[:, 2:], expected.iloc[:, 2:], check_dtype=False)


def test_inspect_lists_the_columns_and_outputs(capsys):
    assert "city_mean" in run_without_pyspark("inspect", "model")
    assert main(["inspect", "model", "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["manifest"]["model"]["class"] == "CategoricalEncoderModel"


@pytest.mark.parametrize(
    ("user_file", "flags", "message"),
    [
        ("notes.txt", "--output out", "--overwrite"),
        ("out/query.sql", "--output out --overwrite", "contains query.sql"),
        ("out/mine.parquet", "--output out --overwrite", "contains mine.parquet"),
        ("notes.txt", "--output notes.txt --overwrite", "is a file"),
        ("notes.txt", "--output model/out", "overlap"),
        ("notes.txt", "--output out --overwrite --dialect sparq", "sparq"),
        ("notes.txt", "--output s3://bucket/out", "not a local path"),
    ],
)
def test_only_an_unchanged_export_is_replaced(read_files, capsys, user_file, flags, message):
    assert main(["export", "model", "--output", "out", "--prefix", "earlier_"]) == 0
    assert main(["export", "model", "--output", "out", "--overwrite"]) == 0
    assert not list(Path("out").glob("earlier_*"))
    Path(user_file).write_text("mine")
    expected = read_files()
    assert main(["export", "model", *flags.split()]) == 1
    assert message in capsys.readouterr().err
    assert read_files() == expected
