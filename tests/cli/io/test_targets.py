from pathlib import Path

import pandas as pd
import pytest

import sparkenc
from sparkenc.cli.io.ownership import find_non_spark_file

ENCODE = "encode in.csv --encoder label --columns city"
UUID = "0215ae3b-894f-4e4b-8c9a-16aa7e618624"
PART_FILE = f"part-00000-{UUID}-c000.snappy.parquet"


@pytest.fixture(autouse=True)
def input_file(working_directory):
    Path("in.csv").write_text("city,zip\nOslo,0150\nLima,7\n")


def test_only_the_file_names_that_spark_writes_are_recognized():
    spark_files = [PART_FILE, f".{PART_FILE}.crc", "_SUCCESS", "._SUCCESS.crc", "_committed_42", "_started_42"]
    spark_files += [f"day=1/part-00003-{UUID}.c000.csv.gz", f"part-00000-tid-42-{UUID}-7-1-c000.zstd.orc"]
    assert find_non_spark_file(spark_files) is None
    for name in [
        "part-numbers.xlsx",
        "part-00000.csv",
        f"{PART_FILE}.bak",
        f"mine/{PART_FILE}",
        "a.crc",
        "_SUCCESS.md",
    ]:
        assert find_non_spark_file([*spark_files, name]) == name


@pytest.mark.parametrize(
    ("user_file", "flags", "message"),
    [
        ("notes.csv", "--output notes.csv", "exists. Set another path, or --overwrite"),
        ("kept/notes.csv", "--output out.csv --model kept", "exists. Set another path, or --overwrite"),
        ("kept/notes.csv", "--output kept/../in.csv --overwrite", "would change the input"),
        ("notes.csv", "--output . --overwrite", "would change the input"),
        ("kept/part-numbers.xlsx", "--output kept --overwrite", "contains part-numbers.xlsx"),
        (f"kept/{PART_FILE}/notes.csv", "--output kept --overwrite", "/notes.csv, which Spark did not write"),
        ("kept/day=1/.notes", "--output kept --overwrite", "contains day=1/.notes"),
        ("kept.csv/notes.csv", "--output kept.csv --overwrite", "is a directory"),
        ("thesis.docx", "--output thesis.docx --overwrite", "is a file and the job writes a directory"),
        ("kept/metadata/schema.json", "--output out.csv --model kept --overwrite", "contains metadata/schema.json"),
        ("kept/a/mine.csv", "--output out.csv --model kept --overwrite", "is not a saved model"),
        ("kept", "--output out.csv --model kept --overwrite", "is a file"),
        ("notes.csv", "--output out --model out/model", "overlap"),
        ("notes.csv", "--output notes.csv/out", "cannot be written"),
        ("notes.csv", "--output out.xlsx", "End it in .csv or .parquet"),
        ("notes.csv", "--output out --output-format delta", "no Delta Lake"),
        ("notes.csv", "--output table:t --output-format csv", "cannot store every value"),
        ("notes.csv", "--output out.csv --label bougth", "has no column 'bougth'"),
    ],
)
def test_a_rejected_job_changes_no_file(run_failing_job, read_files, user_file, flags, message):
    Path(user_file).parent.mkdir(parents=True, exist_ok=True)
    Path(user_file).write_text("mine")
    expected = read_files()
    assert message in run_failing_job(f"{ENCODE} {flags}")
    assert read_files() == expected


def test_a_late_failure_leaves_the_earlier_output_and_model(run_job, run_failing_job, read_files, monkeypatch):
    run_job(f"{ENCODE} --output out --model model")
    Path("new.csv").write_text("city\nPune\n")
    Path("job.yaml").write_text("apply: [{input: new.csv, output: new_out.csv}]")
    expected = read_files()
    command = f"{ENCODE} --output out --model model --overwrite --set outputCol=code"

    message = run_failing_job(f"{command} --config job.yaml --set handleInvalid=error")
    assert "Pune" in message
    assert len(message.splitlines()) <= 2
    assert read_files() == expected

    def fail_to_save(_):
        raise OSError("No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(sparkenc.LabelEncoderModel, "write", fail_to_save)
        assert "No space left" in run_failing_job(command)
    assert read_files() == expected

    run_job(command)
    assert "code" in pd.read_parquet("out")
    assert sorted(path.name for path in Path().iterdir()) == ["in.csv", "job.yaml", "model", "new.csv", "out"]


def test_a_file_added_while_the_job_runs_is_not_deleted(run_failing_job, monkeypatch):
    fit = sparkenc.LabelEncoder.fit

    def add_file_and_fit(encoder, frame):
        Path("out").mkdir()
        Path("out/notes.txt").write_text("mine")
        return fit(encoder, frame)

    monkeypatch.setattr(sparkenc.LabelEncoder, "fit", add_file_and_fit)
    assert "contains notes.txt" in run_failing_job(f"{ENCODE} --output out --overwrite")
    assert Path("out/notes.txt").read_text() == "mine"
