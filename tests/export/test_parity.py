"""Every route gives the values that Spark gives new rows: for all encoders, key types, nulls, unseen and crosses."""

import pickle
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from pyspark.ml import PipelineModel
from pyspark.ml.feature import VectorAssembler

import sparkenc
from sparkenc._engine.spark.arrow import collect_arrow
from sparkenc._engine.spark.capabilities import supports_unicode_normalization
from sparkenc._export.query import create_query
from sparkenc._export.tables import create_arrow_tables
from sparkenc._ml.serving import convert_to_local
from sparkenc.exceptions import UnsupportedPlatformError
from sparkenc.local.loading import read_encoders
from tests.export.parity_cases import ENCODERS, REFUSED_DIALECTS, generate_table
from tests.frames import create_frame

NEW_ROWS = generate_table(120, seed=1, has_unseen=True).drop_columns(["label"])


class Case(NamedTuple):
    name: str
    model: Any
    local: Any
    output_names: list
    expected: np.ndarray


def convert_to_spark(spark, table):
    """Pass as text what Spark would change: zone-less timestamps, and in Spark 3.5 large integers beside nulls."""
    sql_types = {"clock": "timestamp_ntz", "long": "long"}
    columns = {name: table[name].cast("string") if name in sql_types else table[name] for name in table.column_names}
    df = create_frame(spark, **columns)
    return df.withColumns({name: df[name].cast(sql_type) for name, sql_type in sql_types.items()})


def flatten_outputs(rows, names):
    """Return the outputs of dictionaries as a matrix in the order of `id`, with NaN for null."""

    def flatten_value(value):
        if isinstance(value, dict):
            value = sparkenc.local.SparseVector(**value)
        return value.toArray() if hasattr(value, "toArray") else np.array(value, float, ndmin=1)

    rows, blocks = sorted(rows, key=lambda row: row["id"]), []
    for name in names:
        blocks.append(np.vstack(np.broadcast_arrays(*(flatten_value(row[name]) for row in rows))))
    return np.hstack(blocks)


@pytest.fixture(scope="module")
def training_df(spark):
    return convert_to_spark(spark, generate_table(80, seed=0, has_unseen=False))


@pytest.fixture(scope="module")
def new_df(spark):
    return convert_to_spark(spark, NEW_ROWS)


@pytest.fixture(scope="module")
def create_case(spark, training_df, new_df):
    cases = {}

    def create(name):
        if name == "composed" and not supports_unicode_normalization(spark):
            pytest.skip("nfc requires Spark 4.")
        if name not in cases:
            model = ENCODERS[name].fit(training_df).setApplyAs("new")
            encoded = model.transform(new_df)
            names = encoded.columns[len(new_df.columns) :]
            expected = flatten_outputs(encoded.select("id", *names).collect(), names)
            cases[name] = Case(name, model, model.toLocal(), names, expected)
        return cases[name]

    return create


def score_with_polars(local):
    return local.transform(pytest.importorskip("polars").from_arrow(NEW_ROWS)).to_dicts()


LOCAL_ROUTES = {
    "arrow": lambda local: local.transform(NEW_ROWS).to_pylist(),
    "pandas": lambda local: local.transform(NEW_ROWS.to_pandas(integer_object_nulls=True)).to_dict("records"),
    "pandas_arrow": lambda local: local.transform(NEW_ROWS.to_pandas(types_mapper=pd.ArrowDtype)).to_dict("records"),
    "polars": score_with_polars,
    "rows": lambda local: list(map(local.transform_row, NEW_ROWS.to_pylist())),
    "pickle": lambda local: pickle.loads(pickle.dumps(local)).transform(NEW_ROWS).to_pylist(),
}


@pytest.mark.parametrize("route", [*LOCAL_ROUTES, "spark", "duckdb", "postgres"])
@pytest.mark.parametrize("name", ENCODERS)
def test_every_route_gives_the_values_of_spark(create_case, new_df, request, name, route):
    case = create_case(name)
    if route in LOCAL_ROUTES:
        rows = LOCAL_ROUTES[route](case.local)
    else:
        run_query = request.getfixturevalue("run_query")
        if route in REFUSED_DIALECTS.get(name, []):
            with pytest.raises(UnsupportedPlatformError):
                case.model.toSQL("new_rows", route)
            return
        if route == "spark":
            query, tables = case.model.toSQL("new_rows"), {"new_rows": new_df, **case.model.lookupTables()}
        else:
            encoders = [case.local.steps[0].data]
            query, tables = (
                create_query(encoders, "new_rows", route),
                {"new_rows": NEW_ROWS, **create_arrow_tables(encoders)},
            )
        rows = run_query(route, query, tables)
    assert list(rows[0]) == NEW_ROWS.column_names + case.output_names
    np.testing.assert_allclose(flatten_outputs(rows, case.output_names), case.expected, rtol=1e-12, atol=1e-15)


