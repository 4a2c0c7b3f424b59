"""Properties of the query plan that `transform` builds."""

import re

import pytest
from chispa import assert_approx_df_equality
from pyspark.sql import functions as F
from pytest import approx

from sparkenc import LabelEncoder, MeanEncoder
from sparkenc._config.performance import PERFORMANCE
from sparkenc._engine.spark.plans import get_physical_plan
from tests.frames import collect_column, create_frame, generate_rows


@pytest.mark.parametrize(("min_rows", "stats"), [(1000, ["mean"]), (0, ["mean"]), (0, ["mean", "std"])])
def test_generated_methods_stay_under_jit_size_limit(spark, capsys, override_thresholds, min_rows, stats):
    override_thresholds(PERFORMANCE, min_rows_for_final_values=min_rows)
    names = [f"c{i}" for i in range(24 if min_rows else 12)]
    df = create_frame(spark, generate_rows()).selectExpr(
        "id", "label", *(f"id % {i + 2} AS {name}" for i, name in enumerate(names))
    )
    encoded = MeanEncoder(inputCols=names, stats=stats).fit(df).transform(df)
    single_encoder = MeanEncoder(inputCol="c11").fit(df).transform(df)
    assert collect_column(encoded, "c11_mean") == approx(collect_column(single_encoder, "c11_mean"))
    encoded.explain("codegen")
    assert 0 < max(map(int, re.findall(r"maxMethodCodeSize:(\d+)", capsys.readouterr().out))) < 8000


@pytest.mark.parametrize("extra_column_count", [0, 120])
def test_local_relation_is_encoded_on_executors(spark, extra_column_count):
    """On the driver, the optimiser would parse the table again for every row."""
    df = create_frame(spark, c=["a", "b"], **{f"x{i}": [0, 1] for i in range(extra_column_count)})
    assert "array_position" in get_physical_plan(LabelEncoder(inputCol="c").fit(df).transform(df).select("c_label"))


@pytest.mark.parametrize("settings", [{"handleInvalid": "error"}, {"method": "expanding"}])
def test_inferred_constraints_do_not_grow_exponentially(spark, settings):
    """It would if a column, or its hash, got a second name after a key had been made from all columns."""
    names = [f"c{i}" for i in range(10)]
    df = create_frame(spark, **{name: list("abcd" * 5) for name in names}, n=range(20), label=[0, 1] * 10)
    df = df.repartition(2).withColumn("row_id", F.concat_ws("|", "n", *names))
    encoded = MeanEncoder(inputCols=names, **settings).fit(df).transform(df).where("c0_mean >= c9_mean")
    nodes, inferred = [encoded._jdf.queryExecution().optimizedPlan()], []
    for node in nodes:
        nodes += [node.children().apply(i) for i in range(node.children().size())]
        inferred.append(node.constraints().size())
    assert max(inferred) < 2**9


@pytest.mark.parametrize(("column_count", "params"), [(52, {}), (2, {"targetType": "multiclass"})])
def test_final_values_of_wide_rows_and_of_many_classes_equal_the_formulas(spark, column_count, params):
    names = [f"c{index}" for index in range(column_count)]
    values = [f"string(id % {index % 9 + 2}) AS {name}" for index, name in enumerate(names)]
    df = spark.range(90).selectExpr("id", *values, "nullif(id % 7, 6) AS label")
    model = MeanEncoder(inputCols=names, **params).fit(df.where("id < 80"))
    rows = df.withColumn("c1", F.expr("IF(id < 80, c1, 'unseen')"))
    expected = model.transform(rows)
    with PERFORMANCE.override(min_rows_for_final_values=0):
        actual = model.transform(rows)
    assert ("transform(" if column_count > 2 else "_structs") in get_physical_plan(
        actual.select("id", model.getOutputCols()[1])
    )
    assert_approx_df_equality(actual, expected, 1e-12, ignore_nullable=True)


def test_joins_of_final_values_in_wide_rows_get_generated_code(spark):
    names = [f"c{index}" for index in range(9)]
    others = [f"id + {index} AS x{index}" for index in range(55)]
    df = spark.range(50).selectExpr("id", "id % 2 AS label", *(f"id % 7 AS {name}" for name in names), *others)
    with PERFORMANCE.override(min_rows_for_final_values=0):
        encoded = MeanEncoder(inputCols=names).fit(df).transform(df)
    encoded.collect()
    final_plan = get_physical_plan(encoded).partition("Initial Plan")[0]
    assert len(re.findall(r"\*\(\d+\) BroadcastHashJoin", final_plan)) == len(names)
