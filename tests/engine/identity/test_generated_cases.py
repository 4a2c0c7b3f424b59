"""The guarantees, on the pure decision function: every shape and label, through operations and their pairs."""

import itertools

import numpy as np
import pandas as pd
import pytest

from sparkenc._config.detection import DETECTION
from sparkenc._engine.identity.decision import Finding, Overlap
from tests.engine.identity.generation import LABELS, OPERATIONS, SHAPES, generate_rows
from tests.engine.identity.simulation import SimulatedModel, hash_values

CASES = list(itertools.product(SHAPES, LABELS))
KEYLESS_SHAPES = ["label copy", "few duplicates", "keyless"]
PAIRS = list(itertools.permutations(OPERATIONS, 2))
PAIRS_PER_CASE = 30


def compute_fold_hashes(rows, row_key):
    """Return, for each row, the values that decide its stored fold."""
    keys = pd.Series(hash_values(*(rows[name] for name in row_key.columns), rows["shop"]))
    if not row_key.is_keyless:
        return keys.to_numpy()
    labels = pd.Series(hash_values(rows["label"].astype(np.float32).astype(float)))
    return hash_values(keys, labels.groupby(keys).rank(method="first"))


def is_safe(model, training, rows, finding):
    """Return whether the action for `finding` keeps every training row from its own label."""
    is_old = rows["origin"].to_numpy() >= 0
    old = rows[is_old]
    original_labels = training.drop_duplicates("origin").set_index("origin")["label"][old["origin"]].to_numpy()
    if finding is Finding.NEW:
        return old.empty
    has_null_labels = "label" in rows and old["label"].isna().any()
    if finding is Finding.REKEYED:  # The fold that is subtracted must hold the row's label, and all its copies.
        has_same_labels = np.isclose(old["label"], original_labels).all()
        return has_same_labels and old["origin"].is_unique and training["origin"].is_unique
    if has_null_labels and not model.compare(rows).has_masked_labels():
        return False
    if model.row_key.is_keyless and "label" not in rows:
        return False
    # Rows equal in key, inputs and label are interchangeable, so for keyless data the label stands for the row.
    identity = "label" if model.row_key.is_keyless else "origin"
    stored, actual = (
        hash_values(compute_fold_hashes(frame, model.row_key), frame[identity].astype(np.float32).astype(float))
        for frame in (training, rows)
    )
    return np.isin(actual[is_old], stored).all()


def check_guarantees(model, shape, training, new_rows, names):
    """Return the finding if it breaks a guarantee, else None."""
    rows = training
    for name in names:
        rows = OPERATIONS[name][0](rows, new_rows)
    damage = set().union(*(OPERATIONS[name][1] for name in names))
    is_keyless = shape in KEYLESS_SHAPES or "key" in damage
    finding = model.compare(rows).decide()
    if finding in (Finding.REPEATED, Finding.UNIDENTIFIED):
        return None if is_keyless else finding
    # The documented limits: key and label are both gone, or keyless rows are neither a subset nor a superset.
    is_partial = "superset" in damage and (
        "subset" in damage
        or "bootstrap" in names
        or names.count("rewrite some keys") == len(damage & {"new rows"}) == 1
    )
    if is_keyless and ("label" in damage or is_partial):
        return None
    return None if is_safe(model, training, rows, finding) else finding


@pytest.mark.parametrize(("shape", "label"), CASES)
def test_training_rows_are_out_of_fold_or_refused(shape, label):
    seed = CASES.index((shape, label))
    training = generate_rows(shape, label, seed)
    new_rows = generate_rows(shape, label, seed + 1000, 500, first_id=10**6, is_training=False)
    model = SimulatedModel.fit(training)
    pairs = [PAIRS[index] for index in np.random.default_rng(seed).permutation(len(PAIRS))[:PAIRS_PER_CASE]]
    sequences = [(), *((name,) for name in OPERATIONS), *pairs]
    findings = {names: check_guarantees(model, shape, training, new_rows, names) for names in sequences}
    violations = {names: finding.name for names, finding in findings.items() if finding}
    assert not violations, str(violations)
    assert model.row_key.is_keyless == (shape in KEYLESS_SHAPES)


def test_the_oracle_rejects_unsafe_actions():
    training = generate_rows("integer id", "binary", 0)
    model, renumbered = SimulatedModel.fit(training), OPERATIONS["renumber keys"][0](training, None)
    assert not is_safe(model, training, training, Finding.NEW)
    assert not is_safe(model, training, renumbered, Finding.TRAINING)
    assert not is_safe(model, training, pd.concat([renumbered] * 2), Finding.REKEYED)


