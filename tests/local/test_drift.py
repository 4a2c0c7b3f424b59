"""The drift table of local models. `tests/export/test_parity.py` compares it with Spark's."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from sparkenc.exceptions import InvalidDataError
from sparkenc.local.datasets import COUNTS_SCHEMA, EncoderData
from sparkenc.local.description import EncoderDescription, InputColumn
from sparkenc.local.drift import measure_drift
from sparkenc.local.frames import Frame
from tests.html_pages import ParsedPage


def measure_column(training_values, values, report=None):
    """Return the drift row of `values` for a model that has counted `training_values`."""
    counts = pd.Series(training_values).value_counts(dropna=False)
    categories = [[None if pd.isna(value) else str(value)] for value in counts.index]
    table = pa.table([[0] * len(counts), categories, counts.to_numpy(float)], schema=COUNTS_SCHEMA)
    description = EncoderDescription("Model", (InputColumn("c", "string"),), (), (), {}, {"c": (0, 0)}, {})
    frame = Frame(pd.DataFrame({"c": [None if value is None else str(value) for value in values]}))
    return measure_drift([EncoderData(description, None, table)], frame, report).iloc[0]


def draw_values(seed, level_count, exponent, row_count=20_000):
    weights = np.arange(1.0, level_count + 1) ** -exponent
    return np.random.default_rng(seed).choice(level_count, row_count, p=weights / weights.sum())


@pytest.mark.parametrize(("level_count", "exponent"), [(5, 1), (50, 0), (4000, 0), (200_000, 1), (200_000, 0)])
def test_psi_is_near_zero_on_held_out_rows_and_large_after_a_shift(level_count, exponent):
    training_values, values = draw_values(0, level_count, exponent), draw_values(1, level_count, exponent, 5000)
    assert measure_column(training_values, values).psi < 0.02
    assert measure_column(training_values, values + level_count).psi > 0.25
    assert measure_column(training_values, [training_values[0]] * 5000).psi > 0.25


def test_psi_of_frequent_categories_is_the_usual_one():
    actual = measure_column(["a"] * 8000 + ["b"] * 2000, ["a"] * 5000 + ["b"] * 5000)
    assert actual.psi == pytest.approx(-0.3 * np.log(0.5 / 0.8) + 0.3 * np.log(0.5 / 0.2), rel=1e-3)


def test_a_column_that_turns_null_is_reported():
    actual = measure_column(["a"] * 90 + [None] * 10, [None] * 100)
    assert (actual.null_share, actual.training_null_share, actual.unseen_share) == (1, 0.1, 0) and actual.psi > 5


def test_the_most_frequent_unseen_values_are_listed():
    actual = measure_column(["a", "a"], [*"azzzyyxwvu"])
    assert (actual.unseen_share, actual.top_unseen) == (0.9, [*"zyuvw"])


def test_an_input_of_a_cross_is_reported_and_a_hashed_one_has_only_its_null_share(load_fixture):
    rows = pd.DataFrame({"city": ["city1", None], "shop": [1, 2], "fold": [0, 7]})
    assert load_fixture("onehot").drift(rows).set_index("column")["top_unseen"]["fold"] == ["7"]
    hashed = load_fixture("hashing").drift(rows).iloc[0]
    assert hashed.null_share == 0.5 and np.isnan([hashed.psi, hashed.unseen_share]).all()


def test_empty_data_raises():
    with pytest.raises(InvalidDataError, match="at least one row"):
        measure_column(["a"], [])


def test_the_report_plots_the_shares_and_keeps_values_as_text(tmp_path):
    pytest.importorskip("matplotlib")
    measure_column(["<b>$x$"] * 9 + [None], ["<b>$x$", "<script>"], tmp_path / "drift.html")
    page = ParsedPage((tmp_path / "drift.html").read_text("utf-8"))
    page.assert_self_contained()
    assert page.tags.count("svg") == 1 and {"<b>$x$", "'<script>'", "(null)", "(unseen)"} <= set(page.texts)
