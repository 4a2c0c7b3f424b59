"""`numBins`: the edges, the categories, and their use by the encoders."""

from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import sparkenc
from sparkenc._engine.schema.bin_edges import Cell, select_edges
from sparkenc._engine.schema.derived import bin_columns
from sparkenc._export.inspection import format_saved_model
from sparkenc.exceptions import InvalidDataError, InvalidParameterError, InvalidTypeError
from tests.frames import collect_column, collect_in_order, count_jobs, create_frame, generate_noise_rows

INTERVALS = ["(-inf, -5]", "(-5, 9.5]", "(9.5, 100]", "(100, inf)"]


@pytest.fixture(scope="module")
def prices(spark):
    price = pa.array([-20, -7.25, -3, 9, 10, 80, 120, 500, None, np.nan, np.inf], from_pandas=False)
    return create_frame(spark, id=range(11), price=price, shop=[1, 2] * 5 + [3], name=["a"] * 11)


@pytest.fixture(scope="module")
def label_model(prices):
    return sparkenc.LabelEncoder(inputCols=["price", "shop"], numBins={"price": 4}).fit(prices)


def test_edges_are_quantiles_at_any_scale_and_partitioning(spark):
    random = np.random.default_rng(0)
    columns = {
        "normal": random.normal(size=4000),
        "skewed": random.lognormal(sigma=8, size=4000),
        "latitude": 40.7 + random.random(4000) / 1000,
        "milliseconds": 1_700_000_000_000 + random.permutation(4000),
        "extreme": random.uniform(-1, 1, 4000) * np.finfo(float).max,
    }
    df, bin_counts = create_frame(spark, **columns), dict.fromkeys(columns, 8)
    inputs = bin_columns(df, bin_counts)
    assert bin_columns(df.repartition(3), bin_counts) == inputs
    for name, values in columns.items():
        row_counts = np.bincount(np.searchsorted(inputs[name].derivation.edges, values))
        np.testing.assert_allclose(row_counts, [500] * 8, rtol=0.1, err_msg=name)


@pytest.mark.parametrize(
    ("row_counts", "expected"),
    [
        ({}, ()),
        ({3: 100}, ()),
        ({0: 5, 1: 95}, (0.5,)),
        ({0: 70, 1: 10, 2: 10, 3: 10}, (0.5,)),
        ({1: 10, 2: 80, 3: 10}, (1.5, 2.5)),
        ({1.0: 1, np.nextafter(1.0, 2): 1}, (1.0,)),
    ],
)
def test_ties_stay_in_one_bin_and_no_bin_is_empty(row_counts, expected):
    assert select_edges([Cell(value, value, count) for value, count in row_counts.items()], 4) == expected


def test_codes_follow_the_bins_and_unlisted_columns_keep_their_values(label_model, prices):
    encoded = label_model.transform(prices)
    assert collect_column(encoded, "price_label") == [0, 0, 1, 1, 2, 2, 3, 3, 4, 4, 3]
    assert collect_column(encoded, "shop_label") == [0, 1] * 5 + [2]
    restored = label_model.inverseTransform(encoded, outputCols=["interval", "restored_shop"])
    assert collect_column(restored, "interval")[:8:2] == INTERVALS


def test_the_outer_bins_are_unbounded_and_an_edge_belongs_to_the_lower_bin(spark, label_model):
    rows = pa.table({"id": range(5), "price": [-np.inf, -1e300, 9.5, 9.500001, 1e300], "shop": [1] * 5})
    expected, local = [0, 0, 1, 2, 3], label_model.toLocal()
    assert collect_column(label_model.transform(create_frame(spark, rows.to_pandas())), "price_label") == expected
    assert local.transform(rows)["price_label"].to_pylist() == expected
    assert [local.transform_row(row)["price_label"] for row in rows.to_pylist()] == expected
    assert local.transform_row({"price": Decimal("9.6"), "shop": 1})["price_label"] == 2
    with pytest.raises(InvalidTypeError, match="'price' holds '9' of type str, but had the type double"):
        local.transform(pd.DataFrame({"price": ["9"], "shop": [1]}))