def test_at_most_one_held_out_dataframe_in_a_thousand_is_misjudged():
    findings = []
    for seed, (shape, label) in enumerate(CASES):
        level_count = [2, 40, 500, 5000][seed % 4]
        model = SimulatedModel.fit(generate_rows(shape, label, seed, level_count=level_count))
        for row_count, first_id in itertools.product([400, 1000, 2000], [0, 10**6]):
            rows = generate_rows(shape, label, seed + 100 + row_count, row_count, first_id, level_count, False)
            variants = [rows, rows.drop(columns="label"), rows[["shop", "label"]], rows.assign(label=0.0)]
            variants += [pd.concat([rows] * 2), rows.drop_duplicates("shop").drop(columns="label")][
                : level_count // 100
            ]
            findings += [(shape, label, row_count, model.compare(variant).decide()) for variant in variants]
    false_alarms = [finding for finding in findings if finding[-1] is not Finding.NEW]
    assert len(findings) > 1200 and len(false_alarms) <= len(findings) / 1000, false_alarms


def test_held_out_rows_of_frequent_categories_are_new():
    random = np.random.default_rng(0)
    training, held_out = (
        generate_rows("keyless", "binary", seed, 20_000).assign(shop=random.zipf(1.3, 20_000)) for seed in (0, 1)
    )
    frequent = held_out.head(5000).query("shop <= 10")
    assert SimulatedModel.fit(training).compare(frequent).decide() is Finding.NEW


@pytest.mark.parametrize("row_count", [1, 5, 50])
@pytest.mark.parametrize("shape", ["integer id", "keyless"])
def test_a_few_labelled_training_rows_without_a_key_get_new_folds(shape, row_count):
    training = generate_rows(shape, "binary", 0)
    finding = SimulatedModel.fit(training).compare(training[["shop", "label"]].head(row_count)).decide()
    assert finding in (Finding.REKEYED, Finding.UNDECIDED)


@pytest.mark.parametrize("level_count", [5, 500])
def test_consecutive_keyless_batches_get_new_folds(level_count):
    batches = [generate_rows("keyless", "binary", seed, level_count=level_count) for seed in range(4)]
    model = SimulatedModel.fit(batches[0]).update(batches[1]).update(batches[2])
    for start, stop in itertools.combinations(range(4), 2):
        assert model.compare(pd.concat(batches[start:stop])).decide() is Finding.REKEYED
    assert model.compare(batches[3]).decide() is Finding.NEW


@pytest.mark.parametrize("shape", ["integer id", "amount", "few duplicates"])
def test_overlap_tells_a_retry_from_a_correction_and_a_new_batch(shape):
    first, second, third = (generate_rows(shape, "binary", seed, first_id=2000 * seed) for seed in range(3))
    late = second.assign(label=second["label"].mask(second.index > 1500))
    model = SimulatedModel.fit(first).update(late)
    batches = [late, second, pd.concat([late, third]), third]
    expected = [Overlap.SAME_LABELS, Overlap.OTHER_LABELS, Overlap.PARTIAL, Overlap.NONE]
    assert [model.compare(batch).measure_overlap() for batch in batches] == expected


def test_a_nondeterministic_key_is_used_only_if_the_label_is_gone():
    training = generate_rows("integer id", "binary", 0)
    model = SimulatedModel.fit(training, nondeterministic=["id"])
    assert model.compare(training).decide() is Finding.REKEYED
    assert model.compare(training.drop(columns="label")).decide() is Finding.TRAINING


@pytest.mark.parametrize(
    ("shape", "level_count"),
    [("integer id", 250_000), ("keyless", 250_000), ("copies with id", 250_000), ("keyless", 3)],
)
def test_a_million_rows_are_recognised_from_a_sample(shape, level_count):
    row_count = 300_000 if shape == "copies with id" else 1_000_000
    training = generate_rows(shape, "binary", 0, row_count, level_count=level_count)
    new_rows = generate_rows(shape, "binary", 1, 50_000, level_count=level_count, is_training=False)
    model = SimulatedModel.fit(training)
    assert model.pass_count == 1 and model.row_key.has_copies == (shape == "copies with id")
    assert len(model.fingerprint.keys.hashes) < 1.1 * DETECTION.current.signature_row_count
    assert model.compare(training).decide() is Finding.TRAINING
    assert model.compare(new_rows).decide() is Finding.NEW
    if level_count > 3:
        expected = Finding.REPEATED if model.row_key.has_copies else Finding.REKEYED
        assert model.compare(training[["shop", "label"]][::100]).decide() is expected
