from pathlib import Path

import pytest

import sparkenc
from sparkenc.cli.main import main


@pytest.fixture(scope="module")
def model_directory(spark, tmp_path_factory):
    directory = tmp_path_factory.mktemp("drift") / "model"
    df = spark.range(40).selectExpr("concat('c', id % 2) AS city", "concat('s', id % 4) AS shop")
    sparkenc.FrequencyEncoder(inputCols=["city", "shop"], crosses=[["city", "shop"]]).fit(df).save(str(directory))
    return directory


def test_max_drift_fails_the_job_before_any_output_is_replaced(run_job, run_failing_job, read_files, model_directory):
    Path("same.csv").write_text("city,shop\n" + "".join(f"c{index % 2},s{index % 4}\n" for index in range(40)))
    Path("null.csv").write_text("city,shop\n" + "".join(f"c{index % 2},\n" for index in range(40)))
    command = f"apply {model_directory} same.csv --output out.csv --overwrite --max-drift 0.1"
    (frame,) = run_job(command)["frames"]
    assert [record["psi"] for record in frame["drift"]] == pytest.approx([0, 0], abs=0.01)
    assert frame["unseen"] == {"city": 0, "shop": 0, "city_shop": 0}

    Path("out.csv").write_text("earlier")
    Path("job.yaml").write_text("maxDrift: 1\napply: [{input: null.csv, output: null_out.csv}]")
    expected = read_files()
    message = run_failing_job(f"{command} --config job.yaml")
    assert "null.csv exceeds --max-drift 0.1 in 'shop'" in message
    assert "100.0% null" in message
    assert read_files() == expected


def test_the_summary_shows_the_drift(local_spark, model_directory, capsys):
    Path("in.csv").write_text("city,shop\nc0,s0\n\x1b[2J,s1\n")
    assert main(["apply", str(model_directory), "in.csv", "--output", "out.csv"]) == 0
    (line,) = [line for line in capsys.readouterr().out.splitlines() if line.endswith("?[2J")]
    assert line.split()[:4] == ["city", "50.0%", "0.0%", "0.0%"]


def test_an_input_without_rows_has_no_drift(run_job, model_directory):
    Path("in.csv").write_text("city,shop\n")
    assert run_job(f"apply {model_directory} in.csv --output out.csv --max-drift 0")["frames"][0]["drift"] == []
    assert Path("out.csv").read_text() == "city,shop,city_freq,shop_freq,city_shop_freq\n"


@pytest.mark.parametrize("value", ["nan", "-1"])
def test_max_drift_must_be_a_non_negative_number(capsys, value):
    assert main(["apply", "model", "in.csv", "--output", "out", f"--max-drift={value}"]) == 1
    assert "--max-drift must be a non-negative number" in capsys.readouterr().err
