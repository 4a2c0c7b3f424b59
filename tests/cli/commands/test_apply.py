import json
from pathlib import Path

import pandas as pd
import pytest

import sparkenc

FORMAT_1_MODEL = Path(__file__).parents[2] / "persistence" / "fixtures" / "format1" / "command_line"


def test_apply_repeats_the_out_of_fold_values_of_a_file_of_repeated_rows(run_job):
    Path("in.csv").write_text("sex,y\n" + "".join(f"{'fm'[i % 2]},{int(i % 3 == 0)}\n" for i in range(60)))
    run_job("encode in.csv --encoder mean --columns sex --label y --output out.csv --model model")
    run_job("apply model in.csv --output again")
    encoded = pd.read_csv("out.csv")
    pd.testing.assert_frame_equal(encoded[["sex", "y"]], pd.read_csv("in.csv"))
    assert encoded["sex_mean"].nunique() > 2
    assert pd.read_parquet("again")["sex_mean"].tolist() == pytest.approx(encoded["sex_mean"].tolist())


def test_dates_order_the_rows_and_a_later_file_keeps_the_training_types(run_job):
    Path("in.csv").write_text("day,shop,y\n01/02/2024,7,1\n13/01/2024,7,1\n02/01/2024,7,0\n02/01/2024,007,0\n")
    Path("new.csv").write_text("Shop\n7\n8\n")
    Path("job.yaml").write_text("set: {smoothing: 1, prior: 0.5}\napply: [{input: new.csv, output: new_out.csv}]")
    result = run_job(
        "encode in.csv --config job.yaml --encoder mean --columns shop --label y --order-col day --output o.csv"
    )
    assert pd.read_csv("o.csv")["shop_mean"].tolist() == [0.5, 0.25, 0.5, 0.5]
    assert pd.read_csv("new_out.csv")["shop_mean"].tolist() == [0.625, 0.5]
    assert result["frames"][1]["unseen"] == {"shop": 0.5}


def test_every_interface_normalizes_categories_alike(run_job, spark, tmp_path):
    Path("in.csv").write_text(
        "city,n\nLe Mans,1\nLe Mans ,2\n\tLe\xa0Mans,3\nOslo,4\nOslo,5\n?,6\n,7\n ,8\n ?,9\nx,0\n"
    )
    run_job("encode in.csv --encoder frequency --columns city --missing ? --output out.csv --model model")
    new_rows = pd.DataFrame({"city": [" Le\xa0Mans", "Oslo\t", "? ", "", "oslo"], "n": range(5)})
    new_rows.to_csv("new.csv", index=False)
    new_rows.to_parquet("new.parquet")
    new_rows.to_json("new.jsonl", orient="records", lines=True)
    entries = [{"input": f"new.{suffix}", "output": f"out_{suffix}.csv"} for suffix in ("csv", "parquet", "jsonl")]
    Path("job.yaml").write_text(json.dumps({"model": "model", "apply": entries}))
    run_job("apply --config job.yaml")

    expected = [0.3, 0.2, 0.4, 0.4, 0.0]
    for entry in entries:
        assert pd.read_csv(entry["output"])["city_freq"].tolist() == expected
    encoded = sparkenc.load(tmp_path / "model").transform(spark.read.parquet(str(tmp_path / "new.parquet")))
    assert [row.city_freq for row in encoded.orderBy("n").collect()] == expected
    assert sparkenc.local.load("model").transform(new_rows)["city_freq"].tolist() == expected

    run_job("apply model new.parquet --missing oslo --output masked.csv")
    assert pd.read_csv("masked.csv")["city_freq"].tolist() == [*expected[:4], 0.4]


def test_the_reader_leaves_categories_alone_if_the_user_turns_normalization_off(run_job):
    Path("in.csv").write_text("city,n\nOslo,1\nOslo ,2\nOSLO,3\nNA,4\n,5\n")
    options = "--set textNormalization=[lower] --missing NA"
    run_job(f"encode in.csv --encoder frequency --columns city {options} --output out.csv")
    assert pd.read_csv("out.csv")["city_freq"].tolist() == [0.4, 0.2, 0.4, 0.4, 0.4]


def test_a_format_1_model_still_gets_normalized_text(run_job):
    model = sparkenc.local.load(FORMAT_1_MODEL)
    city = sparkenc.load(FORMAT_1_MODEL).statistics("city").where("category IS NOT NULL").head().category
    Path("in.csv").write_text(f"city,shop\n{city} ,1\n?,1\n")
    run_job(f"apply {FORMAT_1_MODEL} in.csv --output out.csv")
    expected = model.transform(pd.DataFrame({"city": [city, None], "shop": [1, 1]}))["city_freq"].tolist()
    assert expected[0] > 0
    assert pd.read_csv("out.csv")["city_freq"].tolist() == pytest.approx(expected)
