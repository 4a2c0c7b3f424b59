import pytest
from pyspark.sql import functions as F

from sparkenc import CategoricalEncoder, FrequencyEncoder, LabelEncoder, MeanEncoder
from sparkenc._config.detection import DETECTION
from sparkenc._config.performance import PERFORMANCE
from sparkenc._engine.spark.arrow import collect_at_most
from sparkenc._engine.spark.shuffles import share_input_shuffles
from sparkenc.exceptions import InvalidDataError
from tests.frames import collect_column

ROW_COUNT = 40_000
COLUMNS = ["id", "id * 7 AS serial", "string(hash(id) % 20) AS a", "string(hash(id, 1) % 900) AS b"]
LABEL = "double(hash(id, 2) & 1)"


@pytest.fixture(autouse=True)
def sample_few_rows(override_thresholds):
    override_thresholds(DETECTION, head_row_count=1000, signature_row_count=1000)


def create_rows(spark, label=LABEL, weight="1D"):
    return spark.range(0, ROW_COUNT, numPartitions=3).selectExpr(*COLUMNS, f"{label} AS label", f"{weight} AS weight")


def count_evaluations(spark, encoder):
    """Return how often fit and transform evaluate a row, to the nearest whole pass."""
    counter = spark.sparkContext.accumulator(0)

    def count_rows(batches):
        for batch in batches:
            counter.add(len(batch))
            yield batch

    rows = create_rows(spark)
    df = rows.mapInArrow(count_rows, rows.schema)
    encoder.fit(df).transform(df).write.format("noop").mode("overwrite").save()
    return round(counter.value / ROW_COUNT)


@pytest.mark.parametrize(
    ("encoder_class", "expected"), [(MeanEncoder, 2), (LabelEncoder, 2), (FrequencyEncoder, 2), (CategoricalEncoder, 3)]
)
def test_fit_reads_the_input_once_besides_a_column_profile(spark, encoder_class, expected):
    assert count_evaluations(spark, encoder_class(inputCols=["a", "b"])) == expected


def test_tables_beyond_the_driver_budget_are_not_aggregated_twice(spark, override_thresholds):
    override_thresholds(PERFORMANCE, max_driver_bytes=20_000)
    assert count_evaluations(spark, MeanEncoder(inputCols=["a", "b"])) == 2


@pytest.mark.parametrize(
    "label", [f"IF(id = 30000, NULL, {LABEL})", f"IF(id < 2000, 0D, 1e15 + {LABEL})"], ids=["unlabelled", "far"]
)
def test_pass_without_a_row_count_gives_the_model_of_a_file(spark, tmp_path, label):
    df = create_rows(spark, label)
    df.write.parquet(str(tmp_path / "rows"))
    models = [MeanEncoder(inputCols=["a", "b"]).fit(each) for each in (df, spark.read.parquet(str(tmp_path / "rows")))]
    actual, expected = (model._statistics for model in models)
    assert actual.spec.target == expected.spec.target
    for name in ("keys", "labels"):
        signatures = [getattr(each.identity.fingerprint, name) for each in (actual, expected)]
        assert len({(tuple(each.hashes), tuple(each.counts), each.threshold) for each in signatures}) == 1
    assert actual.identity.fingerprint.keys.row_count == ROW_COUNT
    assert actual.identity.fingerprint.labels.row_count == df.dropna().count()
    actual_means, expected_means = (collect_column(model.transform(df.limit(500)), "b_mean") for model in models)
    assert actual_means == pytest.approx(expected_means, rel=1e-12)


def test_rows_in_a_late_partition_get_a_full_signature(spark):
    df = spark.range(0, 10 * ROW_COUNT, numPartitions=10).where(F.col("id") >= 9 * ROW_COUNT)
    model = MeanEncoder(inputCol="b").fit(df.selectExpr(*COLUMNS, f"{LABEL} AS label"))
    assert model._statistics.identity.fingerprint.keys.sample.row_count == pytest.approx(1000, rel=0.15)


@pytest.mark.parametrize(
    ("label", "weight", "message"),
    [
        ("IF(id = 30000, double('inf'), 1D)", "1D", "'label' holds inf"),
        (LABEL, "IF(id = 30000, -1D, 1D)", "'weight' holds -1"),
        (LABEL, "IF(id = 30000, NULL, 1D)", "'weight' is null in 1 rows"),
    ],
)
def test_invalid_value_after_the_first_rows_is_refused(spark, label, weight, message):
    with pytest.raises(InvalidDataError, match=message):
        MeanEncoder(inputCol="a", weightCol="weight").fit(create_rows(spark, label, weight))


def create_joined_rows(spark, id_expression="id", condition="true"):
    attributes = spark.range(0, ROW_COUNT, numPartitions=2).selectExpr("id AS key", "id % 5 AS c").where(condition)
    events = create_rows(spark).selectExpr("id AS key", f"{id_expression} AS id", "a", "b", "label")
    return events.join(attributes.hint("merge"), "key").drop("key")


@pytest.mark.parametrize("condition", ["true", "key % 10 = 0"])
def test_joined_input_gives_the_outputs_of_a_file_from_one_run_of_its_shuffles(spark, tmp_path, condition):
    df, encoder = create_joined_rows(spark, condition=condition), MeanEncoder(inputCols=["a", "b", "c"])
    df.write.parquet(str(tmp_path / "rows"))
    stored = spark.read.parquet(str(tmp_path / "rows"))
    assert share_input_shuffles(df).shuffled_row_count == pytest.approx(stored.count(), rel=0.01)
    actual, expected = (encoder.fit(each).transform(each) for each in (df, stored))
    assert collect_column(actual, "b_mean") == pytest.approx(collect_column(expected, "b_mean"), rel=1e-12)


@pytest.mark.parametrize(
    "id_expression",
    ["uuid()", "id + unix_micros(current_timestamp())", "row_number() OVER (ORDER BY b)"],
)
def test_input_that_may_differ_between_reads_keeps_its_own_shuffles(spark, id_expression):
    df = create_joined_rows(spark, id_expression)
    assert share_input_shuffles(df).df is df


@pytest.mark.parametrize(
    ("condition", "row_limit", "expected"), [("true", 80, 80), ("true", 101, 100), ("id < 10", 12, 10)]
)
def test_bounded_collection_does_not_depend_on_partition_sizes(spark, condition, row_limit, expected):
    rows = collect_at_most(spark.range(0, 100, numPartitions=10).where(condition), row_limit)
    assert len(set(rows["id"].to_pylist())) == len(rows) == expected
    assert rows.column_names == ["id"]
