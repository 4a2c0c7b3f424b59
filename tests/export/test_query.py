"""What the exported query refuses, and what stays text in it. `test_parity.py` checks its values."""

import dataclasses
from pathlib import Path

import pyarrow as pa
import pytest

from sparkenc._export.inspection import format_saved_model
from sparkenc._export.query import create_query
from sparkenc._export.tables import create_arrow_tables
from sparkenc.exceptions import InvalidParameterError, UnsupportedPlatformError
from sparkenc.local.loading import read_encoders

pytest.importorskip("sqlglot")

FIXTURES = Path(__file__).parents[1] / "persistence" / "fixtures" / "format1"
DIALECTS = ["spark", "duckdb", "postgres"]


def read_variant(output_name="code", raises_on_unseen=False, **input_changes):
    """Return a recorded label encoder of text, with other names and options."""
    data = read_encoders(FIXTURES / "assembled")[0]
    (feature,) = data.description.features
    inputs = (dataclasses.replace(feature.inputs[0], **input_changes),)
    encodings = (dataclasses.replace(feature.encodings[1], output_names=(output_name,)),)
    feature = dataclasses.replace(
        feature, name=inputs[0].name, inputs=inputs, encodings=encodings, raises_on_unseen=raises_on_unseen
    )
    description = dataclasses.replace(
        data.description, inputs=inputs, features=(feature,), output_names=(output_name,), assembled_vectors={}
    )
    return [dataclasses.replace(data, description=description)]


@pytest.mark.parametrize("dialect", DIALECTS)
def test_names_and_values_with_sql_syntax_stay_text(run_query, dialect):
    name, output_name = 'it\'s "a"; -- {0} 100%', "out`put\\ /* ]"
    null_values = ("'); --", "\\", "\\'", "${env:HOME}", "a\r\n\f\v", "")
    encoders = read_variant(output_name, name=name, null_values=null_values)
    rows = pa.table({"id": range(len(null_values) + 3), name: [None, *null_values, "city0", "unseen"]})
    actual = run_query(dialect, create_query(encoders, "t", dialect), {"t": rows, **create_arrow_tables(encoders)})
    codes = [row[output_name] for row in sorted(actual, key=lambda row: row["id"])]
    assert codes == [29] * (len(null_values) + 1) + [0, 30]


@pytest.mark.parametrize("dialect", DIALECTS)
def test_handle_invalid_error_fails_the_query_on_an_unseen_category(run_query, dialect):
    encoders = read_variant(raises_on_unseen=True)
    query, tables = create_query(encoders, "t", dialect), create_arrow_tables(encoders)
    assert run_query(dialect, query, {"t": pa.table({"city": ["city0"]}), **tables}) == [{"city": "city0", "code": 0}]
    with pytest.raises(Exception, match="not in the training data: Oslo"):
        run_query(dialect, query, {"t": pa.table({"city": ["city0", "Oslo"]}), **tables})


@pytest.mark.parametrize("dialect", ["spark", "duckdb"])
def test_a_dotted_name_is_a_struct_field_unless_columns_maps_it(run_query, dialect):
    encoders = read_variant(name="home.city")
    tables = {"t": pa.table({"home": [{"city": "city0"}], "a.b": ["city1"]}), **create_arrow_tables(encoders, "x_")}
    for columns, expected in [(None, 0), ({"home.city": "a.b"}, 1)]:
        assert run_query(dialect, create_query(encoders, "t", dialect, "x_", columns), tables)[0]["code"] == expected


def test_postgres_joins_by_hash(run_query):
    encoders = read_variant()
    tables = {"t": pa.table({"city": ["city0"]}), **create_arrow_tables(encoders)}
    plan = str(run_query("postgres", "EXPLAIN " + create_query(encoders, "t", "postgres"), tables))
    assert "Join" in plan and "Nested Loop" not in plan


@pytest.mark.parametrize(
    ("encoders", "dialect", "message"),
    [
        (read_encoders(FIXTURES / "hashing"), "postgres", "the hashing of the column 'city'"),
        (read_encoders(FIXTURES / "vectors"), "spark", "the sparse vector 'shop_onehot'"),
        (read_encoders(FIXTURES / "arrays"), "snowflake", "the array column 'tags'"),
        (read_variant(text_normalization=("nfkc",)), "duckdb", "textNormalization='nfkc' for the column 'city'"),
        (read_variant(raises_on_unseen=True), "sqlite", "handleInvalid='error' for the column 'city'"),
        (read_variant("x" * 64), "postgres", "the name 'xxx"),
        (read_variant("${x}"), "spark", r"the name '\$\{x\}'"),
    ],
)
def test_what_a_dialect_cannot_express_is_refused_by_name(encoders, dialect, message):
    with pytest.raises(UnsupportedPlatformError, match=f"{dialect!r} cannot express {message}"):
        create_query(encoders, "t", dialect)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        *(({"table": table}, "table must name a table") for table in ["t; SELECT 1", "f(x)", "t -- c", "", None]),
        ({"dialect": "postgresql"}, "Did you mean 'postgres'"),
        ({"prefix": "a b"}, "prefix must consist of"),
        ({"columns": {"town": "x"}}, "columns names 'town'"),
    ],
)
def test_invalid_options_raise(options, message):
    with pytest.raises(InvalidParameterError, match=message):
        create_query(read_variant(), **{"table": "t"} | options)


def test_quoting_a_table_name_keeps_its_meaning():
    assert 'FROM "sales"."My Orders" AS' in create_query(read_variant(), 'Sales."My Orders"', "postgres")


def test_the_summary_lists_each_part_and_encoding():
    lines = [" ".join(line.split()) for line in format_saved_model(FIXTURES / "combined").splitlines()]
    assert {"CombinedModel", "WoeEncoderModel", "city string 30 woe city_woe", "shop long 6 label shop_label"} <= set(
        lines
    )
