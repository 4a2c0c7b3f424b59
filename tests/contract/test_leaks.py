"""Each path of training-row detection, on every kind of Spark session."""

import pytest

from sparkenc import MeanEncoder
from sparkenc._config.detection import DETECTION
from sparkenc.exceptions import LeakageError
from tests.frames import collect_in_order, create_frame, generate_noise_rows, measure_leakage


def test_rows_that_keep_key_or_label_are_out_of_fold(spark, override_thresholds):
    override_thresholds(DETECTION, head_row_count=1000, signature_row_count=1000)
    df = create_frame(spark, generate_noise_rows())
    model = MeanEncoder(inputCol="c").fit(df)
    assert measure_leakage(model.transform(df.selectExpr("string(id) AS id", "c", "1 - label AS label"))) < 0.08
    assert measure_leakage(model.transform(df.where("x > 0").drop("id"))) < 0.1
    with pytest.raises(LeakageError, match="repeated training rows"):
        model.transform(df.union(df).drop("id"))


def test_the_query_fails_if_the_object_given_to_fit_has_other_ids(spark):
    df = create_frame(spark, generate_noise_rows())
    model = MeanEncoder(inputCol="c").fit(df)
    model._register_fit_input(renumbered := df.selectExpr("id + 1 AS id", "c", "label"))
    with pytest.raises(Exception, match="this read gives other rows or another row key"):
        collect_in_order(model.transform(renumbered))
