"""`sharedCategories`, and `minCount` as a share or by column."""

import pandas as pd
import pytest

from sparkenc import FrequencyEncoder, LabelEncoder, OneHotEncoder
from sparkenc._config.performance import PERFORMANCE
from sparkenc.exceptions import InvalidParameterError, SparkencError
from tests.encoding import encode_outputs
from tests.frames import collect_in_order, create_frame

SHARED = {"inputCols": ["origin", "dest"], "sharedCategories": [["origin", "dest"]]}


@pytest.fixture(scope="module")
def flights(spark):
    return create_frame(spark, origin=[*"aaab"], dest=[*"bbbc"], gate=[1, 1, 2, 3])


def test_a_category_of_either_column_has_one_code_in_both(spark, flights):
    new_flights = create_frame(spark, origin=[*"bacz"], dest=[*"bacz"])
    actual = encode_outputs(LabelEncoder(**SHARED, order="frequency"), flights, new_flights)
    assert actual["origin_label"].tolist() == actual["dest_label"].tolist() == [0, 1, 2, 3]


def test_infrequent_categories_are_shared_by_a_column_that_has_none_of_them(spark, flights):
    model = OneHotEncoder(**SHARED, minCount=2).fit(flights)
    assert model.getOutputCols() == [
        f"{name}_{suffix}" for name in ("origin", "dest") for suffix in ("a", "b", "other")
    ]
    assert model.transform(create_frame(spark, origin=["c"], dest=["a"])).first()[2:] == (0, 0, 1, 1, 0, 0)
    assert dict(model.statistics("origin").select("category", "count").collect()) == {"a": 3, "b": 1, "c": 0}


def test_min_count_applies_by_column_and_cross(flights):
    encoder = LabelEncoder(
        inputCols=["origin", "gate"], crosses=[["dest", "gate"]], minCount={"gate": 2, "dest_gate": 0.5}
    )
    assert encode_outputs(encoder, flights).T.to_numpy().tolist() == [[0, 0, 0, 1], [0, 0, 1, 1], [0, 0, 1, 1]]


def test_a_share_includes_its_bound_and_follows_updates(spark):
    df = create_frame(spark, c=["a"] * 7 + ["b"] * 6 + ["c"] * 87)
    model = FrequencyEncoder(inputCol="c", minCount=0.07, normalize=False).fit(df)
    updated, new_df = model.update(create_frame(spark, c=["c"])), create_frame(spark, c=["a"])
    assert [collect_in_order(each.transform(new_df))["c_freq"][0] for each in (model, updated)] == [7, 13]


@pytest.mark.parametrize(
    ("params", "message"),
    [
        ({"sharedCategories": [["origin", "dst"]]}, "names 'dst', which is not among inputCols. Did you mean 'dest'"),
        ({"sharedCategories": [["origin", "dest"], ["dest", "gate"]]}, "names 'dest' more than once"),
        ({"sharedCategories": [["origin", "gate"]]}, "Cast them to one type"),
        ({"mapping": {"dest": ["b", "c"]}}, "'dest' is in both sharedCategories and mapping"),
        ({"minCount": {"dest": 2}}, "whose minCount differs"),
        ({"minCount": {"gates": 2}}, "minCount names 'gates', which is no input"),
    ],
)
def test_parameters_that_contradict_the_inputs_raise(flights, params, message):
    with pytest.raises(SparkencError, match=message):
        LabelEncoder(**SHARED | {"inputCols": flights.columns} | params).fit(flights)


@pytest.mark.parametrize("min_count", [0, -0.5, 1.5, True, "5%", {"c": 0}])
def test_an_invalid_min_count_raises(min_count):
    with pytest.raises(InvalidParameterError, match="a share between 0 and 1"):
        LabelEncoder(minCount=min_count)


def test_distributed_tables_share_codes_and_are_served(spark, override_thresholds):
    override_thresholds(PERFORMANCE, max_driver_bytes=6400)
    df = spark.range(300).selectExpr("id AS origin", "id + 100 AS dest")
    model = LabelEncoder(**SHARED).fit(df)
    assert model._statistics.tables[0].distributed_rows is not None
    rows, local = collect_in_order(model.transform(df)), model.toLocal(passthrough="none")
    codes = rows[SHARED["inputCols"]].to_numpy().tolist()
    assert rows[local.outputCols].to_numpy().tolist() == local.transform_to_numpy(rows.iloc[:, :2]).tolist() == codes
    pd.testing.assert_frame_equal(model.drift(df), local.drift(rows))
