"""Deciding how a DataFrame's rows are encoded, and preparing them for that."""

from dataclasses import dataclass, replace

from pyspark.sql import DataFrame

from sparkenc._engine.identity import folds
from sparkenc._engine.identity.decision import Comparison, Finding
from sparkenc._engine.identity.detection import assert_training_keys, compare_rows
from sparkenc._engine.identity.fingerprint import TrainingIdentity
from sparkenc._engine.identity.head import find_nondeterministic_columns
from sparkenc._engine.identity.row_key_spec import RowKeySpec
from sparkenc._engine.schema.columns import ColumnResolver
from sparkenc._engine.schema.rows import LABELS_HASH
from sparkenc._engine.schema.spec import SupervisedSpec
from sparkenc._engine.statistics.refolding import refold_statistics
from sparkenc._engine.statistics.state import FittedStatistics
from sparkenc._engine.transform.plan import TransformPlan, plan_as_new
from sparkenc._engine.transform.time_planner import get_timeline, plan_by_time
from sparkenc.exceptions import InvalidParameterError, LeakageError

_ASSUMED = "training rows, by applyAs"


def can_skip_detection(df: DataFrame, statistics: FittedStatistics) -> bool:
    """Return whether the assertion in the query suffices for `df`, the object that `fit` or `update` was given.

    It misses changed labels, which leave-one-out and strata depend on, and lost duplicates, which shift numbers.
    """
    spec, identity = statistics.spec, statistics.identity
    if get_timeline(statistics):  # Time keeps each row from its future, whatever the DataFrame holds by then.
        return True
    if not (isinstance(spec, SupervisedSpec) and identity):
        return False
    target, row_key = spec.target, identity.row_key
    if target.method == "loo" or target.stratify or row_key.is_nondeterministic:
        return False
    return (
        not find_nondeterministic_columns(df, target.split_columns) if target.split_columns else not row_key.is_keyless
    )


def plan_transform(df: DataFrame, statistics: FittedStatistics, apply_as: str, skips_detection: bool) -> TransformPlan:
    """Return the plan for `df`, or raise a `LeakageError` if it holds training rows that no plan protects."""
    spec, identity = statistics.spec, statistics.identity
    if identity and apply_as == "training" and df.isStreaming:
        raise InvalidParameterError("applyAs='training' cannot be checked on a stream. Set applyAs='auto' or 'new'.")
    if (timeline := get_timeline(statistics)) and not df.isStreaming:
        return plan_by_time(df, statistics, timeline, apply_as, skips_detection)
    if not (isinstance(spec, SupervisedSpec) and identity):
        return plan_as_new(df, statistics, "rows that need no recognition")
    if apply_as == "new" or df.isStreaming:
        return plan_as_new(df, statistics)
    if skips_detection:
        keyed = folds.prepare_keyed_rows(df, spec, identity.row_key, for_output=True)
        folded = folds.assign_folds(assert_training_keys(keyed, spec.target, identity), spec.target, identity.row_key)
        return TransformPlan(folded, statistics, spec.target, Finding.TRAINING.value)
    comparison = compare_rows(df, spec, identity)
    planner = _Planner(df, statistics, spec, identity, comparison, comparison.decide(), apply_as == "training")
    return planner.plan()


