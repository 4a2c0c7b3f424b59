"""Data shapes and operations, on pandas DataFrames. The label is noise, so any link to an output is a leak.

The column `origin` is ground truth that no encoder is given: a training row's number, or -1 for a new row.
"""

import numpy as np
import pandas as pd

LABELS = {
    "binary": lambda random, size: random.integers(0, 2, size).astype(float),
    "rare": lambda random, size: (random.random(size) < 0.04).astype(float),
    "continuous": lambda random, size: random.normal(size=size),
}


def _oversample_rows(rows):
    positives = rows[rows["label"] > 0]
    return pd.concat([rows.assign(copy=0), *(positives.assign(copy=number) for number in range(1, 6))])


def _relabel_one_copy(rows):
    return pd.concat([_oversample_rows(rows), rows[rows["label"] > 0].head(1).assign(label=0.0, copy=0)])


def _add_row_id(rows):
    return rows.assign(row_id=np.arange(len(rows)) + rows["id"].min() * 10)


# The columns besides `shop` and `label`, and what happens to the rows before `fit`.
SHAPES = {
    "integer id": (["id", "kind"], None),
    "text id": (["reference", "kind"], None),
    "several ids": (["id", "customer_id", "amount"], None),
    "amount": (["amount", "kind"], None),
    "composite key": (["day", "slot", "kind"], None),
    "label copy and id": (["id", "outcome"], None),
    "label copy": (["outcome"], None),
    "few duplicates": (["hour"], None),
    "keyless": ([], None),
    "copies with id": (["id", "kind"], _oversample_rows),
    "copies with one relabelled": (["id"], _relabel_one_copy),
    "copies with number": (["id", "copy"], _oversample_rows),
    "copies with amount": (["amount"], _oversample_rows),
    "copies with new row id": (["id", "row_id"], lambda rows: _add_row_id(_oversample_rows(rows))),
    "each row thrice": (["reference"], lambda rows: pd.concat([rows] * 3)),
}
KEY_COLUMNS = ["id", "reference", "amount", "day", "hour", "row_id"]


def generate_rows(shape, label, seed, row_count=2000, first_id=0, level_count=500, is_training=True):
    """Return rows of this shape. Held-out rows are never oversampled."""
    random = np.random.default_rng(seed)
    ids = np.arange(row_count) + first_id
    columns, prepare = SHAPES[shape]
    rows = pd.DataFrame(
        {
            "origin": ids if is_training else -1,
            "shop": random.integers(0, level_count, row_count),
            "label": LABELS[label](random, row_count),
            "id": ids,
            "reference": np.char.add("r", ids.astype(str)) if "reference" in columns else 0,
            "customer_id": random.integers(0, 3 * row_count, row_count),
            "amount": random.integers(0, 50 * row_count, row_count) / 100,
            "kind": random.integers(0, 2, row_count),
            "day": random.integers(0, 90, row_count),
            "slot": random.integers(0, 40, row_count),
            "hour": random.integers(0, 60, row_count),
        }
    )
    rows = rows.assign(outcome=rows["label"].round(1), copy=0, row_id=ids + 10**8)
    rows = prepare(rows) if prepare and is_training else rows
    return rows[["origin", "shop", "label", *columns]].reset_index(drop=True)


def _map_label(function):
    return lambda rows, _: rows.assign(label=function(rows["label"])) if "label" in rows else rows


def _map_keys(function):
    return lambda rows, _: rows.assign(**{name: function(rows[name]) for name in KEY_COLUMNS if name in rows})


def _renumber_values(values):
    return (np.arange(len(values))[::-1] + 7).astype(values.dtype if values.dtype.kind in "if" else str)


def _rewrite_tenth(values):
    return values.where(np.arange(len(values)) % 10 > 0, _renumber_values(values))


def _append_rows(rows, new_rows):
    return pd.concat([rows, new_rows[list(rows)]], ignore_index=True)


def _is_every(step, values):
    return np.arange(len(values)) % step == 0


# Each takes the rows and some held-out rows. The set names what it damages: the key, the label or the row counts.
OPERATIONS = {
    "reorder": (lambda rows, _: rows[::-1], set()),
    "filter half": (lambda rows, _: rows.sample(frac=0.5, random_state=1), {"subset"}),
    "filter fifth": (lambda rows, _: rows.sample(frac=0.2, random_state=2), {"subset"}),
    "filter categories": (lambda rows, _: rows[rows["shop"] % 2 == 0], {"subset"}),
    "repeat": (lambda rows, _: pd.concat([rows] * 3), {"superset"}),
    "bootstrap": (lambda rows, _: rows.sample(frac=1, replace=True, random_state=3), {"superset"}),
    "append new rows": (_append_rows, {"superset", "new rows"}),
    "drop keys": (lambda rows, _: rows.drop(columns=KEY_COLUMNS, errors="ignore"), {"key"}),
    "renumber keys": (_map_keys(_renumber_values), {"key"}),
    "rewrite some keys": (_map_keys(_rewrite_tenth), {"key"}),
    "drop others": (lambda rows, _: rows.drop(columns=["customer_id", "outcome", "copy"], errors="ignore"), set()),
    "drop label": (lambda rows, _: rows.drop(columns="label", errors="ignore"), {"label"}),
    "flip label": (_map_label(lambda label: 1 - label), {"label"}),
    "correct some labels": (_map_label(lambda label: label.mask(_is_every(50, label), 1 - label)), {"label"}),
    "mask some labels": (_map_label(lambda label: label.mask(_is_every(3, label))), {"label"}),
    "cast label": (_map_label(lambda label: label.astype(np.float32).astype(float)), set()),
}
