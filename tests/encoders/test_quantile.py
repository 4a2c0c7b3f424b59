import category_encoders
import numpy as np
import pytest
from pytest import approx

from sparkenc import QuantileEncoder
from sparkenc._config.estimation import ESTIMATION
from tests import reference
from tests.frames import collect_column, collect_sorted, create_frame, generate_rows


def test_quantiles_equal_category_encoders(spark):
    data = generate_rows().fillna("none").assign(label=lambda d: d["time"] ** 1.5)
    reference_encoder = category_encoders.QuantileEncoder(cols=["city"], quantile=0.3, m=2.0)
    expected = reference_encoder.fit_transform(data[["city"]], data["label"])["city"]
    df = create_frame(spark, data)
    model = QuantileEncoder(inputCol="city", quantiles=[0.3], smoothing=2, method="plain").fit(df)
    assert collect_column(model.transform(df), "city_q30") == approx(expected.tolist())


@pytest.mark.parametrize(("exact_rows", "error"), [(10**5, 1e-9), (0, 0.0055)])
def test_quantiles_are_out_of_fold_within_documented_error(spark, override_thresholds, exact_rows, error):
    override_thresholds(ESTIMATION, max_exact_quantile_rows=exact_rows)
    data = generate_rows(2000).assign(label=lambda d: np.random.default_rng(0).lognormal(d["shop"], 0.3))
    data["label"] = data["label"].mask(data["id"] % 9 == 0)
    df = create_frame(spark, data)
    encoder = QuantileEncoder(inputCol="shop", quantiles=[0, 0.5, 0.975], smoothing=0, foldCol="fold")
    for row in collect_sorted(encoder.fit(df).transform(df)).head(30).to_dict("records"):
        visible_rows = reference.select_visible_rows(data, row, "kfold")
        expected = visible_rows["label"][visible_rows["shop"] == row["shop"]].quantile([0, 0.5, 0.975]).tolist()
        assert [row["shop_q0"], row["shop_q50"], row["shop_q97_5"]] == approx(expected, rel=error)
