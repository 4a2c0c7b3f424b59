import sys

import pytest
from pyspark.ml.classification import LogisticRegression
from pyspark.ml.evaluation import RegressionEvaluator
from pyspark.ml.regression import LinearRegression

import sparkenc
from sparkenc import FrequencyEncoder, MeanEncoder
from sparkenc._comparison.task import define_task
from sparkenc.exceptions import SparkencError
from tests.frames import collect_sorted, count_jobs, create_frame, generate_noise_rows
from tests.html_pages import ParsedPage

MARKUP = "</title><script>alert(1)</script>"


def test_table_shows_the_leak_and_report_escapes_names(spark, tmp_path):
    data = generate_noise_rows(1500, 500).assign(
        label=lambda d: ((d["x"] > 0) ^ (d["id"] % 5 == 0)).map({True: "yes", False: "no"})
    )
    df = create_frame(spark, data.replace({"kind": {"p": MARKUP}})).withColumnRenamed("kind", "<i>kind")
    table = sparkenc.compare(
        df, numericCols=["x"], estimator=LogisticRegression(maxIter=3), numFolds=2, report=tmp_path / "page.html"
    ).set_index("encoding")
    assert list(table) == ["score", "spread", "training", "gap", "width", "seconds"]
    assert table["score"].is_monotonic_decreasing and len(table) == 8
    assert table["gap"]["mean (in sample)"] > 0.2 > 0.05 > table["gap"]["K-fold mean"]
    assert (table["width"]["K-fold mean"], table["width"]["one-hot"]) == (2, 52)
    page = ParsedPage((tmp_path / "page.html").read_text("utf-8"))
    assert page.tags.count("svg") == 6 and MARKUP in page.texts and "<i>kind" in page.texts
    page.assert_self_contained()


def test_custom_encoders_are_ranked_by_a_smaller_is_better_metric(spark):
    df = create_frame(spark, generate_noise_rows(600, 5).assign(label=lambda d: d["c"].astype(int) + d["x"]))
    encoders = {"frequency": FrequencyEncoder(inputCol="c"), "mean": MeanEncoder(inputCol="c")}
    table = sparkenc.compare(
        df, estimator=LinearRegression(), evaluator=RegressionEvaluator(), encoders=encoders, numFolds=2
    )
    assert table["encoding"].tolist() == ["mean", "frequency"] and table.attrs["metric"] == "rmse"


def collect_splits(df, **params):
    spec = MeanEncoder(numFolds=3, **params)._resolve_spec(df, [["kind"]])
    return [tuple(map(collect_sorted, split)) for split in define_task(df, spec, [], None, None).generate_splits()]


def test_splits_keep_groups_together(spark):
    splits = collect_splits(create_frame(spark, generate_noise_rows(600, 30)), foldBy=["c"])
    assert [set(train["c"]).isdisjoint(held_out["c"]) for train, held_out in splits] == [True] * 3


def test_ordered_splits_hold_out_the_next_time_range(spark):
    rows = generate_noise_rows(600, 30)
    splits = collect_splits(create_frame(spark, rows.assign(day=rows["id"] % 4)), orderCol="day")
    actual = [(set(train["day"]), set(held_out["day"])) for train, held_out in splits]
    assert actual == [({0}, {1}), ({0, 1}, {2}), ({0, 1, 2}, {3})]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"report": "report.html"}, "pip install matplotlib"),
        ({"report": "absent/report.html"}, "does not exist"),
        ({"encoders": [MeanEncoder()]}, "dictionary from name"),
        ({"evaluator": "auc"}, "evaluator must be a Spark ML Evaluator"),
    ],
)
def test_invalid_arguments_are_rejected_before_any_job(spark, monkeypatch, arguments, message):
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    with count_jobs(spark) as get_job_count, pytest.raises(SparkencError, match=message):
        sparkenc.compare(spark.range(9).selectExpr("string(id) AS c", "string(id % 2) AS label"), **arguments)
    assert get_job_count() == 0
