"""A column that is not encoded loses no information."""

import csv
import json
import random
from datetime import date, datetime, timedelta, timezone
from decimal import Decimal
from functools import partial
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.parquet
import pytest
from pyspark.sql import SparkSession

import sparkenc

FORMATS = ["csv", "tsv", "jsonl", "parquet", "orc"]
ROW_COUNT = 40
TEXT_FRAGMENTS = [*"aZ7 ,;\t\n\r\"'\\#|é\xa0😀", "\r\n", "e\u0301", "NA", "null", '""']


def generate_timestamp(generator):
    return datetime(1930, 1, 1) + timedelta(microseconds=generator.randrange(200 * 365 * 86_400 * 10**6))


def parse_timestamp(value):
    return datetime.fromisoformat(str(value).replace("Z", "+00:00"))


def parse_instant(value):
    """Spark's Parquet files store an instant in UTC, without a zone."""
    return value.replace(tzinfo=timezone.utc) if isinstance(value, datetime) else parse_timestamp(value)


# For each column: a generator of values, and a function from an output's value or text to such a value.
COLUMNS = {
    "text": (lambda g: "".join(g.choices(TEXT_FRAGMENTS, k=g.randint(1, 6))), str),
    "zip": (lambda g: f"{g.randrange(2000):05}", str),
    "seat": (lambda g: f"{g.randint(1, 9)}E{g.randint(1, 9)}", str),
    "version": (lambda g: g.choice(["1.1", "1.10", "2.5"]), str),
    "long": (lambda g: g.randint(-(2**63), 2**63 - 1), int),
    "double": (lambda g: g.gauss(0, 1) * 10 ** g.randint(-30, 30), float),
    "decimal": (lambda g: Decimal(f"{g.randrange(10**30)}E-10"), lambda value: Decimal(str(value))),
    "flag": (lambda g: g.random() < 0.5, lambda value: {"true": True, "false": False}[str(value).lower()]),
    "day": (lambda g: generate_timestamp(g).date(), lambda value: date.fromisoformat(str(value))),
    "instant": (lambda g: generate_timestamp(g).replace(tzinfo=timezone.utc), parse_instant),
    "local_time": (generate_timestamp, parse_timestamp),
}


def write_rows(rows, path):
    if path.suffix in (".csv", ".tsv"):
        with path.open("w", newline="", encoding="utf-8") as file:
            writer = csv.DictWriter(file, list(rows[0]), delimiter="," if path.suffix == ".csv" else "\t")
            writer.writeheader()
            writer.writerows(rows)
    elif path.suffix == ".jsonl":
        path.write_text("".join(json.dumps(row, default=str) + "\n" for row in rows))
    elif path.suffix == ".orc":  # Arrow and Spark disagree on ORC's timestamp types.
        write_rows(rows, Path("source.parquet"))
        SparkSession.active().read.parquet(str(Path("source.parquet").absolute())).write.orc(str(path.absolute()))
    else:
        pyarrow.parquet.write_table(pa.Table.from_pylist(rows), path)


def read_rows(path):
    if path.suffix in (".csv", ".tsv"):
        with path.open(newline="", encoding="utf-8") as file:
            rows = csv.DictReader(file, delimiter="," if path.suffix == ".csv" else "\t")
            return [{name: text or None for name, text in row.items()} for row in rows]
    if path.suffix == ".jsonl":
        return [json.loads(line, parse_float=Decimal) for line in path.read_bytes().splitlines()]
    if path.suffix == ".orc":
        SparkSession.active().read.orc(str(path.absolute())).write.parquet(str(Path("copy").absolute()))
        path = Path("copy")
    return pyarrow.parquet.read_table(path).to_pylist()


@pytest.fixture(scope="module")
def model_directory(spark, tmp_path_factory):
    directory = tmp_path_factory.mktemp("passthrough") / "model"
    sparkenc.HashingEncoder(inputCol="key", numBuckets=2).fit(spark.sql("SELECT 'k' AS key")).save(str(directory))
    return directory


