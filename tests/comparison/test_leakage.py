import pandas as pd
import pyspark.ml.feature
import pytest
from chispa import assert_df_equality
from pyspark.ml import Pipeline
from pyspark.ml.classification import DecisionTreeClassifier, LogisticRegression
from pyspark.ml.evaluation import MulticlassClassificationEvaluator
from pyspark.ml.feature import IndexToString, SQLTransformer, StringIndexer, VectorAssembler
from pyspark.ml.tuning import CrossValidator
from pyspark.sql import functions as F

from sparkenc import MeanEncoder, checkLeakage
from sparkenc._comparison.permutation import permute_label
from sparkenc._config.audit import AUDIT_THRESHOLDS
from sparkenc.exceptions import InvalidDataError, InvalidParameterError, InvalidTypeError
from tests.frames import collect_in_order, collect_sorted


@pytest.fixture(scope="module")
def orders(spark):
    """The label depends on `kind`, so an audit that did not permute it would report every encoder."""
    return spark.range(3000).selectExpr(
        "id",
        "pmod(hash(id, 1), 600) AS shop",
        "pmod(hash(id, 2), 20) AS region",
        "id % 2 AS kind",
        "'same' AS constant",
        "double(pmod(hash(id, 3), 4) < 1 + 2 * (id % 2)) AS label",
    )


def build_sql_pipeline(select_list):
    return Pipeline(stages=[SQLTransformer(statement=f"SELECT {select_list} FROM __THIS__")])


def test_only_the_leaking_encoders_are_reported(orders):
    safe_inputs = ["shop", "region", "kind", "constant"]
    stages = [
        MeanEncoder(inputCols=safe_inputs),
        MeanEncoder(inputCols=safe_inputs, outputCols=[f"{name}_past" for name in safe_inputs], orderCol="id"),
        MeanEncoder(inputCol="shop", outputCol="in_sample", method="plain"),
        MeanEncoder(inputCol="region", outputCol="leave_one_out", method="loo"),
    ]
    table = checkLeakage(Pipeline(stages=stages), orders)
    assert table["column"].tolist() == ["leave_one_out", "in_sample"]
    assert table["correlation"][1] > 0.35 and table["p_value"].max() < 1e-9
    assert {"kind_mean", "constant_past"} <= set(table.attrs["tested_columns"]) and not orders.storageLevel.useMemory


@pytest.mark.skipif(not hasattr(pyspark.ml.feature, "TargetEncoder"), reason="TargetEncoder requires Spark 4")
def test_spark_target_encoder_is_reported_inside_a_tuned_pipeline_with_a_text_label(orders):
    stages = [
        StringIndexer(inputCol="status", outputCol="status_index"),
        pyspark.ml.feature.TargetEncoder(inputCol="shop", outputCol="shop_mean", labelCol="status_index"),
        Pipeline(stages=[VectorAssembler(inputCols=["kind", "shop_mean"], outputCol="features")]),
        DecisionTreeClassifier(labelCol="status_index", maxDepth=30),
        IndexToString(inputCol="prediction", outputCol="predicted_status"),
    ]
    validator = CrossValidator(estimator=Pipeline(stages=stages), evaluator=MulticlassClassificationEvaluator())
    df = orders.selectExpr("shop", "kind", "IF(label = 1, 'paid', 'open') AS status")
    table = checkLeakage(validator, df, labelCol="STATUS")
    assert table[["column", "element"]].to_numpy().tolist() == [["shop_mean", ""], ["features", "shop_mean"]]


def test_duplicate_rows_and_a_multiclass_label_raise_no_false_alarm(orders):
    df = orders.selectExpr("region", "IF(id % 50 = 0, NULL, concat('class', region % 3)) AS `the.label`")
    stages = [
        MeanEncoder(inputCol="region", outputCol=method, method=method, labelCol="the.label")
        for method in ("kfold", "loo")
    ]
    table = checkLeakage(Pipeline(stages=stages), df, "the.label")
    assert sorted(table["column"]) == ["loo_class0", "loo_class1", "loo_class2"] and table.attrs["row_count"] == 2940


