"""The daily loop: any split into fit and updates gives the values of one fit."""

import logging

import numpy as np
import pandas as pd
import pytest

import sparkenc
from sparkenc import CategoricalEncoder, FrequencyEncoder
from sparkenc._config.history import HISTORY
from sparkenc.exceptions import InvalidDataError
from tests.engine.history.test_point_in_time import HELD_OUT, TRAIN, assert_equals_reference, create_encoder
from tests.frames import collect_sorted, create_frame

EARLIER, TODAY = TRAIN[TRAIN["time"] < 70], TRAIN[TRAIN["time"] >= 70]


def encode_rows(spark, model, rows):
    return collect_sorted(model.transform(create_frame(spark, rows)))


@pytest.mark.parametrize("seed", range(3))
def test_random_split_into_fit_and_updates_equals_reference(spark, seed):
    random = np.random.default_rng(seed)
    period, half_life, gap = [None, 5, 4][seed], [9, None, 20][seed], int(random.integers(0, 6))
    # Some batches follow each other in time, and others share periods or fill in earlier ones.
    batch_indices = np.where(random.random(len(TRAIN)) < 0.7, TRAIN["time"] // 27, random.integers(0, 3, len(TRAIN)))
    first, *others = (create_frame(spark, TRAIN[batch_indices == index]) for index in random.permutation(3))
    windows = [2 * period] if period else None
    model = create_encoder(period=period, halfLife=half_life, gap=gap, windows=windows).fit(first)
    for batch in others:
        model = model.update(batch)
    rows = pd.concat([TRAIN, HELD_OUT]).sample(90, random_state=seed)
    actual = encode_rows(spark, model, rows)
    assert_equals_reference(actual, TRAIN, rows, gap=gap, period=period, half_life=half_life)
    for window in windows or []:
        assert_equals_reference(actual, TRAIN, rows, f"_{window}", gap=gap, period=period, window=window)


@pytest.mark.parametrize("max_distinct_times", [400, 3])
def test_updated_model_encodes_its_batch_with_all_history(spark, override_thresholds, max_distinct_times):
    override_thresholds(HISTORY, max_distinct_times=max_distinct_times)
    model = create_encoder().fit(create_frame(spark, EARLIER)).update(create_frame(spark, TODAY))
    assert_equals_reference(encode_rows(spark, model, TODAY), TRAIN, TODAY)


def test_rows_that_model_holds_are_not_counted_again(spark, caplog, tmp_path):
    earlier = create_frame(spark, EARLIER)
    models = [create_encoder().fit(earlier), FrequencyEncoder(inputCol="city", orderCol="time").fit(earlier)]
    sparkenc.combine(models).update(create_frame(spark, TRAIN[TRAIN["time"] >= 60])).save(tmp_path)
    with caplog.at_level(logging.INFO, "sparkenc"):
        model = sparkenc.load(tmp_path).update(create_frame(spark, TODAY))
    assert caplog.text.count("already holds this batch") == 2
    assert_equals_reference(encode_rows(spark, model, HELD_OUT), TRAIN, HELD_OUT, stats=["count", "freq"])


def test_late_labels_need_replace_and_then_equal_fresh_fit(spark):
    unlabelled = TRAIN.assign(label=TRAIN["label"].mask(TRAIN["time"] >= 70))
    model = create_encoder(windows=[10]).fit(create_frame(spark, unlabelled))
    for rows in (TODAY, TODAY.iloc[::2]):
        with pytest.raises(InvalidDataError, match="replace=True"):
            model.update(create_frame(spark, rows))
    corrected = TODAY.iloc[3:]
    actual = encode_rows(spark, model.update(create_frame(spark, corrected), replace=True), HELD_OUT)
    assert_equals_reference(actual, pd.concat([EARLIER, corrected]), HELD_OUT, "_10", period=10, window=10)


def test_replace_refuses_part_of_a_range(spark, override_thresholds):
    override_thresholds(HISTORY, max_distinct_times=3)
    model = create_encoder().fit(create_frame(spark, TRAIN))
    with pytest.raises(InvalidDataError, match="a part of a range of 'time'"):
        model.update(create_frame(spark, TODAY), replace=True)


def test_retention_bounds_history_and_keeps_recent_values(spark):
    encoder = create_encoder(windows=[5, 10], halfLife=15, retention=20)
    model = encoder.fit(create_frame(spark, EARLIER)).update(create_frame(spark, TODAY))
    history, rows = model._statistics.history, HELD_OUT[HELD_OUT["time"] >= 70]
    assert len(history.timeline.periods) == 5 and len(history.cells) <= 5 * TRAIN["city"].nunique(dropna=False)
    actual = encode_rows(spark, model, rows)
    assert_equals_reference(actual, TRAIN, rows, period=5, half_life=15)
    assert_equals_reference(actual, TRAIN, rows, "_10", period=5, window=10)
    with pytest.raises(InvalidDataError, match="older than retention"):
        model.update(create_frame(spark, EARLIER), replace=True)


def test_selected_encodings_and_codes_stay_when_periods_are_replaced(spark):
    kinds = {"city": ["mean", "label", "frequency"], "shop": "onehot"}
    encoder = CategoricalEncoder(encodings=kinds, orderCol="time", prior=0.5, smoothing=2)
    model = encoder.fit(create_frame(spark, TRAIN.assign(city=TRAIN["city"].mask(TRAIN["time"] >= 70, "a"))))
    replacement = TODAY.assign(shop=9)
    updated = model.update(create_frame(spark, replacement), replace=True)
    rows = HELD_OUT[HELD_OUT["city"].isin(EARLIER["city"])]
    before, after = (encode_rows(spark, each, rows) for each in (model, updated))
    coded_names = [name for name in model.getOutputCols() if name not in ("city_mean", "city_freq")]
    assert updated.getOutputCols() == model.getOutputCols() and before[coded_names].equals(after[coded_names])
    assert_equals_reference(after, TRAIN, rows, stats=["mean", "freq"])