@dataclass(frozen=True)
class _Planner:
    df: DataFrame
    statistics: FittedStatistics
    spec: SupervisedSpec
    identity: TrainingIdentity
    comparison: Comparison
    finding: Finding
    is_forced: bool

    def plan(self) -> TransformPlan:
        if not self.is_forced and (self.finding is Finding.NEW or self._is_at_other_times()):
            return plan_as_new(self.df, self.statistics)
        try:
            self._check_method()
            return self._plan_stored_folds() if self._has_stored_folds() else self._plan_new_folds()
        except LeakageError:
            if self.finding is Finding.UNDECIDED and not self.is_forced:  # A scoring job must not fail on a doubt.
                return plan_as_new(self.df, self.statistics)
            raise

    def _is_at_other_times(self) -> bool:
        """Return whether `orderCol` is the id and has new values, which makes equal inputs and labels new rows."""
        order, row_key = self.spec.target.order, self.identity.row_key
        is_id = order and row_key.is_id and [name.lower() for name in row_key.columns] == [order.name.lower()]
        return bool(is_id and self.comparison.has_no_key_known())

    def _is_batch(self) -> bool:
        return self.identity.fingerprint.has_batches(self.comparison.summary.checksum)

    def _has_stored_folds(self) -> bool:
        if self._list_missing(self.spec.target.split_columns):
            return False
        if self.is_forced or self.finding is Finding.TRAINING:
            return self.finding is Finding.TRAINING
        has_key = self.comparison.summary.keys is not None and not self.identity.row_key.is_keyless
        return self.finding is Finding.MIXED or (self.finding is Finding.UNDECIDED and has_key)

    def _plan_stored_folds(self) -> TransformPlan:
        target, row_key = self.spec.target, self.identity.row_key
        keyed = folds.prepare_keyed_rows(self.df, self.spec, row_key, for_output=True)
        if self.comparison.has_all_keys_known():
            keyed = assert_training_keys(keyed, target, self.identity)
        folded = folds.assign_folds(keyed, target, row_key)
        if self.comparison.has_masked_labels():  # Without this column, a null label does not mark a new row.
            folded = folded.drop(LABELS_HASH)
        return TransformPlan(folded, self.statistics, target, self._describe_finding())

    def _plan_new_folds(self) -> TransformPlan:
        """These folds depend on inputs and labels alone, so they are the same in every read."""
        target, statistics = self.spec.target, self.statistics
        if target.method != "plain":
            self._check_new_folds()
        if target.fold_column and self._list_missing([target.fold_column]):
            target = replace(target, fold_column=None)
        is_skewed = self.identity.row_key.has_skewed_duplicates
        row_key = RowKeySpec(
            is_keyless=True, has_skewed_duplicates=is_skewed, label_type=self.identity.row_key.label_type
        )
        keyed = folds.prepare_keyed_rows(self.df, self.spec.with_target(target), row_key, for_output=True)
        folded = folds.assign_folds(folds.wrap_fold_numbers(keyed, target), target, row_key)
        if target.method == "kfold":
            # The signatures ignore weights, so only a whole batch is trusted to have the weights that it had.
            has_same_weights = not target.weight_column or (
                self._is_batch() and len(self.identity.fingerprint.checksums) > 1
            )
            subtracts = self.comparison.is_label_subset() and has_same_weights and not target.quantiles
            folded, statistics = refold_statistics(statistics, folded, subtracts)
        return TransformPlan(folded, statistics, target, self._describe_finding())

    def _check_new_folds(self) -> None:
        target, row_key = self.spec.target, self.identity.row_key
        key_remedy = "Transform the rows with their row key unchanged, or give them an id and name it in idCols"
        if self.finding in (Finding.REPEATED, Finding.UNIDENTIFIED) or (
            row_key.has_copies and not target.split_columns
        ):
            self._refuse_rows(
                f"which cannot be kept from their own labels; the row key is {row_key.describe()}", key_remedy
            )
        split_columns = [] if target.fold_column else target.split_columns
        self._require_columns([*target.label_names, *filter(None, [target.weight_column]), *split_columns])
        if target.method == "loo" and not self.comparison.is_label_subset():
            self._refuse_rows("but not with their training labels", "Fit again on these rows")

    def _check_method(self) -> None:
        """Refuse rows that a method which reads their labels cannot encode."""
        target, comparison = self.spec.target, self.comparison
        if target.method not in ("expanding", "loo") and not target.stratify:
            return
        weights = [] if target.stratify else filter(None, [target.weight_column])
        self._require_columns([*target.label_names, *weights, *target.split_columns])
        is_part = target.method == "expanding" and not (comparison.has_all_training_rows() or self._is_batch())
        if not self.is_forced and (is_part or self.finding in (Finding.MIXED, Finding.UNDECIDED)):
            self._refuse_rows(
                f"which {self._describe_setting()} cannot encode unless they are all training rows and no others",
                "Transform the parts apart: the whole training DataFrame, which you can then filter, and the new rows",
            )
        if self.finding is Finding.TRAINING:
            has_other_labels = target.method != "expanding" and not comparison.has_same_labels()
            if has_other_labels or comparison.has_masked_labels():
                self._refuse_rows(
                    f"whose labels changed, and {self._describe_setting()} reads them", "Fit again on them"
                )

    def _require_columns(self, names: list[str]) -> None:
        if missing := self._list_missing(names):
            needs = f"{self._describe_setting()} needs {', '.join(map(repr, missing))}"
            self._refuse_rows(f"and {needs} to keep them from their own labels", "Keep those columns")

    def _list_missing(self, names: list[str]) -> list[str]:
        columns = ColumnResolver(self.df)
        unusable = [label.column.name for label in self.spec.target.labels if not label.is_present(columns)]
        return [name for name in names if name not in columns or name in unusable]

    def _describe_setting(self) -> str:
        return "stratify=True" if self.spec.target.stratify else f"method={self.spec.target.method!r}"

    def _describe_finding(self) -> str:
        keys = self.comparison.summary.keys
        is_part = keys and keys.sample.row_count < self.identity.fingerprint.keys.sample.row_count
        if self.finding is Finding.TRAINING and is_part:
            return f"some of {self.finding.value}"
        is_assumed = self.is_forced and self.finding in (Finding.NEW, Finding.MIXED, Finding.UNDECIDED)
        return _ASSUMED if is_assumed else self.finding.value

    def _refuse_rows(self, problem: str, remedy: str) -> None:
        raise LeakageError(
            f"The DataFrame holds {self._describe_finding()}, {problem}. {remedy}. "
            "If the leak does not matter, set applyAs='new'."
        )
