"""Resolution of column names."""

from pyspark.sql import functions as F

from sparkenc import FrequencyEncoder, LabelEncoder, MeanEncoder
from tests.frames import collect_sorted, create_frame


def test_special_characters_in_column_names_are_supported(spark):
    names = ["a.b", "two words", "back`tick", "도시", "${env:HOME}"]
    df = create_frame(spark, id=[0, 1], **{f"c{i}": ["y", "x"] for i in range(5)}, label=[1, 0]).toDF(
        "id", *names, "la.bel"
    )
    df = df.withColumn("home", F.struct(F.col("`two words`").alias("city")))
    model = MeanEncoder(inputCols=[*names, "home.city"], labelCol="la.bel", prior=0.5).fit(df)
    outputs = ["a_b_mean", "two words_mean", "back_tick_mean", "도시_mean", "${env:HOME}_mean", "home_city_mean"]
    actual = collect_sorted(model.transform(df.repartition(2)))
    assert list(actual) == df.columns + outputs
    assert actual[outputs].to_numpy().tolist() == [[0.5] * 6] * 2


def test_duplicate_passthrough_columns_are_kept(spark):
    df = create_frame(spark, c=["a", "b"], x=[1, 2], label=[0, 1]).select("c", "x", "x", "label")
    assert MeanEncoder(inputCol="C", prior=0.5).fit(df).transform(df).columns == ["c", "x", "x", "label", "C_mean"]


def test_case_sensitive_session_allows_output_differing_in_case(spark):
    spark.conf.set("spark.sql.caseSensitive", True)
    try:
        df = create_frame(spark, City=["b", "a"])
        actual = LabelEncoder(inputCol="City", outputCol="city").fit(df).transform(df).collect()
    finally:
        spark.conf.unset("spark.sql.caseSensitive")
    assert [row.asDict() for row in actual] == [{"City": "b", "city": 1}, {"City": "a", "city": 0}]


def test_quoted_regex_setting_does_not_affect_column_names(spark):
    df = create_frame(spark, **{"a.b": ["x", "x", "y"], "a_b": ["p", "q", "r"]})
    spark.conf.set("spark.sql.parser.quotedRegexColumnNames", "true")
    try:
        model = FrequencyEncoder(inputCol="a.b", outputCol="n", normalize=False).fit(df)
        assert sorted(row.n for row in model.transform(df).collect()) == [1, 2, 2]
    finally:
        spark.conf.unset("spark.sql.parser.quotedRegexColumnNames")
