import json
from pathlib import Path

import pandas as pd
import pytest

from sparkenc.cli.main import main

ENCODE = "encode in.csv --encoder label --columns city"


@pytest.fixture(autouse=True)
def input_file(working_directory):
    Path("in.csv").write_text("city,zip,price\nOslo,0150,7.250\n=A1,7,-0.5\n")


def test_csv_to_csv_keeps_the_text_of_each_cell(run_job):
    text = 'a.b,`c`,price,day,city\n007, NA ,7.250,1/2/24,Oslo\n7,"x ""y""\nz",NA,,Lima\n'
    Path("in.csv").write_text(text)
    run_job(f"{ENCODE} --output out.csv")
    assert Path("out.csv").read_text() == (
        'a.b,`c`,price,day,city,city_label\n007, NA ,7.250,1/2/24,Oslo,1\n7,"x ""y""\nz",NA,,Lima,0\n'
    )


def test_semicolons_and_decimal_commas_are_kept(run_job):
    Path("in.csv").write_text("city;price\nOslo;1,50\nLima;2\n")
    run_job("encode in.csv --encoder frequency --columns CITY --output out.csv")
    assert Path("out.csv").read_text().splitlines()[1:] == ["Oslo;1,50;0,5", "Lima;2;0,5"]


def test_numbers_are_typed_and_rows_keep_their_order_through_other_formats(run_job):
    run_job(f"{ENCODE} --output out[1]")
    assert pd.read_parquet("out[1]").values.tolist() == [["Oslo", "0150", 7.25, 1], ["=A1", "7", -0.5, 0]]
    run_job("encode out[1] --encoder label --columns zip --output out.orc")
    run_job("encode out.orc --encoder frequency --columns zip --output out.jsonl")
    rows = [list(json.loads(line).values()) for line in Path("out.jsonl").read_text().splitlines()]
    assert rows == [["Oslo", "0150", 7.25, 1, 0, 0.5], ["=A1", "7", -0.5, 0, 1, 0.5]]


def test_a_feature_vector_is_written_to_parquet_and_rejected_for_csv(run_job, run_failing_job, spark):
    command = "encode in.csv --columns city --set featuresCol=features --set numericCols=[price] --output"
    assert "'features' is of type vector, which CSV cannot store" in run_failing_job(f"{command} out.csv")
    run_job(f"{command} out")
    rows = spark.read.parquet(str(Path("out").absolute())).collect()
    assert [list(row.features) for row in rows] == [[0, 1, 7.25], [1, 0, -0.5]]


def test_formulas_are_escaped_by_default_and_counted(local_spark, capsys):
    Path("in.csv").write_text("city,@SUM(A1)\n=1+1,-5\n-none-,+44 20\n")
    assert main([*ENCODE.split(), "--output", "out.tsv"]) == 0
    assert "Formula cells escaped with ': 2 " in capsys.readouterr().out
    assert Path("out.tsv").read_text() == "city\t'@SUM(A1)\tcity_label\n'=1+1\t-5\t1\n-none-\t+44 20\t0\n"


@pytest.mark.parametrize(
    ("flag", "expected_cells", "expected_count"),
    [("--no-escape-formulas", ["=A1", "@name", "-5"], 0), ("--escape-formulas", ["'=A1", "'@name", "-5"], 2)],
)
def test_flags_escape_no_cell_or_all_that_start_like_a_formula(run_job, flag, expected_cells, expected_count):
    Path("in.csv").write_text("city,n\n=A1,1\n@name,2\n-5,3\n")
    result = run_job(f"{ENCODE} --output out.csv {flag}")
    assert pd.read_csv("out.csv")["city"].tolist() == expected_cells
    assert result["frames"][0]["escaped_formulas"] == expected_count


def test_a_symbolic_link_stays_and_its_target_is_replaced(run_job):
    Path("real.csv").write_text("earlier")
    Path("link.csv").symlink_to("real.csv")
    run_job(f"{ENCODE} --output link.csv --overwrite")
    assert Path("link.csv").is_symlink()
    assert "city_label" in Path("real.csv").read_text()
