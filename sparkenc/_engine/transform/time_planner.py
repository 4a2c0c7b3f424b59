"""Planning the transform of a model with a history, for which each row's time decides what it sees."""

from pyspark.sql import DataFrame

from sparkenc._engine.identity import folds
from sparkenc._engine.identity.decision import Finding
from sparkenc._engine.identity.detection import compare_rows
from sparkenc._engine.schema.columns import ColumnResolver
from sparkenc._engine.schema.rows import LABELS_HASH, WEIGHT
from sparkenc._engine.schema.spec import FitSpec, SupervisedSpec
from sparkenc._engine.statistics.history_fitting import prepare_timed_rows
from sparkenc._engine.statistics.state import FittedStatistics
from sparkenc._engine.statistics.timeline import Timeline
from sparkenc._engine.transform.plan import TransformPlan, plan_as_new
from sparkenc._engine.transform.time_scope import TimeScope, assert_scope, list_ranges, measure_scope
from sparkenc.exceptions import LeakageError

_WITHIN_SPAN = "rows within the training span"


def get_timeline(statistics: FittedStatistics) -> Timeline | None:
    """Return the timeline if rows are encoded as of their own time. With `method="plain"` they are not."""
    is_plain = isinstance(statistics.spec, SupervisedSpec) and statistics.spec.target.method == "plain"
    return statistics.history.timeline if statistics.history and not is_plain else None


def plan_by_time(
    df: DataFrame, statistics: FittedStatistics, timeline: Timeline, apply_as: str, is_fit_input: bool
) -> TransformPlan:
    """`is_fit_input` says that `df` is the object given to `fit`, which then holds every period's rows."""
    spec, identity, order_name = statistics.spec, statistics.identity, timeline.time.order.name
    if order_name not in ColumnResolver(df):
        if _has_training_rows(df, statistics, apply_as):
            raise LeakageError(
                f"The DataFrame holds training rows, and orderCol needs {order_name!r} to keep them from their own "
                "and later labels. Keep that column. If the leak does not matter, set applyAs='new'."
            )
        return plan_as_new(df, statistics)
    prepared, target = prepare_timed_rows(df, spec, timeline.time, for_output=True), None
    if (
        isinstance(spec, SupervisedSpec)
        and spec.target.noise
        and identity
        and _has_training_rows(df, statistics, apply_as)
    ):
        keyed, target = folds.prepare_keyed_rows(df, spec, identity.row_key, for_output=True), spec.target
        prepared = folds.assign_folds(keyed, target, identity.row_key)
    if apply_as == "new":
        return TransformPlan(prepared, statistics, None, Finding.NEW.value, TimeScope())
    if is_fit_input:
        scope = TimeScope(None, list_ranges(timeline), is_training_data=True)
        return TransformPlan(prepared, statistics, target, Finding.TRAINING.value, scope)
    rows = prepare_timed_rows(df, spec, timeline.time)
    scope = measure_scope(rows, timeline, _list_amount_columns(spec) <= set(rows.columns))
    prepared = assert_scope(prepared, timeline, scope)
    if scope.min_limit == timeline.final_limit:
        return TransformPlan(prepared, statistics, None, Finding.NEW.value)
    return TransformPlan(prepared, statistics, target, _WITHIN_SPAN, scope)


def _has_training_rows(df: DataFrame, statistics: FittedStatistics, apply_as: str) -> bool:
    spec, identity = statistics.spec, statistics.identity
    if apply_as != "auto" or not (isinstance(spec, SupervisedSpec) and identity):
        return apply_as == "training"
    return compare_rows(df, spec, identity).decide() not in (Finding.NEW, Finding.UNDECIDED)


def _list_amount_columns(spec: FitSpec) -> set[str]:
    """Return the columns that a row needs in order to contribute to the sums of later rows."""
    if not isinstance(spec, SupervisedSpec):
        return set()
    return {LABELS_HASH, WEIGHT} if spec.target.weight_column else {LABELS_HASH}