def test_another_numeric_type_gets_the_same_bins_and_text_is_refused(label_model, prices):
    df = prices.where("id < 8")
    for sql_type in ("float", "decimal(9,2)", "int"):
        encoded = label_model.transform(df.withColumn("price", df["price"].cast(sql_type)))
        assert collect_column(encoded, "price_label") == [0, 0, 1, 1, 2, 2, 3, 3]
    with pytest.raises(InvalidTypeError, match="'price' is string, but held double"):
        label_model.transform(df.withColumn("price", df["price"].cast("string")))


def test_onehot_columns_are_named_by_their_edges(prices):
    df = prices.selectExpr("price", "double(NULL) AS empty", "1 AS constant")
    assert sparkenc.OneHotEncoder(inputCols=df.columns, numBins=4).fit(df).getOutputCols() == [
        *("price_up_to_minus5", "price_minus5_to_9_5", "price_9_5_to_100", "price_over_100", "price_null"),
        *("empty_null", "constant_any"),
    ]


def test_a_loaded_model_keeps_its_edges_in_an_update(spark, prices, tmp_path):
    sparkenc.FrequencyEncoder(inputCol="price", numBins=4).fit(prices).save(tmp_path / "model")
    updated = sparkenc.load(tmp_path / "model").update(create_frame(spark, price=[900.0, 901.0, 902.0]))
    counts = {row.category: row["count"] for row in updated.statistics("price").collect()}
    assert counts == dict(zip([*INTERVALS, None], [2, 2, 2, 6, 2], strict=True))
    assert "double in 4 bins" in format_saved_model(tmp_path / "model")


def test_copies_that_only_the_binned_number_identifies_stay_in_one_fold(spark):
    rows = generate_noise_rows(rows=1500, levels=100)[["c", "x", "label"]]
    df = create_frame(spark, pd.concat([rows] * 3))
    model = sparkenc.MeanEncoder(crosses=[["c", "x"]], numBins=4).fit(df)
    encoded = collect_in_order(model.transform(df.where("x > -1")))
    assert "Row key: x" in model.explain().settings.replace("'", "")
    assert (encoded.groupby("x")["c_x_mean"].nunique() == 1).all()
    assert abs(encoded["c_x_mean"].corr(encoded["label"])) < 4 / np.sqrt(len(rows))


def test_the_automatic_encoder_adds_the_listed_columns_to_its_inputs(prices):
    df = prices.selectExpr("*", "string(shop) AS city", "date_add(DATE '2024-01-01', int(id)) AS day")
    encoder = sparkenc.CategoricalEncoder(
        numBins={"price": 4}, dateParts={"day": "weekday"}, encodings={"day": "label"}
    )
    entries = [(each["column"], each["encoding"], each["levels"]) for each in encoder.fit(df).describe()]
    assert entries == [("city", "onehot", 3), ("day_weekday", "label", 7), ("price", "onehot", 5)]


@pytest.mark.platforms("classic")
def test_a_fit_reads_rows_for_edges_only_with_bins(spark, prices):
    with count_jobs(spark) as get_job_count:
        sparkenc.HashingEncoder(inputCol="price").fit(prices)
        assert get_job_count() == 0
        sparkenc.HashingEncoder(inputCol="price", numBins=2).fit(prices)
        assert get_job_count() > 0


@pytest.mark.parametrize(
    ("params", "error", "message"),
    [
        ({"inputCol": "price", "numBins": 1}, InvalidParameterError, "numBins=1 is not valid"),
        ({"inputCol": "price", "numBins": {"prize": 4}}, InvalidParameterError, "Did you mean 'price'"),
        ({"inputCol": "prize", "numBins": 4}, InvalidDataError, "Did you mean 'price'"),
        ({"inputCol": "name", "numBins": {"name": 4}}, InvalidTypeError, "'name', which holds string"),
        ({"inputCol": "name", "numBins": 4}, InvalidParameterError, r"none of the named inputs: name \(string\)"),
        (
            {"inputCols": ["price", "shop"], "numBins": 4, "sharedCategories": [["price", "shop"]]},
            InvalidParameterError,
            "its own bins",
        ),
    ],
)
def test_invalid_parameters_are_refused(prices, params, error, message):
    with pytest.raises(error, match=message):
        sparkenc.LabelEncoder(**params).fit(prices)
