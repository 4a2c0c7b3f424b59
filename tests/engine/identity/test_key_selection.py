"""Which columns become the row key."""

import numpy as np
import pandas as pd
import pytest

from sparkenc._config.detection import DETECTION
from tests.engine.identity.generation import generate_rows
from tests.engine.identity.simulation import SimulatedModel


def select_key(rows):
    return SimulatedModel.fit(rows).row_key


def test_an_id_is_preferred_to_other_almost_unique_columns():
    row_key = select_key(generate_rows("several ids", "binary", 0))
    assert (row_key.columns, row_key.folds_by_id, row_key.describe()) == (["id"], True, "'id'")


def test_almost_unique_inputs_need_no_column():
    assert select_key(generate_rows("amount", "binary", 0, level_count=10**7)).describe() == "the inputs"


@pytest.mark.parametrize("label", ["binary", "rare"])
@pytest.mark.parametrize("expression", ["label", "label * id", "(1 - label) * id", "label * amount"])
def test_a_column_that_reveals_the_label_never_groups_rows_by_label(expression, label):
    rows = generate_rows("several ids", label, 0)
    row_key = select_key(rows[["origin", "shop", "label"]].assign(outcome_id=rows.eval(expression)))
    assert not row_key.folds_by_id and not row_key.has_copies


def test_a_rounded_source_of_the_label_is_not_taken_for_copies():
    rows = generate_rows("several ids", "binary", 0)
    rows = rows.assign(amount=rows["amount"].round(), label=rows["amount"].round() ** 0.5)
    assert select_key(rows).describe() == "'id'"


def test_rows_that_a_join_repeats_with_other_inputs_share_a_fold():
    rows = generate_rows("integer id", "binary", 0)
    joined = pd.concat([rows.assign(shop=rows["shop"] * 3 + tag) for tag in range(3)])
    row_key = select_key(joined.assign(line_id=np.arange(len(joined))))
    assert (row_key.columns, row_key.folds_by_id, row_key.has_copies) == (["id"], True, True)


def test_many_copies_of_a_few_rows_are_copies():
    rows = generate_rows("integer id", "rare", 0)
    assert select_key(pd.concat([rows, *[rows[rows["label"] > 0].head(8)] * 9])).has_copies


@pytest.mark.parametrize("copied_labels", [[1], [0, 1]])
def test_almost_unique_inputs_identify_copies(copied_labels):
    rows = generate_rows("keyless", "binary", 0, level_count=10**7)
    rows = rows.assign(label=rows["label"].mask(rows.index < 500, 0))
    copies = rows[rows["label"].isin(copied_labels)]
    assert select_key(pd.concat([rows, copies, copies])).describe() == "the inputs (copies share a fold)"


def test_a_label_that_the_category_determines_does_not_make_copies():
    rows = generate_rows("keyless", "binary", 0)
    assert select_key(rows.assign(label=rows["shop"] % 2.0)).is_keyless


def test_customers_whose_labels_merely_correlate_are_not_copies():
    rows = generate_rows("integer id", "binary", 0).assign(customer_id=lambda rows: rows["id"] % 500)
    rows = rows.assign(shop=rows["customer_id"] % 50, label=rows["label"].where(rows["id"] % 3 == 0, rows["id"] % 2))
    assert select_key(rows).describe() == "'id'"


def test_a_key_that_is_unique_in_the_first_rows_only_is_replaced():
    rows = generate_rows("composite key", "binary", 0, 4000, level_count=5).assign(id=np.arange(4000) % 500)
    with DETECTION.override(head_row_count=100):
        model = SimulatedModel.fit(rows)
    assert model.pass_count > 1 and len(model.row_key.columns) > 1