def test_a_saved_combination_gives_the_same_values_and_lookup_tables(create_case, tmp_path):
    cases = [create_case(name) for name in ("auto", "binary", "hashing")]
    model = sparkenc.combine([case.model for case in cases])
    model.save(tmp_path / "model")
    actual = sparkenc.local.load(tmp_path / "model").transform_to_numpy(
        NEW_ROWS, [n for c in cases for n in c.output_names]
    )
    np.testing.assert_allclose(actual, np.hstack([case.expected for case in cases]), rtol=1e-12)
    saved_tables, spark_tables = create_arrow_tables(read_encoders(tmp_path / "model")), model.lookupTables()
    assert (
        list(saved_tables)
        == list(spark_tables)
        == [f"sparkenc_{name}" for name in ("text", "long", "decimal", "text_2")]
    )
    for name, table in saved_tables.items():
        key = table.column_names[0]
        collected = collect_arrow(spark_tables[name]).sort_by(key)
        assert collected.schema.types == table.schema.types and collected.to_pydict() == table.sort_by(key).to_pydict()


def test_a_fitted_pipeline_converts_without_a_save(create_case):
    case = create_case("label")
    pipeline = PipelineModel([case.model, VectorAssembler(inputCols=case.output_names, outputCol="features")])
    np.testing.assert_array_equal(convert_to_local(pipeline, "none").transform_to_numpy(NEW_ROWS), case.expected)


@pytest.mark.parametrize("names", [["mean"], ["hashing", "hierarchy", "frequency", "shared"]], ids="+".join)
def test_drift_is_the_same_on_spark_and_locally(create_case, new_df, names):
    model = sparkenc.combine([create_case(name).model for name in names])
    actual = model.drift(new_df)
    pd.testing.assert_frame_equal(actual, model.toLocal().drift(NEW_ROWS))
    assert actual["top_unseen"][0] == ["unseen"] and actual["psi"][0] > 0.25


def test_drift_of_bins_and_date_parts_is_the_same_on_spark_and_locally(create_case, new_df):
    model = sparkenc.combine([create_case(name).model for name in ("bins", "date_parts")])
    actual = model.drift(new_df)
    pd.testing.assert_frame_equal(actual, model.toLocal().drift(NEW_ROWS))
    unseen_shares = actual.set_index("column")["unseen_share"]
    assert unseen_shares["double"] == 0 and unseen_shares["date_weekday"] > 0


def test_drift_bins_rare_categories_and_counts_inexact_values_as_unseen(spark):
    model = sparkenc.FrequencyEncoder(inputCol="x").fit(spark.range(400).selectExpr("id % 300 AS x"))
    row = model.drift(create_frame(spark, x=[1.0, 1.5, 1.5, None])).iloc[0]
    assert (row.unseen_share, row.null_share, row.top_unseen) == (0.5, 0.25, ["1.5"])
    held_out = spark.range(200, 500).selectExpr("id AS x")
    pd.testing.assert_frame_equal(model.drift(held_out), model.toLocal().drift(pa.table({"x": range(200, 500)})))


def test_zoneless_timestamps_from_to_pandas_match_in_the_zone_of_the_session(spark, training_df, request):
    if request.config.getoption("spark") == "serverless":
        pytest.skip("This session refuses settings.")
    previous_zone = spark.conf.get("spark.sql.session.timeZone")
    spark.conf.set("spark.sql.session.timeZone", "America/New_York")
    try:
        model = sparkenc.FrequencyEncoder(inputCol="instant").fit(training_df)
        local, rows = model.toLocal(), model.transform(training_df).select("instant", "instant_freq").toPandas()
    finally:
        spark.conf.set("spark.sql.session.timeZone", previous_zone)
    assert local.transform(rows[["instant"]])["instant_freq"].tolist() == rows["instant_freq"].tolist()