@pytest.fixture
def convert_file(run_job, model_directory):
    """Return a function that writes one input in several formats, and returns the rows of each output."""

    def convert_file(name, formats):
        entries = [{"input": name, "output": f"out.{suffix}"} for suffix in formats]
        Path("job.yaml").write_text(json.dumps({"model": str(model_directory), "apply": entries}))
        run_job("apply --config job.yaml")
        return [read_rows(Path(entry["output"])) for entry in entries]

    return convert_file


@pytest.mark.parametrize("input_format", FORMATS)
def test_random_values_survive_every_pair_of_formats(convert_file, input_format):
    generator = random.Random(input_format)
    rows = [
        {"key": "k"}
        | {name: create(generator) if generator.random() < 0.9 else None for name, (create, _) in COLUMNS.items()}
        for _ in range(ROW_COUNT)
    ]
    write_rows(rows, Path(f"in.{input_format}"))
    for output_format, actual_rows in zip(FORMATS, convert_file(f"in.{input_format}", FORMATS), strict=True):
        for name, (_, parse) in COLUMNS.items():
            actual = [None if row[name] is None else parse(row[name]) for row in actual_rows]
            assert actual == [row[name] for row in rows], (output_format, name)


def test_a_csv_column_is_typed_only_if_no_cell_loses_information(convert_file):
    text_columns = {
        "accounts": ["1234567890123456788", "1234567890123456789", "1.0"],
        "account": ["1234567890123450000", "2", "1.5"],
        "exponent": ["2E2", "1", "2"],
        "digits": ["0.12345678901234567890", "1", "2"],
        "range": ["1.0e400", "1", "2"],
        "versions": ["1.1", "1.10", "2"],
    }
    typed_columns = {
        "price": ["14.20", "7.250", "3"],
        "doubles": ["0.30000000000000004", "1e-05", "2.0E23"],
        "special": ["-0.0", "0.0", "inf"],
    }
    pd.DataFrame({"key": "k"} | text_columns | typed_columns).to_csv("in.csv", index=False)
    (rows,) = convert_file("in.csv", ["parquet"])
    expected = text_columns | {name: list(map(float, cells)) for name, cells in typed_columns.items()}
    assert {name: [row[name] for row in rows] for name in expected} == expected


def test_json_numbers_keep_their_digits_at_any_depth(convert_file):
    rows = [{"key": "k", "n": value, "nested": {"list": [value]}, "x": 0.5} for value in (1234567890123456789, 1.5)]
    write_rows(rows, Path("in.jsonl"))
    ((actual, _),) = convert_file("in.jsonl", ["parquet"])
    assert [actual[name] for name in ("n", "nested", "x")] == [
        "1234567890123456789",
        {"list": ["1234567890123456789"]},
        0.5,
    ]


def test_partition_values_and_nested_timestamps_keep_their_text(convert_file):
    directory = Path("in/zip=007/year=2024")
    directory.mkdir(parents=True)
    write_rows(
        [{"key": "k", "visit": {"at": datetime(2024, 1, 31, 1, 2, 3, 456789), "by": None}}], directory / "a.parquet"
    )
    (csv_row,), (json_row,) = convert_file("in", ["csv", "jsonl"])
    assert (json_row["zip"], json_row["year"]) == ("007", 2024)
    assert json.loads(csv_row["visit"]) == json_row["visit"] == {"at": "2024-01-31T01:02:03.456789", "by": None}


def test_a_zone_offset_keeps_its_seconds(convert_file, spark, request):
    key = "spark.sql.session.timeZone"
    request.addfinalizer(partial(spark.conf.set, key, spark.conf.get(key)))
    spark.conf.set(key, "Africa/Monrovia")  # Its offset was -00:44:30 until 1972.
    instant = datetime(1971, 1, 1, tzinfo=timezone.utc)
    write_rows([{"key": "k", "instant": instant}], Path("in.parquet"))
    for (row,) in convert_file("in.parquet", ["csv", "jsonl"]):
        assert datetime.fromisoformat(row["instant"]) == instant
