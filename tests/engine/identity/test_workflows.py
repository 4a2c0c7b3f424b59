"""Ordinary workflows on Spark: 4,000 rows, 1,000 shops and a label that is noise."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from pyspark.sql import Window
from pyspark.sql import functions as F
from pytest import approx

import sparkenc
from sparkenc import CategoricalEncoder, MeanEncoder, QuantileEncoder, WoeEncoder
from sparkenc._config.detection import DETECTION
from sparkenc._config.performance import PERFORMANCE
from sparkenc._engine.identity.decision import Overlap
from sparkenc._engine.identity.detection import compare_rows
from sparkenc.exceptions import InvalidDataError, LeakageError
from tests.engine.identity.leakage import assert_no_leak
from tests.frames import collect_in_order, collect_sorted
from tests.persistence import fixture_cases

ROW_COUNT = 4000
FORMAT_1 = Path(__file__).parents[2] / "persistence" / "fixtures" / "format1"


def create_rows(spark, *columns, first_id=0, row_count=ROW_COUNT):
    label = "double(pmod(hash(id, 2), 2))"
    return spark.range(first_id, first_id + row_count, 1, 2).selectExpr(
        "string(pmod(hash(id, 1), 1000)) AS shop",
        f"{label} AS label",
        f"map('origin', double(id), 'label', {label}) AS truth",
        *columns,
    )


def fit(df, **params):
    return MeanEncoder(inputCol="shop", **params).fit(df)


def repeat_rows(df, count):
    return df.selectExpr("*", f"explode(sequence(1, {count})) AS copy")


def select_half(df):
    return df.where("pmod(hash(truth.origin), 2) = 0")


@pytest.fixture(scope="module")
def keyed(spark, tmp_path_factory):
    """Rows with an id, and their model after saving and loading."""
    df, path = (
        create_rows(spark, "id AS order_id", "pmod(hash(id, 3), 9000) AS customer_id"),
        tmp_path_factory.mktemp("m"),
    )
    fit(df).save(path)
    return df, sparkenc.load(path)


@pytest.fixture(scope="module")
def keyless(spark):
    df = create_rows(spark)
    return df, fit(df)


KEYED_OPERATIONS = {
    "id dropped": lambda df: select_half(df).drop("order_id"),
    "id renumbered": lambda df: select_half(df).withColumn("order_id", F.monotonically_increasing_id()),
    "id as text, label renamed": lambda df: df.withColumn("order_id", F.expr("string(order_id)")).withColumnRenamed(
        "label", "target"
    ),
    "other id dropped": lambda df: select_half(df).drop("customer_id"),
    "label logged": lambda df: df.withColumn("label", F.expr("float(log(2 + label))")),
    "label corrected": lambda df: df.withColumn("label", F.expr("IF(order_id % 50 = 0, 1 - label, label)")),
    "label masked": lambda df: df.withColumn("label", F.expr("IF(order_id % 3 = 0, label, NULL)")),
}


@pytest.mark.parametrize("operation", KEYED_OPERATIONS)
def test_rows_that_keep_key_or_label_are_out_of_fold(keyed, operation):
    df, model = keyed
    assert_no_leak(model.transform(KEYED_OPERATIONS[operation](df)))


def test_both_measures_find_a_leak(keyed):
    df, model = keyed
    encoded = model.copy({model.applyAs: "new"}).transform(df)
    with pytest.raises(AssertionError):
        assert_no_leak(encoded)
    with pytest.raises(AssertionError):  # Uncorrelated with the label, but a tree predicts it.
        assert_no_leak(df.selectExpr("truth", "IF(label = 1, 0, order_id % 2 * 2 - 1) AS shop_mean"))


def test_forced_training_rows_never_leak(keyed):
    df, model = keyed
    model, renumbered = model.copy({model.applyAs: "training"}), df.withColumn("order_id", F.expr("order_id + 1"))
    assert_no_leak(model.transform(renumbered.withColumn("label", F.expr("2 * label - 1"))))
    with pytest.raises(LeakageError, match="needs 'label'"):
        model.transform(renumbered.drop("label"))


def test_keyless_rows_without_label_or_repeated_are_refused(keyless):
    df, model = keyless
    with pytest.raises(LeakageError, match=r"neither their folds nor their labels.*idCols"):
        model.transform(df.withColumnRenamed("label", "target"))
    with pytest.raises(LeakageError, match="repeated training rows"):
        model.transform(repeat_rows(df, 3))
    model.transform(df.select("shop").distinct())
    assert model.lastDecision.startswith("new rows")


def test_new_folds_keep_the_labels_of_the_other_training_rows(keyless):
    df, _ = keyless
    model = fit(df, stats=["mean", "count"])
    rows, totals = collect_in_order(model.transform(select_half(df))), collect_in_order(df)["shop"].value_counts()
    hidden_counts = totals[rows["shop"]].to_numpy() - rows["shop_count"]
    assert (hidden_counts >= 1).all() and (hidden_counts <= rows.groupby("shop")["shop"].transform("size")).all()
    assert hidden_counts.mean() == approx(1.4, abs=0.1)  # The row, and a fifth of the two others beside it.


@pytest.mark.parametrize("head_row_count", [20_000, 1000])
@pytest.mark.parametrize("columns", [["id", "copy"], ["amount"], ["id", "hash(id, copy) AS a_row_id"]], ids=str)
def test_copies_made_before_fit_share_a_fold(spark, override_thresholds, columns, head_row_count):
    override_thresholds(DETECTION, head_row_count=head_row_count)
    df = create_rows(spark, "id", "pmod(hash(id, 4), 1000000) / 100 AS amount")
    relabelled = df.where("id = 0").withColumn("label", F.expr("1 - label"))
    df = df.union(relabelled).withColumn("copy", F.lit(0)).union(repeat_rows(df.where("label = 1"), 9))
    df = df.selectExpr("shop", "label", "truth", *columns)
    model = fit(df)
    rows = collect_in_order(model.transform(df).selectExpr("truth.origin", "shop_mean"))
    assert rows.groupby("origin")["shop_mean"].nunique().max() == 1
    assert "copies share a fold" in model.explain().settings


@pytest.mark.parametrize("name", ["id", "reference"])
def test_the_automatic_encoder_skips_a_repeated_row_id(spark, name):
    df = repeat_rows(create_rows(spark, f"concat('r', id) AS {name}"), 6).drop("copy")
    model = CategoricalEncoder().fit(df)
    assert {row["column"]: row["reason"] for row in model.explain().rows}[name] == "it identifies repeated rows"
    assert model.explain().settings.endswith(f"Row key: '{name}' (copies share a fold).")
    assert_no_leak(model.transform(df))


@pytest.mark.parametrize("expression", ["monotonically_increasing_id()", "random()"])
@pytest.mark.parametrize("is_shuffled", [False, True])
def test_part_of_a_random_split_with_a_nondeterministic_column(spark, expression, is_shuffled):
    df = (create_rows(spark).repartition(3) if is_shuffled else create_rows(spark)).withColumn("id", F.expr(expression))
    assert_no_leak(fit(df).transform(df.randomSplit([0.6, 0.4], seed=1)[0]))


def test_ids_that_change_after_detection_fail_the_query(spark, tmp_path):
    create_rows(spark, "id").write.saveAsTable("changing_ids", path=str(tmp_path))
    df = spark.table("changing_ids")
    model = fit(df)
    renumbered = create_rows(spark).withColumn("id", F.row_number().over(Window.orderBy("shop")).cast("long"))
    renumbered.write.insertInto("changing_ids", overwrite=True)
    with pytest.raises(Exception, match="this read gives other rows or another row key"):
        collect_in_order(model.transform(df))
    assert_no_leak(model.transform(spark.table("changing_ids")))
    spark.sql("DROP TABLE changing_ids")


def test_the_assertion_sees_only_the_rows_that_a_join_keeps(spark):
    df = create_rows(spark, "id").join(spark.range(0, ROW_COUNT, 2), "id")
    assert fit(df).transform(df).where("shop_mean > 0").count() == ROW_COUNT // 2


def test_update_on_keyless_rows_keeps_all_history(spark):
    batches = [create_rows(spark, first_id=index * ROW_COUNT) for index in range(3)]
    model = fit(batches[0], stats=["mean", "count"]).update(batches[1]).update(batches[2])
    assert_no_leak(model.transform(batches[1].union(batches[2])))
    # A row's shop has 12 other rows, of which 4 are in its batch and a fifth of those in its fold.
    assert collect_in_order(model.transform(batches[2]))["shop_count"].mean() == approx(11.2, abs=0.3)
    comparison = compare_rows(batches[1], model._statistics.spec, model._statistics.identity)
    assert comparison.measure_overlap() is Overlap.SAME_LABELS


def test_id_columns_name_the_row_key(spark):
    df = create_rows(spark, "id", "id div 2 AS day", "id % 2 AS slot")
    model = fit(df, idCols=["day", "slot"])
    assert model.explain().settings.endswith("Row key: 'day', 'slot'.")
    assert_no_leak(model.transform(df.drop("id", "label")))
    with pytest.raises(InvalidDataError, match="idCols names the column 'dai'"):
        fit(df, idCols=["dai"])


def test_keyless_groups_keep_their_folds_in_any_selection(spark):
    df = create_rows(spark, "pmod(hash(id, 1), 1000) * 2 + id % 2 AS customer")
    model = fit(df, foldBy=["customer"])
    expected = collect_in_order(model.transform(df)).groupby("customer")["shop_mean"].first()
    for part in (select_half(df), df.drop("label"), repeat_rows(df, 2)):
        rows = collect_in_order(model.transform(part))
        assert rows["shop_mean"].tolist() == expected[rows["customer"]].tolist()


@pytest.mark.parametrize(
    ("encoder", "output"),
    [
        (WoeEncoder(inputCol="shop", minCount=2), "shop_woe"),
        (QuantileEncoder(inputCol="shop", outputCol="median"), "median"),
        (MeanEncoder(inputCol="shop", smoothing="auto", weightCol="weight"), "shop_mean"),
    ],
    ids=["woe", "quantile", "weighted"],
)
def test_each_encoder_gives_rekeyed_rows_new_folds(spark, encoder, output):
    df = create_rows(spark, "id", "1 + id % 3 AS weight")
    assert_no_leak(encoder.fit(df).transform(select_half(df).drop("id")), output)


def test_sampled_signatures_with_distributed_tables(spark, override_thresholds):
    override_thresholds(DETECTION, signature_row_count=2000, head_row_count=3000)
    override_thresholds(PERFORMANCE, max_driver_bytes=64_000)
    columns = "id", "pmod(hash(id, 5), 5000) AS item"
    df = create_rows(spark, *columns, row_count=10_000)
    model = MeanEncoder(inputCols=["shop", "item"]).fit(df)
    assert model._statistics.identity.row_key.bucket_input == 1
    assert_no_leak(model.transform(select_half(df).drop("id")), "item_mean")
    assert_no_leak(model.transform(df.withColumn("shop", F.lit("a"))), "item_mean")
    model.transform(create_rows(spark, *columns, first_id=10_000))
    assert model.lastDecision.startswith("new rows")


@pytest.mark.parametrize("name", ["keyless", "updated"])
def test_a_format_1_model_protects_its_training_rows_also_after_update_and_save(spark, tmp_path, name):
    df, model = fixture_cases.create_training_rows(spark), sparkenc.load(FORMAT_1 / name)
    expected = collect_sorted(model.transform(df))
    actual = collect_sorted(model.transform(df.where("city < 'city2'")))
    assert np.isin(actual["city_mean"], expected["city_mean"]).all()
    batch = fixture_cases.create_rows(spark, 2000, 300, 30)
    model.update(batch).save(tmp_path)
    model = sparkenc.load(tmp_path)
    for rows in (df, df.union(batch)):
        model.transform(rows.select("city", "label"))
        assert model.lastDecision.endswith("out of fold")


def test_a_format_1_model_with_an_order_refuses_part_of_its_training_rows(spark):
    df, model = fixture_cases.create_training_rows(spark), sparkenc.load(FORMAT_1 / "ordered")
    with pytest.raises(LeakageError, match="Transform the parts apart"):
        model.transform(df.where("id > 100"))
    with pytest.raises(LeakageError, match="needs 'day'"):
        model.transform(df.drop("day"))


@pytest.mark.parametrize("name", ["keyless", "updated"])
def test_a_sampled_format_1_model_finds_whole_batches_by_their_checksum(spark, tmp_path, name):
    df, model = fixture_cases.create_training_rows(spark), sparkenc.load(FORMAT_1 / name)
    identity = model._statistics.identity
    fingerprint = replace(identity.fingerprint, labels=None)  # As the migration leaves it beyond 65,536 rows.
    model._statistics = replace(model._statistics, identity=replace(identity, fingerprint=fingerprint))
    model.save(tmp_path)
    model = sparkenc.load(tmp_path)
    model.transform(df.select("city", "label"))
    assert model.lastDecision.endswith("out of fold")
    model.transform(fixture_cases.create_rows(spark, 2000, 1500, 30))
    assert model.lastDecision.startswith("new rows")
