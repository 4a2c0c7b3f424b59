"""With orderCol, no row sees its future, in whichever DataFrame it arrives."""

import numpy as np
import pandas as pd
import pytest
from pyspark.sql import DataFrame
from pyspark.sql import functions as F
from pytest import approx

import sparkenc
from sparkenc import CategoricalEncoder, FrequencyEncoder, MeanEncoder, WoeEncoder
from sparkenc._config.history import HISTORY
from sparkenc._config.performance import PERFORMANCE
from sparkenc.exceptions import InvalidParameterError, LeakageError
from tests.engine.history.point_in_time_reference import compute_statistics
from tests.frames import collect_column, collect_sorted, count_jobs, create_frame, generate_rows

STATS = ["mean", "count", "sum", "recency"]
TRAIN = generate_rows(160, 12).assign(label=lambda rows: rows["label"].mask(rows["id"] % 9 == 0))
HELD_OUT = generate_rows(60, 16, seed=1, first_id=1000).assign(time=lambda rows: rows["id"] % 60 * 2 - 5)


def create_encoder(**params):
    return MeanEncoder(
        **{"inputCol": "city", "orderCol": "time", "smoothing": 2, "prior": 0.5, "stats": STATS} | params
    )


def assert_equals_reference(actual, train, rows, suffix="", stats=STATS, columns=("city",), **settings):
    expected = compute_statistics(train, rows.sort_values("id"), columns, **settings)
    for stat in stats:
        name = "_".join([*columns, stat]) + ("" if stat == "recency" else suffix)
        assert actual[name].tolist() == approx(expected[stat].tolist(), abs=1e-9), name


@pytest.mark.parametrize(("gap", "period", "half_life"), [(0, None, None), (4, None, 10), (0, 7, 10), (9, 7, None)])
def test_training_and_held_out_rows_equal_reference(spark, gap, period, half_life):
    encoder = create_encoder(gap=gap, period=period, halfLife=half_life, weightCol="weight", crosses=[["city", "shop"]])
    rows = pd.concat([TRAIN, HELD_OUT])
    actual = collect_sorted(encoder.fit(create_frame(spark, TRAIN)).transform(create_frame(spark, rows)))
    for columns in (["city"], ["city", "shop"]):
        settings = {"gap": gap, "period": period, "half_life": half_life, "weighted": True}
        assert_equals_reference(actual, TRAIN, rows, columns=columns, **settings)


@pytest.mark.parametrize("first_time", [-10, 40])
def test_windows_and_several_half_lives_equal_reference(spark, first_time):
    params = {"gap": 3, "windows": [5, 20], "halfLife": [4, 30], "orderCol": "time", "inputCol": "city"}
    train, rows = create_frame(spark, TRAIN), HELD_OUT[HELD_OUT["time"] >= first_time]
    model = sparkenc.combine([create_encoder(**params).fit(train), FrequencyEncoder(**params).fit(train)])
    actual = collect_sorted(model.transform(create_frame(spark, rows)))
    variants = {"_hl4": {"half_life": 4}, "_hl30": {"half_life": 30}, "_5": {"window": 5}, "_20": {"window": 20}}
    assert len(model.getOutputCols()) == 4 * len(variants) + 1
    for suffix, settings in variants.items():
        assert_equals_reference(actual, TRAIN, rows, suffix, [*STATS, "freq"], gap=3, period=5, **settings)


@pytest.mark.parametrize(("gap", "half_life", "min_rows"), [(0, None, 0), (6, 10, 0), (0, 10, 1000)])
def test_ranges_give_exact_values_where_their_rows_are_complete(spark, override_thresholds, gap, half_life, min_rows):
    override_thresholds(HISTORY, max_distinct_times=5)
    override_thresholds(PERFORMANCE, min_range_partitioned_rows=min_rows)
    params, settings = {"gap": gap, "halfLife": half_life}, {"gap": gap, "half_life": half_life}
    train = create_frame(spark, TRAIN)
    frequency = FrequencyEncoder(inputCol="city", orderCol="time", **params)
    model = sparkenc.combine([create_encoder(**params).fit(train), frequency.fit(train)])
    periods = model.models[0]._statistics.history.timeline.periods
    assert len(periods) == 5
    assert_equals_reference(collect_sorted(model.transform(train)), TRAIN, TRAIN, stats=[*STATS, "freq"], **settings)
    # Without the first row of the fourth range, its rows see the three ranges before it. Later ones lose nothing.
    rows = TRAIN[TRAIN["time"] > periods[3].start]
    actual = collect_sorted(model.transform(create_frame(spark, rows)))
    is_late = (rows["time"] - gap > periods[3].end).to_numpy()
    assert_equals_reference(actual[is_late], TRAIN, rows[is_late], **settings)
    is_early = (rows["time"] <= periods[3].end).to_numpy() & (rows["time"] - gap >= periods[3].start).to_numpy()
    if not half_life:
        assert_equals_reference(
            actual[is_early], TRAIN[TRAIN["time"] <= periods[2].end], rows[is_early], stats=["count"]
        )


