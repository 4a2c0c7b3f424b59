import category_encoders
import numpy as np
import pytest
from pytest import approx

from sparkenc import WoeEncoder
from tests import reference
from tests.frames import collect_column, create_frame, generate_rows


def test_woe_and_information_value_equal_category_encoders(spark):
    data = generate_rows()
    reference_encoder = category_encoders.WOEEncoder(cols=["shop"], regularization=1e-12)
    expected = reference_encoder.fit_transform(data[["shop"]], data["label"])["shop"]
    model = WoeEncoder(inputCol="shop", method="plain", smoothing=0).fit(create_frame(spark, data))
    assert collect_column(model.transform(create_frame(spark, data)), "shop_woe") == approx(expected.tolist(), abs=1e-9)
    positives, negatives = (data["label"] == label for label in (1, 0))
    assert model.informationValue() == approx({"shop": expected[positives].mean() - expected[negatives].mean()})


@pytest.mark.parametrize("smoothing", [0, 5])
def test_woe_is_out_of_fold_and_finite(spark, smoothing):
    data, expected = generate_rows(150), []
    for row in data.to_dict("records"):
        visible_rows = reference.select_visible_rows(data, row, "kfold")
        selected = visible_rows[reference.match_category(visible_rows, row, ["city"])]
        counts = [((selected["label"] == y).sum(), (visible_rows["label"] == y).sum()) for y in (1, 0)]
        shares = [((n + smoothing * total / len(visible_rows)) or 0.5) / total for n, total in counts]
        expected.append(np.log(shares[0] / shares[1]) if len(selected) else 0)
    model = WoeEncoder(inputCol="city", foldCol="fold", smoothing=smoothing).fit(create_frame(spark, data))
    assert collect_column(model.transform(create_frame(spark, data)), "city_woe") == approx(expected)
