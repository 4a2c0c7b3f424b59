"""Whether a DataFrame holds training rows: pure functions of its signatures and the model's."""

import enum
from collections.abc import Callable
from dataclasses import dataclass

from sparkenc._config.detection import DETECTION
from sparkenc._engine.identity import evidence
from sparkenc._engine.identity.row_key_spec import RowKeySpec
from sparkenc._engine.identity.signatures import (
    GROUP_BITS,
    LABEL_BITS,
    ROW_BITS,
    Fingerprint,
    Signature,
    Summary,
    select_labelled,
)


class Finding(enum.Enum):
    """What a DataFrame holds. The values are phrases for logs and errors."""

    NEW = "new rows"
    # The stored folds hold.
    TRAINING = "the training rows"
    MIXED = "training rows mixed with new rows"
    # The rows need new folds.
    REKEYED = "training rows whose stored folds no longer hold"
    # Treated as training rows where that is possible, since that is safe.
    UNDECIDED = "too few rows to tell whether they are training rows"
    # No folds are safe.
    REPEATED = "repeated training rows without a row key"
    UNIDENTIFIED = "training rows with neither their folds nor their labels"


class Overlap(enum.Enum):
    """How much of a batch the model already holds."""

    NONE = "none of the rows"
    PARTIAL = "some of the rows"
    SAME_LABELS = "all of the rows, with the same labels"
    OTHER_LABELS = "all of the rows, with other labels"