@pytest.mark.parametrize(("gap", "min_rows"), [(0, 1000), (6, 0)])
def test_whole_training_data_in_ranges_equals_reference(spark, override_thresholds, gap, min_rows):
    override_thresholds(HISTORY, max_distinct_times=5)
    override_thresholds(PERFORMANCE, min_range_partitioned_rows=min_rows)
    train, stats = create_frame(spark, TRAIN), ["mean", "count", "sum"]
    model = create_encoder(gap=gap, stats=stats, weightCol="weight").fit(train)
    # A further row after the span adds nothing to the sums of another one.
    extended = pd.concat([TRAIN, HELD_OUT.assign(time=HELD_OUT["id"])])
    for df, rows in [(train, TRAIN), (train.select("*"), TRAIN), (create_frame(spark, extended), extended)]:
        assert_equals_reference(collect_sorted(model.transform(df)), TRAIN, rows, stats=stats, gap=gap, weighted=True)


@pytest.mark.parametrize("params", [{}, {"minCount": 12}], ids=str)
def test_distributed_history_gives_same_values(spark, override_thresholds, tmp_path, params):
    train, encoder = create_frame(spark, TRAIN), create_encoder(windows=[10], stats=["mean", "std"], **params)
    expected = collect_sorted(encoder.fit(train).transform(train))
    override_thresholds(PERFORMANCE, max_driver_bytes=800, min_broadcast_row_share=0.2)
    encoder.fit(train).save(tmp_path)
    model = sparkenc.load(tmp_path)
    assert isinstance(model._statistics.history.cells, DataFrame)
    pd.testing.assert_frame_equal(collect_sorted(model.transform(train)), expected)


def test_changing_later_rows_changes_no_earlier_output(spark):
    changed = TRAIN.copy()
    changed.loc[TRAIN["time"] >= 40, ["label", "city"]] = [1e6, "city0"]
    encoder = CategoricalEncoder(encodings={"city": ["mean", "frequency"]}, orderCol="time", prior=0.5, windows=[4])
    before, after = (
        collect_sorted(encoder.fit(df).transform(df)) for df in (create_frame(spark, rows) for rows in (TRAIN, changed))
    )
    is_earlier = TRAIN["time"] < 40
    assert list(before)[-4:] == ["city_mean", "city_mean_4", "city_freq", "city_freq_4"]
    assert before[is_earlier].equals(after[is_earlier]) and not before["city_mean"].equals(after["city_mean"])


def test_first_use_of_a_card_does_not_count_its_later_uses(spark):
    first_uses = pd.DataFrame({"card": np.arange(600).astype(str), "day": 0, "label": np.arange(600) % 2})
    later_uses = [first_uses[first_uses["label"] == 1].assign(day=day, label=0) for day in range(1, 6)]
    df = create_frame(spark, pd.concat([first_uses, *later_uses]))
    encoded = CategoricalEncoder(orderCol="day").fit(df).transform(df)
    assert set(collect_column(encoded.where("day = 0"), "card_freq", sort_by=None)) == {0}


def test_loaded_model_hides_future_from_unlabelled_rows_and_refuses_them_without_time(spark, tmp_path):
    create_encoder().fit(create_frame(spark, TRAIN)).save(tmp_path)
    model, df = sparkenc.load(tmp_path), create_frame(spark, TRAIN)
    assert_equals_reference(collect_sorted(model.transform(df.drop("label"))), TRAIN, TRAIN)
    with pytest.raises(LeakageError, match="'time'"):
        model.transform(df.drop("time"))
    with count_jobs(spark) as get_job_count:
        encoded = model.copy({model.applyAs: "new"}).transform(df)
        assert get_job_count() == 0
    assert_equals_reference(collect_sorted(encoded), TRAIN, TRAIN)