def test_outputs_of_every_type_are_tested_on_a_sample(orders):
    outputs = """id, label, label > 0 AS shop, IF(label > 0, 'a', 'b') AS text, IF(label > 0, NULL, 0D) AS nulls,
        IF(id % 9 = 0, NULL, array(id, label)) AS list, named_struct('safe', id, 'leak', -label) AS record,
        map('key', label > 0) AS mapping, int(label > 0) AS flag, 0 AS z1, 0 AS z2, 0 AS z3, int(id % 2) AS parity"""
    assembler = VectorAssembler(inputCols=["z1", "parity", "z2", "flag", "z3"], outputCol="sparse")
    df = orders.withColumn("label", F.expr("hash(id) / 1e9"))
    table = checkLeakage(Pipeline(stages=[build_sql_pipeline(outputs), assembler]), df, maxRows=1000)
    scalars = {(name, "") for name in ("shop", "text", "nulls", "record.leak", "mapping", "flag")}
    assert set(zip(table["column"], table["element"], strict=True)) == {*scalars, ("list", "1"), ("sparse", "flag")}
    assert 850 < table.attrs["row_count"] < 1150


def test_permutation_keeps_the_labels_and_ignores_partitioning(orders):
    df = orders.selectExpr("id", "kind", "CASE id % 10 WHEN 0 THEN NULL WHEN 1 THEN double('nan') ELSE id END AS label")
    with AUDIT_THRESHOLDS.override(rows_per_permutation_bucket=500):
        permuted, repartitioned = (permute_label(frame, "label", 3000, 1) for frame in (df, df.repartition(3)))
    assert_df_equality(permuted, repartitioned, ignore_row_order=True, allow_nan_equality=True)
    before, after = collect_sorted(df)["label"], collect_sorted(permuted)["label"]
    assert before.isna().equals(after.isna()) and sorted(before.dropna()) == sorted(after.dropna())
    assert abs(before.corr(after)) < 0.07 and not (before == after).any()


def test_nondeterministic_column_never_changes_the_permutation_between_reads(orders, request):
    df = orders.selectExpr("id", "label", "current_timestamp() AS now")
    if request.config.getoption("spark") == "serverless":
        with pytest.raises(InvalidDataError, match="different values in each read"):
            permute_label(df, "label", 3000, 1)
    else:
        permuted = permute_label(df, "label", 3000, 1)
        assert collect_in_order(permuted).equals(collect_in_order(permuted.select("*")))


def test_fitted_stage_raises_a_warning(orders):
    fitted = MeanEncoder(inputCol="kind", method="plain").fit(orders)
    with pytest.warns(UserWarning, match="MeanEncoderModel is already fitted"):
        assert checkLeakage(Pipeline(stages=[fitted]), orders).empty


@pytest.mark.parametrize(
    ("change", "error", "message"),
    [
        (lambda df: {"pipeline": VectorAssembler()}, InvalidTypeError, "unfitted Estimator"),
        (lambda df: {"pipeline": LogisticRegression()}, InvalidParameterError, "no stage before its predictor"),
        (lambda df: {"pipeline": build_sql_pipeline("id")}, InvalidDataError, "drops labelCol"),
        (lambda df: {"pipeline": MeanEncoder(labelCol="kind")}, InvalidParameterError, "Set labelCol='kind'"),
        (lambda df: {"df": pd.DataFrame()}, InvalidTypeError, "createDataFrame"),
        (lambda df: {"df": df.where("id < 8")}, InvalidDataError, "No leak can be detected in 8 labelled rows"),
        (lambda df: {"df": df.where("id < 0")}, InvalidDataError, "in 0 labelled rows"),
        (lambda df: {"df": df.withColumn("label", F.lit(1))}, InvalidDataError, "two label values"),
        (lambda df: {"df": df.withColumn("label", F.array("id"))}, InvalidTypeError, "array<bigint>"),
        (lambda df: {"labelCol": "lable"}, InvalidDataError, "Did you mean 'label'"),
        (lambda df: {"falseAlarmRate": 5}, InvalidParameterError, "falseAlarmRate"),
        (lambda df: {"maxRows": 0}, InvalidParameterError, "maxRows"),
        (lambda df: {"seed": None}, InvalidParameterError, "seed"),
    ],
)
def test_invalid_input_is_rejected(orders, change, error, message):
    with pytest.raises(error, match=message):
        checkLeakage(**{"pipeline": build_sql_pipeline("*"), "df": orders} | change(orders))