@dataclass(frozen=True)
class Comparison:
    """A DataFrame's `summary` beside the model's `fingerprint`.

    `has_given_folds` is set for `foldBy`, `foldCol` and `orderCol`, which need no numbering of duplicates.
    """

    summary: Summary
    fingerprint: Fingerprint
    row_key: RowKeySpec
    has_given_folds: bool = False
    has_several_inputs: bool = False

    def decide(self) -> Finding:
        """Return what the DataFrame holds."""
        finding, keys = self._compute_finding(), self.summary.keys
        if not (keys and self.row_key.is_keyless and self.has_given_folds):
            return finding
        # Given folds hold for any selection of training rows, as long as each row has the fold that it had.
        if finding is Finding.REKEYED and evidence.is_subset(keys, self.fingerprint.keys):
            return Finding.TRAINING
        is_refused = finding in (Finding.REPEATED, Finding.UNIDENTIFIED)
        observed, training, bits = keys.sample, self.fingerprint.keys.sample, ROW_BITS | GROUP_BITS
        if is_refused and _are_all_known(observed, training, bits):
            return Finding.TRAINING
        if is_refused and _are_all_known(training, observed, bits):
            return Finding.MIXED
        return finding

    def _compute_finding(self) -> Finding:
        """Return the first finding that applies."""
        if self._has_stored_folds():
            # The next read may give other keys, while new folds depend on inputs and labels alone.
            is_unreliable = self.row_key.is_nondeterministic and not self.row_key.has_copies
            return Finding.REKEYED if is_unreliable and self._has_training_labels() else Finding.TRAINING
        if self._has_training_labels():
            return Finding.REPEATED if self.row_key.has_copies else Finding.REKEYED
        if self.row_key.is_keyless:
            if self._has_repeated_labels():
                return Finding.REPEATED
            if self._has_training_inputs():
                return Finding.UNIDENTIFIED
        if self._has_training_keys():
            if not self._agrees_on(GROUP_BITS):
                return Finding.REKEYED if self.is_label_subset() else Finding.UNIDENTIFIED
            return Finding.REPEATED if self._test_labels(evidence.is_significant_multiple) else Finding.MIXED
        if self._has_training_ids():
            return Finding.TRAINING
        if self._has_repeated_labels():
            return Finding.REPEATED
        return self._decide_without_evidence()

    def measure_overlap(self) -> Overlap:
        """Return how much of a labelled batch the model holds, counting rows that it holds without a label."""
        assert self.summary.keys
        observed, training = self.summary.keys.sample, self.fingerprint.keys.sample
        has_overlap = evidence.is_significant_overlap(observed, training, self.row_key)
        if self.row_key.is_keyless:
            rows, training_rows = observed.project(ROW_BITS), training.project(ROW_BITS)
            # Equal counts of the inputs alone are also what the next batch of a balanced panel has.
            is_equal = bool(self.row_key.columns) and evidence.is_significant_equality(rows, training_rows)
            is_held = is_equal or (has_overlap and evidence.is_subset(rows, training_rows))
        else:
            is_held = self.has_all_keys_known() and (has_overlap or self.row_key.is_id)
        if is_held:
            return Overlap.SAME_LABELS if evidence.is_subset(observed, training) else Overlap.OTHER_LABELS
        if has_overlap:
            return Overlap.PARTIAL
        # Other keys make other rows, unless the keys are arbitrary.
        if not self.row_key.is_nondeterministic and not evidence.is_subset(observed, training):
            return Overlap.NONE
        return Overlap.SAME_LABELS if self._has_training_labels() else Overlap.NONE

    def has_same_labels(self) -> bool:
        """Return whether the sampled training rows have the labels that they had in training."""
        return self._agrees_on(LABEL_BITS)

    def has_masked_labels(self) -> bool:
        """Return whether rows that had a label in training have a null label now."""
        if not self.summary.keys or self.row_key.is_keyless:
            return False
        observed, training = select_labelled(self.summary.keys, False), select_labelled(self.fingerprint.keys)
        # An id that restarts, or a key that is not an id, can match a few rows by chance.
        return evidence.is_significant_overlap(observed, training, self.row_key) or (
            self.row_key.is_id and _are_all_known(observed, training, ROW_BITS)
        )

    def is_label_subset(self) -> bool:
        """Return whether inputs and labels could be those of training rows, by chance or not."""
        return self._test_labels(evidence.is_subset) or self.fingerprint.has_batches(self.summary.checksum)

    def has_all_keys_known(self) -> bool:
        """Return whether every sampled row, with a label or not, has the key and inputs of a training row."""
        keys = self.summary.keys
        return keys is not None and _are_all_known(keys.sample, self.fingerprint.keys.sample, ROW_BITS)

    def has_no_key_known(self) -> bool:
        """Return whether the DataFrame has the row key, and no more training rows by it than chance explains."""
        return self.summary.keys is not None and not self.has_all_keys_known() and not self._has_training_keys()

    def has_all_training_rows(self) -> bool:
        """Return whether these training rows are as many as all of them. That holds for no repeated subset."""
        keys, checksum, training = self.summary.keys, self.summary.checksum, self.fingerprint
        if not checksum or checksum.row_count != sum(batch.row_count for batch in training.checksums):
            return False
        rows, training_rows = keys and keys.sample.project(ROW_BITS), training.keys.sample.project(ROW_BITS)
        return training.has_batches(checksum) or bool(rows and evidence.is_subset(training_rows, rows))

    def _has_stored_folds(self) -> bool:
        keys, training = self.summary.keys, self.fingerprint.keys
        if not keys:
            return False
        if not self.row_key.is_keyless:
            # Rows without a label beside labelled ones are new rows, unless `has_masked_labels` says otherwise.
            observed = select_labelled(keys) if self._is_labelled() else keys.sample
            return _are_all_known(observed, training.sample, ROW_BITS | GROUP_BITS)
        # Duplicates are numbered within their batch in the order of their labels, so all of them must be there.
        if not self._is_labelled() or (len(self.fingerprint.checksums) > 1 and not self.has_given_folds):
            return False
        if self.fingerprint.labels is None:  # The key signature then lacks its buckets and some labels.
            rows, training_rows = keys.sample.project(ROW_BITS), training.project(ROW_BITS)
            is_equal = evidence.is_significant_equality(rows, training_rows)
            return is_equal or (evidence.has_equal_counts(rows, training_rows) and self._has_training_labels())
        has_all_duplicates = evidence.has_equal_counts(keys.project(ROW_BITS), training.project(ROW_BITS))
        return has_all_duplicates and evidence.is_subset(keys, training) and self._has_training_labels()

    def _has_training_labels(self) -> bool:
        if self.fingerprint.has_batches(self.summary.checksum):
            return True
        tests = evidence.is_significant_subset, evidence.is_significant_coverage
        return self.is_label_subset() and self._test_labels(*tests)

    def _has_repeated_labels(self) -> bool:
        tests = evidence.is_significant_superset, evidence.is_significant_multiple, evidence.is_significant_coverage
        return self._test_labels(*tests)

    def _test_labels(self, *tests: Callable[[Signature, Signature], bool]) -> bool:
        observed, training = self.summary.labels, self.fingerprint.labels
        return bool(observed and training and observed.row_count and any(test(observed, training) for test in tests))

    def _has_training_inputs(self) -> bool:
        """Return whether keyless rows are training rows by their inputs, while their labels are gone or changed."""
        if not self.summary.keys or (self._is_labelled() and not self._has_training_keys()):
            return False
        observed, training = (keys.project(ROW_BITS) for keys in (self.summary.keys, self.fingerprint.keys))
        is_whole = observed.row_count == training.row_count >= DETECTION.current.min_rows_to_decide
        if is_whole and evidence.has_equal_counts(observed, training):
            return True
        # A list of distinct categories is a subset of the training inputs too, but never ties with a duplicate.
        return evidence.is_significant_subset(observed, training, min_tied_count=2)

    def _has_training_keys(self) -> bool:
        training = self.fingerprint.keys.sample
        if not self.summary.keys:
            return False
        # The stored folds of keyless data hold for the rows without a duplicate only, so those must be the majority.
        if self.row_key.is_keyless and evidence.estimate_unknown_share(training.project(ROW_BITS)) < 0.5:
            return False
        return evidence.is_significant_overlap(self.summary.keys.sample, training, self.row_key)

    def _has_training_ids(self) -> bool:
        """Return whether these are training rows in which one of several inputs was rewritten."""
        if not (self.summary.keys and self.row_key.folds_by_id and self.has_several_inputs):
            return False
        return evidence.is_significant_id_match(select_labelled(self.summary.keys), self.fingerprint.keys.sample)

    def _decide_without_evidence(self) -> Finding:
        keys, labels, training = self.summary.keys, self.summary.labels, self.fingerprint.labels
        if keys and not self.row_key.is_keyless:
            return Finding.UNDECIDED if self._is_labelled() and not keys.sample.row_count else Finding.NEW
        if not (labels and training and self.is_label_subset()) or self.row_key.has_copies:
            return Finding.NEW
        # Where a large enough DataFrame would show no unknown hash either, a row's own label weighs next to nothing.
        config = DETECTION.current
        is_too_small = labels.sample.row_count < config.min_rows_to_decide
        could_decide = evidence.estimate_unknown_share(training) * config.min_rows_to_decide >= config.min_surprisal
        return Finding.UNDECIDED if is_too_small and could_decide else Finding.NEW

    def _is_labelled(self) -> bool:
        return bool(self.summary.labels and self.summary.labels.row_count)

    def _agrees_on(self, bits: int) -> bool:
        """Return whether the sampled training rows are unchanged in these `bits`. Null labels are not compared."""
        assert self.summary.keys
        keys, training = self.summary.keys, self.fingerprint.keys.sample
        observed = select_labelled(keys) if bits == LABEL_BITS else keys.sample
        matches = observed.filter(training.project(ROW_BITS).get_counts(observed.hashes & ROW_BITS) > 0)
        return not matches.row_count or _are_all_known(matches, training, ROW_BITS | bits)


def _are_all_known(observed: Signature, training: Signature, bits: int) -> bool:
    return bool(observed.row_count and training.project(bits).get_counts(observed.hashes & bits).all())
