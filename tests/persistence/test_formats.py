"""Models that earlier releases saved keep their values, on Spark and without it."""

import json
from pathlib import Path

import numpy as np
import pytest
from pytest import approx

import sparkenc
from sparkenc._engine.spark.arrow import collect_arrow
from tests.frames import collect_sorted, create_frame, generate_rows
from tests.persistence import fixture_cases

FIXTURES = Path(__file__).parent / "fixtures"


def list_recordings(file_name):
    return [
        pytest.param(file.parent / name, recorded, id=f"{file.parent.name}-{name}")
        for file in sorted(FIXTURES.glob(f"*/{file_name}"))
        for name, recorded in json.loads(file.read_text()).items()
    ]


@pytest.mark.parametrize(("path", "expected"), list_recordings("outputs.json"))
def test_saved_encoder_keeps_values(spark, path, expected):
    train, new = generate_rows(300, 40), generate_rows(60, 60, seed=1, first_id=1000)[["id", "city", "shop", "fold"]]
    model = sparkenc.load(path)
    names = model.getOutputCols()
    for rows, values in zip((train, new), expected, strict=True):
        actual = collect_sorted(model.transform(create_frame(spark, rows)))[names].to_numpy(float)
        assert actual[: len(values)] == approx(np.array(values), abs=1e-9)
    actual = sparkenc.local.load(path).transform(new)[names].to_numpy(float)
    assert actual[: len(expected[1])] == approx(np.array(expected[1]), abs=1e-9)


@pytest.mark.parametrize(("path", "expected"), list_recordings("expected.json"))
def test_saved_feature_keeps_values(spark, path, expected):
    model, new = sparkenc.load(path), fixture_cases.create_new_rows(spark)
    for df, key in [(fixture_cases.create_training_rows(spark), "training"), (new, "new")]:
        names, values = fixture_cases.compute_outputs(model, df)
        assert names == expected["columns"]
        assert np.array(values) == approx(np.array(expected[key]), abs=1e-9)
    local_model, rows = sparkenc.local.load(path), collect_arrow(new).to_pylist()[: fixture_cases.RECORDED_ROW_COUNT]
    values = fixture_cases.flatten_outputs(map(local_model.transform_row, rows), expected["columns"])
    assert np.array(values) == approx(np.array(expected["new"]), abs=1e-9)


@pytest.mark.parametrize("name", ["command_line", "hashed_numbers", "mapped"])
def test_migrated_model_keeps_values_after_saving_again(spark, name, tmp_path):
    sparkenc.load(FIXTURES / "format1" / name).save(tmp_path)
    expected = json.loads((FIXTURES / "format1" / "expected.json").read_text())[name]["training"]
    _, values = fixture_cases.compute_outputs(sparkenc.load(tmp_path), fixture_cases.create_training_rows(spark))
    assert np.array(values) == approx(np.array(expected), abs=1e-9)
