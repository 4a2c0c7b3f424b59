"""The rules by which CategoricalEncoder selects encodings."""

from dataclasses import replace

import pytest
from pytest import approx

from sparkenc import CategoricalEncoder
from sparkenc._engine.schema.resolution import CategoryConfig, TargetConfig, resolve_features, resolve_target
from sparkenc._selection.profile import ProfileConfig, profile_columns
from sparkenc._selection.rules import Candidate, SizeRules
from sparkenc._selection.sketch import sketch_columns
from tests.encoding import get_selected_encodings
from tests.frames import create_frame, generate_cardinality_rows


@pytest.mark.parametrize(
    ("rows", "params", "few", "many", "device"),
    [
        (999, {}, "onehot", "label+frequency", "label+frequency"),
        (1000, {}, "label+frequency+mean", "label+frequency+mean", "frequency+mean"),
        (50_000, {}, "label+frequency", "mean+frequency", "mean+frequency"),
        (999, {"modelType": "linear"}, "onehot", "mean", "mean"),
    ],
)
def test_encodings_depend_on_row_count_cardinality_and_model_type(spark, rows, params, few, many, device):
    model = CategoricalEncoder(labelCol="label", **params).fit(create_frame(spark, generate_cardinality_rows(rows)))
    assert get_selected_encodings(model) == {
        "few": few,
        "flag": few,
        "many": many,
        "device": device,
        "row": "",
        "same": "",
    }


@pytest.mark.parametrize(
    ("cardinality", "changes", "expected"),
    [
        (1000, {}, "label+frequency+mean"),
        (1001, {}, "frequency+mean"),
        (1001, {"response_count": 0}, "label+frequency"),
        (5, {"response_count": 3}, "label+frequency"),
        (5, {"is_ordered": True}, "label"),
        (5, {"is_ordered": True, "has_recent_statistics": True}, "label+frequency"),
        (100, {"is_ordered": True}, "label+frequency+mean"),
    ],
)
def test_rules_for_3000_rows_depend_on_sparsity_classes_and_order(cardinality, changes, expected):
    rules = SizeRules(20, 1000, 50_000, False, response_count=1, is_ordered=False, has_recent_statistics=False)
    candidate = replace(rules, **changes).select_encodings(Candidate(("c",), "c", cardinality), 3000)
    assert "+".join(candidate.encodings) == expected


@pytest.mark.parametrize(
    ("time", "encodings", "expected"),
    [
        ("timestamp_seconds(1700000000 + id * 600)", {}, ["month", "date"]),
        ("(id - 9000) / 7", {"month": ["label"]}, ["date"]),
    ],
)
def test_columns_that_only_identify_periods_are_skipped_unless_chosen(spark, time, encodings, expected):
    columns = {
        "month": "id div 4320",
        "date": "id div 144",
        "weekday": "id div 144 % 7",
        "is_rare": "id IN (5000, 5001, 9000)",
        "customer": "id div 50 + id % 11",  # Each is active briefly, but beside others.
    }
    df = spark.range(20_000).selectExpr(
        *(f"string({value}) AS {name}" for name, value in columns.items()), f"{time} AS time", "hash(id) % 2 AS label"
    )
    target = resolve_target(df, TargetConfig(["label"], method="expanding", order_column="time"))
    profile = profile_columns(df, ProfileConfig(target=target, chosen_encodings=encodings))
    assert {each.name: each.reason for each in profile.skipped} == dict.fromkeys(
        expected, "it only identifies periods of orderCol"
    )


def test_mean_is_not_selected_without_label(spark):
    model = CategoricalEncoder().fit(create_frame(spark, generate_cardinality_rows(2000)).select("many"))
    assert get_selected_encodings(model) == {"many": "label+frequency"}


def test_no_usable_column_raises_and_lists_candidates(spark):
    df = create_frame(spark, generate_cardinality_rows(100))
    with pytest.raises(ValueError, match=r"set inputCols to some of code\."):
        CategoricalEncoder().fit(df.select("code", "label"))
    with pytest.raises(ValueError, match=r"(?s)Every column was skipped.*almost no value repeats"):
        CategoricalEncoder().fit(df.select("row", "label"))


def test_cardinality_estimate_is_within_five_percent(spark):
    levels = [1, 2, 20, 3000, 100_000]
    df = spark.range(100_000).selectExpr(*(f"id % {count} AS c{count}" for count in levels))
    rows, sketches = sketch_columns(df, resolve_features(df, [[name] for name in df.columns], CategoryConfig()))
    actual = [sketch.cardinality for sketch in sketches]
    assert (rows, actual[:3]) == (100_000, levels[:3])
    assert actual == approx(levels, rel=0.05)
