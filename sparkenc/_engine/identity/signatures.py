"""What a model keeps of its training rows: two multisets of 64-bit hashes.

The key signature hashes row key and inputs, and survives any change of the label. The label signature hashes inputs
and label, and survives any change of the key. Hashes up to a threshold are counted exactly, so every DataFrame samples
the same rows. The others are counted in 64 buckets, which preserves equality and containment.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from sparkenc._config.detection import DETECTION

MIN_HASH, MAX_HASH = -(2**63), 2**63 - 1
BUCKET_COUNT = 64
IN_BUCKET_BITS = 2**64 // BUCKET_COUNT - 1
# Stands for every sampled hash that the model lacks, so that a summary's size does not depend on the DataFrame's.
UNKNOWN_HASH = MIN_HASH

# The fields of a key hash. The key comes first, so that rows are sampled without hashing their inputs.
KEY_BITS = -(2**24)
INPUT_BITS = 2**24 - 2**13
GROUP_BITS = 2**13 - 2**9  # Of `foldBy` or `foldCol`.
LABEL_BITS = 2**9 - 1  # Zero if and only if the row has no label.
ROW_BITS = KEY_BITS | INPUT_BITS
ALL_BITS = -1


@dataclass(frozen=True, eq=False)
class Signature:
    """Distinct `hashes` in ascending order, with their row `counts`. Those above `threshold` are buckets."""

    hashes: np.ndarray
    counts: np.ndarray
    threshold: int = MAX_HASH

    @classmethod
    def from_hashes(cls, hashes: Any, counts: Any = 1, threshold: int = MAX_HASH) -> "Signature":
        """Count `hashes`, which may repeat, and put those above `threshold` in their buckets."""
        hashes = np.asarray(hashes, np.int64)
        distinct, indices = np.unique(
            np.where(hashes > threshold, hashes | IN_BUCKET_BITS, hashes), return_inverse=True
        )
        totals = np.bincount(indices, np.broadcast_to(counts, hashes.shape), len(distinct))
        return cls(distinct, totals.astype(np.int64), threshold)

    @property
    def row_count(self) -> int:
        return int(self.counts.sum())

    @cached_property
    def sample(self) -> "Signature":
        """The entries that are counted exactly."""
        is_sampled = self.hashes <= self.threshold
        return Signature(self.hashes[is_sampled], self.counts[is_sampled])

    def filter(self, is_kept: np.ndarray) -> "Signature":
        return Signature(self.hashes[is_kept], self.counts[is_kept], self.threshold)

    def project(self, bits: int) -> "Signature":
        """Return the signature of only these fields of the hash."""
        return Signature.from_hashes(self.hashes & bits, self.counts, self.threshold)

    def get_counts(self, hashes: np.ndarray) -> np.ndarray:
        """Return the count of each of `hashes`, or 0."""
        indices = np.searchsorted(self.hashes, hashes)
        return np.where(np.append(self.hashes, 0)[indices] == hashes, np.append(self.counts, 0)[indices], 0)

    def merge(self, other: "Signature") -> "Signature":
        """Return the signature of both sets of rows, with a sample of the usual size."""
        hashes, counts = np.append(self.hashes, other.hashes), np.append(self.counts, other.counts)
        threshold = min(self.threshold, other.threshold, compute_threshold(int(counts.sum())))
        return Signature.from_hashes(hashes, counts, threshold)

    def add_buckets(self, bucket_hashes: np.ndarray, counts: np.ndarray, threshold: int) -> "Signature":
        """Return the signature of which this is the sample. `counts` has all rows, each by a hash of its bucket."""
        is_sampled = self.hashes <= threshold
        hashes, sample_counts = self.hashes[is_sampled], self.counts[is_sampled]
        buckets = np.append(bucket_hashes, hashes) | IN_BUCKET_BITS
        others = Signature.from_hashes(buckets, np.append(counts, -sample_counts))
        others = others.filter(others.counts > 0)
        return Signature(np.append(hashes, others.hashes), np.append(sample_counts, others.counts), threshold)

    def count_buckets(self) -> np.ndarray:
        """Return the number of rows in each bucket, the sampled ones included."""
        indices = (self.hashes >> IN_BUCKET_BITS.bit_length()) + BUCKET_COUNT // 2
        return np.bincount(indices, self.counts, BUCKET_COUNT).astype(np.int64)


@dataclass(frozen=True)
class Checksum:
    """An additive digest of the inputs and labels of a set of rows."""

    row_count: int
    value: int

    @classmethod
    def from_signature(cls, signature: Signature) -> "Checksum":
        weights = (pow(7**5, bucket + 2, 2**31 - 1) for bucket in range(BUCKET_COUNT))  # Lehmer's random numbers.
        counts = signature.count_buckets().tolist()
        return cls(signature.row_count, sum(count * weight for count, weight in zip(counts, weights, strict=True)))


@dataclass(frozen=True)
class Summary:
    """The signatures of a DataFrame. Each is None if the DataFrame lacks its columns."""

    keys: Signature | None
    labels: Signature | None
    checksum: Checksum | None


@dataclass(frozen=True)
class Fingerprint:
    """The signatures of the training rows, and a checksum for `fit` and for each `update`.

    A model from format 1 `sums_row_hashes` for its checksums, and has no `labels` unless its sample determined them.
    """

    keys: Signature
    labels: Signature | None
    checksums: list[Checksum]
    sums_row_hashes: bool = False

    def has_batches(self, checksum: Checksum | None) -> bool:
        """Return whether `checksum` is that of one batch or of several consecutive ones."""
        if not checksum or not checksum.row_count:
            return False
        row_count, value, boundaries = 0, 0, {(0, 0)}
        for batch in self.checksums:
            row_count, value = row_count + batch.row_count, value + batch.value
            boundaries.add((row_count, value))
        return any((rows + checksum.row_count, start + checksum.value) in boundaries for rows, start in boundaries)

    def merge(self, batch: "Fingerprint") -> "Fingerprint":
        labels = self.labels and batch.labels and self.labels.merge(batch.labels)
        return Fingerprint(self.keys.merge(batch.keys), labels, self.checksums + batch.checksums, self.sums_row_hashes)


def compute_threshold(row_count: int, sample_size: int | None = None) -> int:
    """Return the hash up to which about `sample_size` of `row_count` rows lie. It never splits a key's rows."""
    sample_size = sample_size or DETECTION.current.signature_row_count
    return min(MAX_HASH, 2**64 * sample_size // max(row_count, 1) + MIN_HASH) | ~KEY_BITS


def pack_key_hashes(keys: np.ndarray, inputs: np.ndarray, groups: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Return key hashes from the hashes of their fields. `labels` is 0 for a row without a label."""
    label_fields = np.where(labels == 0, 0, labels % LABEL_BITS + 1)
    return keys & KEY_BITS | inputs & INPUT_BITS | groups << LABEL_BITS.bit_length() & GROUP_BITS | label_fields


def pack_label_hashes(inputs: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Return label hashes. The shift keeps apart an input and a label that have swapped values."""
    return inputs ^ labels << 1


def select_labelled(keys: Signature, is_labelled: bool = True) -> Signature:
    """Return the sampled key hashes of the rows with a label, or of those without."""
    return keys.sample.filter((keys.sample.hashes & LABEL_BITS != 0) == is_labelled)
