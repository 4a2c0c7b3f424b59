"""The hashing that Spark does, in NumPy, so that the pure functions run on thousands of DataFrames."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from sparkenc._config.detection import DETECTION
from sparkenc._engine.identity import signatures
from sparkenc._engine.identity.decision import Comparison
from sparkenc._engine.identity.key_selection import Candidate, KeySelector, verify_key
from sparkenc._engine.identity.row_key_spec import RowKeySpec
from sparkenc._engine.identity.signatures import Checksum, Fingerprint, Signature, Summary


def hash_values(*columns):
    result = np.uint64(len(columns))
    for values in map(np.asarray, columns):
        numbers = values if values.dtype.kind in "if" else np.array([int(text.strip("r")) for text in values], int)
        result = pd.util.hash_array(pd.util.hash_array(numbers + 12345) ^ result)
    return result.view(np.int64)


def hash_rows(rows, row_key):
    """Return the key hashes and the label hashes, each None if `rows` lacks its columns."""
    inputs, keys, labels = hash_values(rows["shop"]), None, np.zeros(len(rows), np.int64)
    if "label" in rows:
        labels = np.where(rows["label"].isna(), 0, hash_values(rows["label"].astype(np.float32).astype(float)))
    if set(row_key.columns) <= set(rows):
        prefixes = hash_values(*(rows[name] for name in row_key.columns), *([] if row_key.is_id else [inputs]))
        keys = signatures.pack_key_hashes(prefixes, inputs, 0 * inputs, labels)
    return keys, signatures.pack_label_hashes(inputs, labels)[labels != 0] if "label" in rows else None


def compute_fingerprint(rows, row_key):
    threshold = signatures.compute_threshold(len(rows))
    keys, labels = (Signature.from_hashes(hashes, threshold=threshold) for hashes in hash_rows(rows, row_key))
    return Fingerprint(keys, labels, [Checksum.from_signature(labels)])


@dataclass
class SimulatedModel:
    row_key: RowKeySpec
    fingerprint: Fingerprint
    pass_count: int = 1

    @classmethod
    def fit(cls, rows, nondeterministic=()):
        head = rows.head(DETECTION.current.head_row_count)
        candidates = [
            Candidate(
                name, hash_values(values), name.endswith("id"), values.dtype.kind != "f", name in nondeterministic
            )
            for name, values in head.drop(columns=["origin", "shop", "label"]).items()
        ]
        selector = KeySelector(hash_values(head["shop"]), hash_values(head["label"]), len(rows))
        for pass_count, proposal in enumerate(selector.propose_keys(candidates, []), 1):
            fingerprint = compute_fingerprint(rows, proposal)
            if row_key := verify_key(proposal, fingerprint.keys):
                return cls(row_key, fingerprint, pass_count)
        raise AssertionError("The last proposal is keyless, and needs no verification.")

    def update(self, rows):
        return SimulatedModel(self.row_key, self.fingerprint.merge(compute_fingerprint(rows, self.row_key)))

    def compare(self, rows):
        key_hashes, label_hashes = hash_rows(rows, self.row_key)
        keys = labels = checksum = None
        if key_hashes is not None:
            unknown = signatures.UNKNOWN_HASH + (key_hashes & signatures.LABEL_BITS != 0)
            keys = _summarize_hashes(key_hashes, self.fingerprint.keys, signatures.KEY_BITS, unknown)
            keys = keys if self.row_key.is_keyless else keys.sample
        if label_hashes is not None:
            labels = _summarize_hashes(
                label_hashes, self.fingerprint.labels, signatures.ALL_BITS, signatures.UNKNOWN_HASH
            )
            checksum = Checksum.from_signature(labels)
        return Comparison(Summary(keys, labels, checksum), self.fingerprint, self.row_key)


def _summarize_hashes(hashes, training, bits, unknown):
    is_unknown = (hashes <= training.threshold) & ~np.isin(hashes & bits, training.sample.hashes & bits)
    return Signature.from_hashes(np.where(is_unknown, unknown, hashes), threshold=training.threshold)
