"""`dateParts`: the parts, their names, and the time zone in which they are taken."""

import datetime
from typing import get_args

import pandas as pd
import pyarrow as pa
import pytest

import sparkenc
from sparkenc._derivations import DatePart, DatePartName
from sparkenc._engine.schema.categories import InputColumn
from sparkenc._engine.schema.columns import ColumnResolver
from sparkenc.exceptions import InvalidDataError, InvalidParameterError, InvalidTypeError
from sparkenc.local import description
from sparkenc.local.categories import CategoryParser
from tests.frames import collect_column, create_frame
from tests.sessions import override_settings

INSTANTS = pa.array(
    pd.to_datetime(["2021-01-04 03:59:59.999999", "2024-11-03 06:30:00.0", "1969-12-31 23:59:59.5"], utc=True),
    pa.timestamp("us", "UTC"),
)
# In New York: a Sunday in ISO week 53 of the year before, the second 01:30 of a day, and a time before 1970.
NEW_YORK_PARTS = {
    "year": [2021, 2024, 1969],
    "quarter": [1, 4, 4],
    "month": [1, 11, 12],
    "week": [53, 44, 1],
    "day": [3, 3, 31],
    "dayofyear": [3, 308, 365],
    "weekday": [6, 6, 2],
    "hour": [22, 1, 18],
    "minute": [59, 30, 59],
}


@pytest.fixture(scope="module")
def orders(spark):
    df = create_frame(spark, id=range(3), ordered=INSTANTS, shop=["a", "a", "b"], label=[0.0, 1.0, 1.0])
    return df.selectExpr("*", "date(ordered) AS day", "id AS day_year")


@pytest.fixture(scope="module")
def hour_model(orders):
    return sparkenc.LabelEncoder(inputCol="ordered", dateParts=["hour"]).fit(orders)


def test_spark_and_local_scoring_take_the_same_parts(orders):
    derivations = [DatePart("ordered", "timestamp", part, "America/New_York") for part in get_args(DatePartName)]
    inputs = [InputColumn.from_derivation(each.part, each) for each in derivations]
    values = [column.read_value(ColumnResolver(orders), "inputCols").value for column in inputs]
    columns = zip(*orders.orderBy("id").selectExpr(*values).collect(), strict=True)
    for derivation, spark_parts in zip(derivations, columns, strict=True):
        parser = CategoryParser(description.InputColumn("", "long", derivation=derivation))
        expected = NEW_YORK_PARTS[derivation.part]
        assert list(spark_parts) == parser.parse_array(INSTANTS) == expected
        assert list(map(parser.parse_value, INSTANTS.to_pylist())) == expected


@pytest.mark.platforms("classic", "cluster", "connect")
def test_a_session_in_another_zone_gets_the_training_parts(spark, orders, hour_model):
    with override_settings(spark, {"spark.sql.session.timeZone": "Asia/Kolkata"}):
        assert collect_column(hour_model.transform(orders), "ordered_hour_label") == [2, 0, 1]
        wall_clock = spark.sql("SELECT 0 AS id, TIMESTAMP_NTZ '2030-01-01 18:00:00' AS ordered")
        assert collect_column(hour_model.transform(wall_clock), "ordered_hour_label") == [1]


def test_a_stream_is_encoded_like_a_batch(spark, orders, tmp_path):
    model = sparkenc.LabelEncoder(crosses=[["ordered", "id"]], dateParts=["hour"], numBins=2).fit(orders)
    orders.write.parquet(str(tmp_path / "in"))
    stream = model.transform(spark.readStream.schema(orders.schema).parquet(str(tmp_path / "in"))).writeStream
    stream = stream.option("checkpointLocation", str(tmp_path / "checkpoint")).trigger(availableNow=True)
    stream.start(str(tmp_path / "out"), "parquet").awaitTermination()
    assert collect_column(spark.read.parquet(str(tmp_path / "out")), "ordered_hour_id_label") == [2, 0, 1]


def test_local_scoring_reads_the_source_column(hour_model):
    local = hour_model.toLocal()
    assert local.inputCols == ["ordered"]
    assert local.transform_row({"ordered": datetime.datetime(9999, 12, 31, 18)})["ordered_hour_label"] == 1
    with pytest.raises(InvalidTypeError, match="'ordered' holds 18 of type int, but had the type timestamp"):
        local.transform(pa.table({"ordered": [18] * 9}))


def test_a_date_stands_for_each_part_in_inputs_crosses_and_parents(orders):
    encoder = sparkenc.MeanEncoder(
        inputCols=["ordered", "shop"],
        crosses=[["shop", "ordered"], ["ordered_weekday", "ordered_hour"]],
        parents={"shop": ["day"]},
        dateParts={"ordered": ["weekday", "hour"], "day": "month"},
        method="plain",
    )
    model = encoder.fit(orders)
    prefixes = ["ordered_weekday", "ordered_hour", "shop", "shop_ordered_weekday", "shop_ordered_hour"]
    assert model.getOutputCols() == [f"{name}_mean" for name in [*prefixes, "ordered_weekday_ordered_hour"]]
    assert model.getInputCols() == encoder.getInputCols() == ["ordered", "shop"]
    assert model.toLocal().inputCols == ["ordered", "shop", "day"]


@pytest.mark.parametrize(
    ("column", "parts", "error", "message"),
    [
        ("ordered", ["hours"], InvalidParameterError, r"dateParts=\['hours'\] is not valid"),
        ("ordered", {"orderd": "hour"}, InvalidParameterError, "Did you mean 'ordered'"),
        ("day", ["hour"], InvalidParameterError, "'day', whose dates have no time of day"),
        ("day", ["year"], InvalidDataError, "derives the input 'day_year'"),
        ("shop", {"shop": "year"}, InvalidTypeError, "'shop', which holds string"),
        ("shop", ["year"], InvalidParameterError, "applies to none of the named inputs"),
    ],
)
def test_invalid_parameters_are_refused(orders, column, parts, error, message):
    with pytest.raises(error, match=message):
        sparkenc.LabelEncoder(inputCol=column, dateParts=parts).fit(orders)
