"""Finding the row key of a DataFrame: its first rows suggest keys, and the pass over all rows verifies one."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from itertools import chain
from typing import Generic, TypeVar

from pyspark.sql import DataFrame

from sparkenc._config.detection import DETECTION
from sparkenc._config.performance import PERFORMANCE
from sparkenc._engine.identity import folds
from sparkenc._engine.identity.census import Census, CensusPlan
from sparkenc._engine.identity.fingerprint import TrainingIdentity
from sparkenc._engine.identity.head import Head, read_head
from sparkenc._engine.identity.key_selection import Candidate, KeySelector, has_copies, verify_key
from sparkenc._engine.identity.row_key_spec import RowKeySpec
from sparkenc._engine.identity.signatures import INPUT_BITS, KEY_BITS, ROW_BITS, Signature, compute_threshold
from sparkenc._engine.schema.columns import ColumnResolver
from sparkenc._engine.schema.spec import SupervisedSpec
from sparkenc._engine.schema.sql_types import get_sql_type, is_hashable
from sparkenc._engine.schema.target_profile import (
    apply_profile,
    estimate_target,
    measure_profile,
    select_profiled_columns,
)
from sparkenc._engine.spark.plans import get_physical_plan, is_columnar_scan
from sparkenc._engine.spark.shuffles import SharedInput, can_share_shuffle, share_input_shuffles
from sparkenc.exceptions import InvalidTypeError

Result = TypeVar("Result")
# Reads all rows, given their number or None, and returns the census of the plan together with its own result.
RunPass = Callable[[DataFrame, CensusPlan, int | None], tuple[Census, Result]]

_MAX_COMPARED_IDS = 4
_MAX_SAMPLE_SHORTFALL = 2  # A signature may have this many times fewer rows than `signature_row_count`.


def fit_identity(
    df: DataFrame, spec: SupervisedSpec, run_pass: RunPass[Result], can_count_rows: bool = False
) -> tuple[SupervisedSpec, TrainingIdentity, Result]:
    """Return `spec` with the profile of the labels, the identity, and the result of the pass that confirmed its key.

    The first key usually holds. With `can_count_rows`, the first pass may also count the rows and check the labels.
    """
    # Reading the first rows runs all shuffles on all columns, so the passes continue from there.
    is_narrow = len(df.columns) <= PERFORMANCE.current.max_shared_width_ratio * (len(spec.inputs) + 2)
    source = share_input_shuffles(df) if is_narrow else SharedInput(df)
    df, head = source.df, read_head(source.df, spec)
    search = _KeySearch(df, head, run_pass, source.shuffled_row_count // _MAX_SAMPLE_SHORTFALL)
    defers_profile = can_count_rows and not head.has_all_rows and _is_profile_costly(df, spec)
    if defers_profile and (target := estimate_target(spec.target, head.profile)):
        spec = spec.with_target(target)
        first_key = next(search.propose_keys(spec, DETECTION.current.assumed_row_count))
        census = search.read_rows(spec, first_key, None).census
        if not census.has_outliers:
            spec = spec.with_target(replace(target, has_unlabelled_rows=census.has_unlabelled_rows))
            return spec, *search.find_key(spec, census.fingerprint.keys.row_count)
        search = _KeySearch(df, head, run_pass)
    profile = head.profile if head.has_all_rows else measure_profile(df, spec)
    spec = spec.with_target(apply_profile(df, spec.target, profile, True))
    return spec, *search.find_key(spec, profile["rows"])


def compute_identity(df: DataFrame, spec: SupervisedSpec) -> tuple[SupervisedSpec, TrainingIdentity]:
    """Return `spec` with the profile of the labels, and the identity, for a caller that needs no statistics."""
    return fit_identity(df, spec, lambda rows, plan, _: (plan.read_counts(plan.count_entries(rows)), None))[:2]


@dataclass(frozen=True)
class _Pass(Generic[Result]):
    row_key: RowKeySpec
    census: Census
    result: Result


@dataclass
class _KeySearch(Generic[Result]):
    """Passes over `df`. The latest is kept with the key that was proposed for it, and serves an equal proposal."""

    df: DataFrame
    head: Head
    run_pass: RunPass[Result]
    min_assumed_rows: int = 0
    unstable_names: set[str] = field(default_factory=set)
    latest: tuple[RowKeySpec, _Pass[Result]] | None = None

    def find_key(self, spec: SupervisedSpec, row_count: int) -> tuple[TrainingIdentity, Result]:
        proposals = self.propose_keys(spec, row_count)
        first_key = next(proposals)
        proposals = chain(self._find_copied_ids(self.read_rows(spec, first_key, row_count)), [first_key], proposals)
        while True:
            current = self.read_rows(spec, next(proposals), row_count)
            row_key, fingerprint = current.row_key, current.census.fingerprint
            if spec.target.id_columns:
                is_repeated = has_copies(fingerprint.keys) or not verify_key(row_key, fingerprint.keys)
                return TrainingIdentity(replace(row_key, has_copies=is_repeated), fingerprint), current.result
            id_column = next((c for c in self.head.candidates if _is_key_of(row_key, c.name)), None)
            is_optional = id_column not in self._list_required(spec)
            if id_column and is_optional and not self._is_stable(id_column, fingerprint.keys):
                self.unstable_names.add(id_column.name)
                proposals = self.propose_keys(spec, row_count)
            elif verified := verify_key(row_key, fingerprint.keys):
                return TrainingIdentity(verified, fingerprint), current.result

    def propose_keys(self, spec: SupervisedSpec, row_count: int) -> Iterator[RowKeySpec]:
        if names := spec.target.id_columns:
            return iter([RowKeySpec(names, is_id=True, folds_by_id=True)])
        candidates = [c for c in self.head.candidates if c.name not in self.unstable_names]
        selector = KeySelector(self.head.inputs, self.head.labels, row_count)
        return selector.propose_keys(candidates, self._list_required(spec))

    def read_rows(self, spec: SupervisedSpec, proposal: RowKeySpec, row_count: int | None) -> _Pass[Result]:
        if self.latest and self.latest[0] == proposal:
            # A pass without a row count may have assumed too many rows, and so have too small a sample.
            keys = self.latest[1].census.fingerprint.keys
            if keys.threshold >= compute_threshold(_MAX_SAMPLE_SHORTFALL * keys.row_count):
                return self.latest[1]
        row_key = _complete_key(self.df, spec, replace(proposal, bucket_input=self.head.bucket_input))
        other_ids = [name for name in self._list_compared_ids() if not _is_key_of(row_key, name)]
        threshold = None if row_count is None else compute_threshold(row_count)
        plan = CensusPlan(spec, row_key, threshold, other_ids, self.min_assumed_rows)
        self.latest = proposal, _Pass(row_key, *self.run_pass(self.df, plan, row_count))
        return self.latest[1]

    def _list_required(self, spec: SupervisedSpec) -> list[Candidate]:
        order = spec.target.order
        return [c for c in self.head.candidates if order and c.name.lower() == order.name.lower()]

    def _list_compared_ids(self) -> list[str]:
        """Return the columns that are ids in the first rows, if there are several and more rows follow."""
        max_share = DETECTION.current.max_duplicate_share
        names = [c.name for c in self.head.candidates if c.has_id_type and c.groups.duplicate_share <= max_share]
        return [] if len(names) < 2 or self.head.has_all_rows else names[:_MAX_COMPARED_IDS]

    def _find_copied_ids(self, first: _Pass[Result]) -> list[RowKeySpec]:
        """Return the first id that shows copies, unless it is the key of the pass.

        Rows may have been numbered after a union appended their copies, and then the original id is the one to use.
        """
        for name in self._list_compared_ids():
            is_key = _is_key_of(first.row_key, name)
            if has_copies(first.census.fingerprint.keys if is_key else first.census.id_signatures[name]):
                return [] if is_key else [RowKeySpec([name], is_id=True, folds_by_id=True, has_copies=True)]
        return []

    def _is_stable(self, id_column: Candidate, keys: Signature) -> bool:
        """Return whether the first rows had the same ids when all rows were read."""
        hashes = id_column.hashes & KEY_BITS | self.head.inputs & INPUT_BITS
        return bool(keys.sample.project(ROW_BITS).get_counts(hashes[hashes <= keys.threshold]).all())


def _is_profile_costly(df: DataFrame, spec: SupervisedSpec) -> bool:
    """Reading the label alone from columnar files costs less than the larger sample of a pass without a row count."""
    return not is_columnar_scan(select_profiled_columns(df, spec)) and can_share_shuffle(df.sparkSession)


def _is_key_of(row_key: RowKeySpec, name: str) -> bool:
    return row_key.is_id and row_key.columns == [name]


def _complete_key(df: DataFrame, spec: SupervisedSpec, row_key: RowKeySpec) -> RowKeySpec:
    """Add what the first rows do not show: the columns' types, the query plan and, with `stratify`, the strata."""
    columns, column_types = ColumnResolver(df), {}
    for name in row_key.columns:
        data_type = columns.resolve_column(name, "idCols")[1]
        if not is_hashable(data_type):
            raise InvalidTypeError(
                f"idCols names the column {name!r} of type {data_type.simpleString()}, which Spark cannot hash. "
                "Cast it to text, or name another column."
            )
        if sql_type := get_sql_type(data_type):
            column_types[name] = sql_type
    # Without a shuffle, every read gives a task the same rows in the same order, and so the same random values.
    is_nondeterministic = row_key.is_nondeterministic and "Exchange" in get_physical_plan(df.selectExpr("*"))
    row_key = replace(row_key, column_types=column_types, is_nondeterministic=is_nondeterministic)
    if spec.target.stratify:
        keyed = folds.assign_folds(folds.prepare_keyed_rows(df, spec, row_key), spec.target, row_key)
        row_key = replace(row_key, strata=folds.compute_strata(keyed, spec.target))
    return row_key
