import shutil
from pathlib import Path

import pandas as pd
import pytest
from pyspark.sql import DataFrameWriter

import sparkenc


def score_city(model_directory):
    return sparkenc.local.load(model_directory).transform_row({"city": "Oslo"})["city_mean"]


def write_batch(name, day, labels):
    ids = [f"{day}-{index}" for index in range(len(labels))]
    pd.DataFrame({"id": ids, "day": f"2024-01-{day:02}", "city": "Oslo ", "y": labels}).to_csv(name, index=False)


def test_update_adds_a_batch_once_and_replaces_it_on_request(run_job, run_failing_job, read_files, monkeypatch):
    write_batch("first.csv", 1, [0, 0, 0, 1])
    Path("job.yaml").write_text("encoders: [{encoder: mean, smoothing: 0, period: 1 day}, {encoder: label}]")
    options = "--config job.yaml --columns city --label y --order-col day"
    run_job(f"encode first.csv {options} --output out.csv --model model")
    assert not run_job("update model first.csv")["changed"]
    write_batch("second.csv", 2, [1, 1, 1, 0])

    # A run that is killed leaves the directory as it is between two writes.
    snapshots = []

    def copy_model_before(write):
        def copy_and_write(*arguments, **options):
            snapshots.append(shutil.copytree("model", f"snapshot{len(snapshots)}"))
            write(*arguments, **options)

        return copy_and_write

    with monkeypatch.context() as patch:
        for method in ("text", "parquet"):
            patch.setattr(DataFrameWriter, method, copy_model_before(getattr(DataFrameWriter, method)))
        assert run_job("update model second.csv")["changed"]
    scores = [score_city(snapshot) for snapshot in snapshots]
    assert scores == sorted(scores)
    assert set(scores) == {0.25, 0.5}
    assert score_city("model") == 0.5

    expected = read_files()
    assert not run_job("update model second.csv")["changed"]
    assert read_files() == expected

    write_batch("second.csv", 2, [1, 1, 1, 1])
    assert "--replace" in run_failing_job("update model second.csv")
    run_job("update model second.csv --replace")
    assert score_city("model") == pytest.approx(5 / 8)


def test_a_model_without_additive_statistics_is_rejected(run_failing_job):
    shutil.copytree(Path(__file__).parents[2] / "persistence" / "fixtures" / "format1" / "hashing", "model")
    write_batch("in.csv", 1, [0])
    assert "HashingEncoderModel, which cannot be updated" in run_failing_job("update model in.csv")
