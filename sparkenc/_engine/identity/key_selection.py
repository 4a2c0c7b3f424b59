"""Choosing the row key from the first rows, and verifying it on the key signature of all rows."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property, reduce
from itertools import chain

import numpy as np
import pandas as pd

from sparkenc._config.detection import DETECTION
from sparkenc._config.performance import PERFORMANCE
from sparkenc._engine.identity.row_key_spec import RowKeySpec
from sparkenc._engine.identity.signatures import LABEL_BITS, ROW_BITS, Signature, select_labelled

_DOMINANT_SHARE = 0.1  # One group with more than this share of the rows, or of the duplicate pairs, dominates them.
_MIN_COUNTED_GROUP_SIZE = 3  # From this mean size, counting duplicates first is faster than sorting them all.


@dataclass(frozen=True, eq=False)
class Candidate:
    """A column that could be part of the key, with the hashes of its first values."""

    name: str
    hashes: np.ndarray
    has_id_name: bool = False
    has_id_type: bool = False
    is_nondeterministic: bool = False

    @cached_property
    def groups(self) -> "Groups":
        return Groups(self.hashes)


class Groups:
    """A partition of rows by equal values."""

    def __init__(self, values: np.ndarray) -> None:
        self.codes = pd.factorize(values)[0]
        self.sizes = np.bincount(self.codes)
        self.count = len(self.sizes)
        self.pair_count = int(self.sizes @ (self.sizes - 1)) // 2
        self.duplicate_share = self.sizes[self.sizes > 1].sum() / max(len(self.codes), 1)

    def __and__(self, other: "Groups") -> "Groups":
        return Groups(self.codes * other.count + other.codes)


@dataclass(frozen=True)
class _Pairs:
    """A number of pairs of rows, and how many of them differ in the label."""

    count: int
    disagreement_count: int

    def __sub__(self, other: "_Pairs") -> "_Pairs":
        return _Pairs(self.count - other.count, self.disagreement_count - other.disagreement_count)

    @property
    def disagreement_rate(self) -> float:
        return self.disagreement_count / max(self.count, 1)

    def agree_beyond(self, unrelated: "_Pairs", independent_count: int) -> bool:
        """Return whether these pairs agree far more often than `unrelated` ones. Pairs of one group are dependent."""
        config, rate = DETECTION.current, unrelated.disagreement_rate
        has_evidence = min(independent_count, self.count) * rate >= config.min_expected_disagreements
        return has_evidence and self.disagreement_rate <= config.max_copy_disagreement_ratio * rate


class KeySelector:
    """Proposes row keys from the hashed `inputs` and `labels` of the first rows, out of at least `row_count`."""

    def __init__(self, inputs: np.ndarray, labels: np.ndarray, row_count: int) -> None:
        self._inputs, self._labels, self._row_count = Groups(inputs), Groups(labels), row_count
        self._head_count = len(inputs)
        self._all_rows = Groups(np.zeros(len(inputs), np.int64))

    def propose_keys(self, candidates: list[Candidate], required: list[Candidate]) -> Iterator[RowKeySpec]:
        """Yield keys to verify in turn. The last is keyless. A key that is no id includes the `required` columns."""
        varying = [candidate for candidate in candidates if candidate.groups.count > 1]
        varying.sort(key=lambda candidate: (-candidate.groups.count, len(candidate.name), candidate.name))
        stable = [c for c in varying if not c.is_nondeterministic and c not in required]
        first_key = self._propose_id(varying, required) or next(
            filter(None, map(self._propose_key, self._extend_key(required, stable))), None
        )
        if first_key:
            yield first_key
        *_, (columns, groups) = self._extend_key(required, stable)
        names, rows = [column.name for column in columns], groups & self._inputs
        # The first rows may have had too few duplicates to show which columns all rows need.
        if self._is_unique(rows) and not (first_key and first_key.columns == names and not first_key.is_id):
            yield RowKeySpec(names)
        for candidate in [c for c in varying if c.is_nondeterministic and self._is_unique(c.groups)][:1]:
            yield self._create_key([candidate], candidate.groups)
        is_dominated = bool(rows.sizes.max(initial=0) > _DOMINANT_SHARE * self._head_count)
        is_skewed = is_dominated or rows.count * _MIN_COUNTED_GROUP_SIZE < self._head_count
        is_large = self._row_count > PERFORMANCE.current.min_rows_for_duplicate_counting
        yield RowKeySpec(names, is_keyless=True, has_skewed_duplicates=is_large and is_skewed)

    def _propose_id(self, candidates: list[Candidate], required: list[Candidate]) -> RowKeySpec | None:
        """Return a key of one column. Copies come first, since a column that tells them apart would separate them."""
        ranked = sorted(
            candidates, key=lambda c: (c.is_nondeterministic, c in required, not c.has_id_name, not c.has_id_type)
        )
        copy_keys = (self._propose_copy_key([candidate], candidate.groups) for candidate in ranked)
        ids = (c for c in ranked if c.has_id_type and not c.is_nondeterministic and self._is_unique(c.groups))
        return next(chain(filter(None, copy_keys), (self._create_key([c], c.groups) for c in ids)), None)

    def _extend_key(
        self, columns: list[Candidate], others: list[Candidate]
    ) -> Iterator[tuple[list[Candidate], Groups]]:
        """Yield `columns` with their groups, and again after adding each of `others` that is of use."""
        groups = reduce(Groups.__and__, (column.groups for column in columns), self._all_rows)
        yield columns, groups
        for candidate in others:
            extended = groups & candidate.groups
            if (extended.count > groups.count or not groups.pair_count) and not self._reveals_label(extended):
                columns, groups = [*columns, candidate], extended
                yield columns, groups

    def _propose_key(self, extension: tuple[list[Candidate], Groups]) -> RowKeySpec | None:
        columns, groups = extension
        if not columns and self._are_inputs_copied():
            return RowKeySpec(has_copies=True)
        copy_key = self._propose_copy_key(columns, groups)
        return copy_key or (self._create_key(columns, groups) if self._is_unique(groups & self._inputs) else None)

    def _propose_copy_key(self, columns: list[Candidate], groups: Groups) -> RowKeySpec | None:
        """Return a key if the rows of each of `groups` are copies of one row."""
        # There are fewer copies of a row than there are rows, which a copy of a class label does not satisfy.
        if groups.count**2 < self._head_count or not groups.pair_count:
            return None
        rows = groups & self._inputs
        if self._reveals_label(groups):
            # A join repeats a row with other inputs. Unlike a value that stands for a class, no id dominates.
            largest = groups.sizes.max()
            is_spread = largest**2 <= self._head_count and math.comb(largest, 2) <= _DOMINANT_SHARE * groups.pair_count
            if not (is_spread and all(column.has_id_name for column in columns)):
                return None
            return replace(self._create_key(columns, groups), is_id=True, folds_by_id=True, has_copies=True)
        key, pairs = replace(self._create_key(columns, groups), has_copies=True), self._count_pairs(rows)
        unrelated = self._count_pairs(self._inputs) - pairs
        if unrelated.count < pairs.count and key.is_id:  # The inputs are almost unique too.
            unrelated = self._count_pairs(self._all_rows)
        is_copy = _is_frequent(pairs, self._head_count) and pairs.agree_beyond(unrelated, self._head_count - rows.count)
        return key if is_copy else None

    def _are_inputs_copied(self) -> bool:
        """Return whether the inputs tell rows apart but for copies: of all rows, or of all but the largest class."""
        inputs, first_rows = self._inputs, np.unique(self._inputs.codes, return_index=True)[1]
        if inputs.count**2 < self._head_count or not inputs.pair_count:
            return False
        labels, is_repeated = self._labels.codes[first_rows], inputs.sizes > inputs.sizes.min()
        largest_class = labels == np.bincount(labels).argmax()
        if largest_class.sum() ** 2 >= self._head_count:
            is_repeated = is_repeated[largest_class]
        pairs, unrelated = self._count_pairs(inputs), self._count_pairs(self._all_rows)
        return (
            is_repeated.mean() <= DETECTION.current.max_duplicate_share
            and _is_frequent(pairs, self._head_count)
            and pairs.agree_beyond(unrelated, self._head_count - inputs.count)
        )

    def _create_key(self, columns: list[Candidate], groups: Groups) -> RowKeySpec:
        row_count = (groups & self._inputs).count
        is_id = groups.count**2 >= self._head_count and 2 * groups.count > row_count and bool(columns)
        return RowKeySpec(
            [column.name for column in columns],
            is_id=is_id,
            folds_by_id=is_id and groups.count == row_count,
            is_nondeterministic=any(column.is_nondeterministic for column in columns),
        )

    def _reveals_label(self, groups: Groups) -> bool:
        """Return whether rows that share a group but differ in their inputs agree on the label."""
        # One row of each group and input, so that copies of one class do not distort the rates.
        indices = np.unique((groups & self._inputs).codes, return_index=True)[1]
        groups, labels = Groups(groups.codes[indices]), Groups(self._labels.codes[indices])
        pairs = _Pairs(groups.pair_count, groups.pair_count - (groups & labels).pair_count)
        unrelated = _Pairs(math.comb(len(indices), 2), math.comb(len(indices), 2) - labels.pair_count)
        return pairs.agree_beyond(unrelated, len(indices) - groups.count)

    def _is_unique(self, groups: Groups) -> bool:
        """Return whether few of all rows are duplicates. While they are few, their share grows with the rows."""
        growth = max(self._row_count / max(self._head_count, 1), 1)
        return groups.duplicate_share * growth <= DETECTION.current.max_duplicate_share

    def _count_pairs(self, groups: Groups) -> _Pairs:
        return _Pairs(groups.pair_count, groups.pair_count - (groups & self._labels).pair_count)


def verify_key(row_key: RowKeySpec, keys: Signature) -> RowKeySpec | None:
    """Return `row_key` completed from the key signature of all rows, or None if it does not tell them apart."""
    if row_key.is_keyless or row_key.has_copies:
        return row_key
    if has_copies(keys):
        return replace(row_key, has_copies=True)
    sizes = keys.sample.project(ROW_BITS).counts
    share = sizes[sizes > 1].sum() / sizes.sum() if len(sizes) else 1.0
    if keys.sample.row_count < keys.row_count:  # A few huge groups escape the sample, but swell their buckets.
        buckets = keys.count_buckets()
        share = max(share, (buckets.max() - np.median(buckets)) / keys.row_count)
    return row_key if share <= DETECTION.current.max_duplicate_share else None


def has_copies(keys: Signature) -> bool:
    """Return whether the key signature shows copies, which a union may have put after the first rows."""
    labelled = select_labelled(keys)
    sizes, agreeing_sizes = (labelled.project(bits).counts for bits in (ROW_BITS, ROW_BITS | LABEL_BITS))
    pair_count, agreement_count = (int(counts @ (counts - 1)) // 2 for counts in (sizes, agreeing_sizes))
    label_sizes = labelled.project(LABEL_BITS).counts.astype(float)
    unrelated = _Pairs(labelled.row_count**2, labelled.row_count**2 - int(label_sizes @ label_sizes))
    pairs = _Pairs(pair_count, pair_count - agreement_count)
    return _is_frequent(pairs, labelled.row_count) and pairs.agree_beyond(unrelated, sizes.sum() - len(sizes))


def _is_frequent(pairs: _Pairs, row_count: int) -> bool:
    """Return whether the average row has enough duplicates to matter. Many copies of a few rare rows do."""
    return 2 * pairs.count > DETECTION.current.max_duplicate_share * row_count
