"""Upgrades of the manifest from each released format to the next. No other module knows an earlier format."""

import copy
from collections.abc import Callable
from typing import Any

import numpy as np

from sparkenc._engine.identity.signatures import (
    KEY_BITS,
    MAX_HASH,
    Checksum,
    Fingerprint,
    Signature,
    pack_key_hashes,
    pack_label_hashes,
)

SavedModel = dict[str, Any]


def migrate_model(model: SavedModel, version: int) -> SavedModel:
    """Return the manifest's `model` entry, which was saved in format `version`, in the current format."""
    model = copy.deepcopy(model)
    for migrate in _MIGRATIONS[version - 1 :]:
        migrate(model)
    return model


def convert_format_1_sample(training: SavedModel, target: SavedModel, read_dataset: Callable[..., Any]) -> Fingerprint:
    """Return the signatures that a format 1 sample implies.

    A row of it stands for the training rows with equal `mark` and `inputs`. It has their number, their `low` and
    `high` label hash, the sum of their label hashes' top bits, and their lowest fold number or group hash.
    """
    schema = ", ".join(f"{name} long" for name in ("mark", "inputs", "rows", "low", "high", "labels", "given"))
    null_hash = f"xxhash64({', '.join(['xxhash64(NULL)'] * len(target['labels']))})"
    rows = read_dataset("sample", schema, training["format_1_row_count"]).selectExpr("*", null_hash).collect()
    mark, inputs, counts, low, high, sums, groups, null = np.array(rows, np.int64).reshape(-1, 8).T
    high_counts, remainders = np.divmod(sums - counts * (low >> 36), np.maximum((high >> 36) - (low >> 36), 1))
    label_hashes, counts = np.append(low, high), np.append(counts - high_counts, high_counts)
    is_used = counts > 0
    mark, inputs, groups, null = (np.tile(values, 2)[is_used] for values in (mark, inputs, groups, null))
    label_hashes, counts = np.where(label_hashes[is_used] == null, 0, label_hashes[is_used]), counts[is_used]
    groups = groups * bool(target["fold_col"] or target["fold_by"])
    key_hashes = pack_key_hashes(mark, inputs, groups, label_hashes)
    labels, threshold = None, training["threshold"]
    if threshold == MAX_HASH and not remainders.any():  # No entry has a third label, so every row is known.
        is_labelled = label_hashes != 0
        labels = Signature.from_hashes(pack_label_hashes(inputs, label_hashes)[is_labelled], counts[is_labelled])
    checksums = [Checksum(*checksum) for checksum in training["checksums"]]
    return Fingerprint(Signature.from_hashes(key_hashes, counts, threshold), labels, checksums, sums_row_hashes=True)


def _convert_format_1_training(training: SavedModel) -> SavedModel:
    keying = training["keying"]
    return {
        "row_key": {
            "columns": keying["columns"],
            "column_types": {},
            "is_id": keying["is_id"],
            "folds_by_id": keying["unique"],
            "has_copies": False,  # Found in the sample when it is read.
            "is_nondeterministic": False,
            "is_keyless": keying["repeats"],
            "has_skewed_duplicates": keying["crowded"],
            "bucket_input": None,
            "label_type": "double",
            "strata": keying["strata"],
        },
        "checksums": [[batch["rows"], batch["labelled"]] for batch in training["checksums"]],
        # The highest hash up to which every key is sampled whole.
        "threshold": (training["threshold"] + 1 & KEY_BITS) - 1,
        "format_1_row_count": training["sampled"],
    }


def _migrate_1_to_2(model: SavedModel) -> None:
    for part in model["parts"]:
        _migrate_1_to_2(part)
    if mapping := model["params"].get("mapping"):
        by_column = mapping if isinstance(mapping, dict) else {None: mapping}
        model["params"]["mapping"] = [{"col": name, "mapping": pairs} for name, pairs in by_column.items()]
    for state in model["tables"]:
        spec = state["recipe"]
        state |= {"history": None, "batches": []}
        spec |= {
            "text_normalization": [],
            "null_values": [],
            "time_zone": "UTC",
            "time": None,
            "handle_missing": "category",
        }
        columns = list(spec["inputs"])
        if target := spec["supervision"]:
            target["effects"] = None
            columns += [*target["fold_by"], *filter(None, [target["order"]])]
            for label in target["labels"]:
                label["offset"] = 0.0
                columns.append(label["column"])
        for column in columns:
            column |= {"widens_floats": True, "derivation": None}
        state["training"] = state["training"] and _convert_format_1_training(state["training"])
        for encoding in state["encodings"]:
            encoding["fields"]["variant"] = 0
            if encoding["kind"] == "hashing":
                encoding["fields"]["integers_as_long"] = False


_MIGRATIONS: list[Callable[[SavedModel], None]] = [_migrate_1_to_2]