def test_rows_past_span_get_same_values_on_spark_in_stream_and_locally(spark, tmp_path):
    model = create_encoder(windows=[5, 20], halfLife=[4, 30], gap=2).fit(create_frame(spark, TRAIN))
    rows, names = HELD_OUT.assign(time=HELD_OUT["time"] + 100), model.getOutputCols()
    df = create_frame(spark, rows)
    expected = collect_sorted(model.transform(df))[names]
    assert_equals_reference(expected, TRAIN, rows, "_20", gap=2, period=5, window=20)
    model.save(tmp_path / "model")
    for file in (tmp_path / "model").glob("a/0/history/*"):
        file.unlink()
    df.write.parquet(str(tmp_path / "in"))
    stream = model.transform(spark.readStream.schema(df.schema).parquet(str(tmp_path / "in"))).writeStream
    stream.trigger(availableNow=True).start(
        str(tmp_path / "out"), checkpointLocation=str(tmp_path / "state")
    ).awaitTermination()
    results = [
        collect_sorted(spark.read.parquet(str(tmp_path / "out"))),
        collect_sorted(model.transform(df.drop("time"))),
        collect_sorted(model.transform(df.union(create_frame(spark, TRAIN)))).tail(len(rows)),
        sparkenc.local.load(tmp_path / "model").transform(rows),
    ]
    for actual in results:
        assert actual[names].to_numpy() == approx(expected.to_numpy(), abs=1e-9)


@pytest.mark.parametrize("max_distinct_times", [400, 2])
def test_half_life_has_no_limit_on_span(spark, override_thresholds, max_distinct_times):
    override_thresholds(HISTORY, max_distinct_times=max_distinct_times)
    train = TRAIN.assign(time=TRAIN["time"] // 8 * 1535 + TRAIN["time"] % 8)
    df = create_frame(spark, train).withColumn("time", F.expr("timestamp_seconds(time * 3600)"))
    model = create_encoder(halfLife="6 hours").fit(df)
    assert_equals_reference(collect_sorted(model.transform(df)), train, train, stats=["mean", "count"], half_life=6)


@pytest.mark.parametrize(
    "time", ["date_add(DATE'1969-12-01', int(time))", "timestamp_seconds((time - 31) * 86400 + id)"]
)
def test_durations_are_aligned_to_epoch_and_name_outputs(spark, time):
    df = create_frame(spark, TRAIN).withColumn("time", F.expr(time))
    actual = collect_sorted(create_encoder(windows=["2 days", "14 days"]).fit(df).transform(df))
    train = TRAIN.assign(time=TRAIN["time"] - 31)
    assert_equals_reference(actual, train, train, "_14d", period=2, window=14)


def test_classes_and_weight_of_evidence_get_windows(spark):
    df = create_frame(spark, TRAIN)
    params = {"inputCol": "shop", "orderCol": "time", "windows": [1000], "period": 1}
    classes = MeanEncoder(labelCol="fold", targetType="multiclass", **params)
    actual = collect_sorted(sparkenc.combine([classes.fit(df), WoeEncoder(**params).fit(df)]).transform(df))
    for name in ("shop_mean_0", "shop_mean_2", "shop_woe"):
        assert actual[f"{name}_1000"].tolist() == approx(actual[name].tolist()) and actual[name].nunique() > 20


def test_source_that_gains_earlier_rows_after_transform_raises(spark, tmp_path):
    model = create_encoder().fit(create_frame(spark, TRAIN))
    create_frame(spark, HELD_OUT.assign(time=500)).write.saveAsTable("changing_source")
    try:
        encoded = model.transform(spark.table("changing_source"))
        create_frame(spark, TRAIN).write.insertInto("changing_source")
        with pytest.raises(Exception, match="earlier values in 'time'"):
            encoded.collect()
    finally:
        spark.sql("DROP TABLE changing_source")


@pytest.mark.parametrize(
    ("params", "message"),
    [
        ({"windows": [4, 6]}, "windows has 6.0, which is not a multiple of the period, 4.0"),
        ({"period": 0.5}, "not a multiple of the resolution of 'time'"),
        ({"period": "1 day"}, "Give a number"),
        ({"windows": [10], "retention": 5}, "shorter than the window 10"),
        ({"orderCol": None, "stats": ["mean"], "windows": [1]}, "needs an orderCol"),
        ({"orderCol": None}, "'recency'.* needs an orderCol"),
        ({"minCount": 2}, "cannot go with minCount"),
    ],
)
def test_invalid_time_parameters_raise(spark, params, message):
    with pytest.raises(InvalidParameterError, match=message):
        create_encoder(**params).fit(create_frame(spark, TRAIN))


def test_frequency_encoder_refuses_null_times(spark):
    with pytest.raises(ValueError, match="'time' is null in 1 rows"):
        FrequencyEncoder(inputCol="c", orderCol="time").fit(create_frame(spark, c=["a", "b"], time=[1, None]))
