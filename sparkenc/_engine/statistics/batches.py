"""Which rows of a batch a model already holds, so that a retried `update` does not count them twice."""

from pyspark.sql import DataFrame

from sparkenc._engine.identity.decision import Overlap
from sparkenc._engine.identity.detection import compare_rows
from sparkenc._engine.identity.folds import hash_columns
from sparkenc._engine.identity.head import find_nondeterministic_columns, has_id_name
from sparkenc._engine.schema.columns import ColumnResolver
from sparkenc._engine.schema.spec import FitSpec, SupervisedSpec
from sparkenc._engine.schema.sql_types import get_sql_type
from sparkenc._engine.spark import sql
from sparkenc._engine.statistics.state import FittedStatistics
from sparkenc._engine.statistics.timeline import Period, Timeline, add_checksums
from sparkenc.exceptions import InvalidDataError

_MAX_CHECKSUM_COLUMNS = 8
OTHER_COLUMNS_HASH = sql.name_internal("other_columns")


def format_other_columns_hash(df: DataFrame, spec: FitSpec) -> str:
    """Return SQL for a hash of some columns besides the inputs, for the checksum of a model without an identity."""
    return hash_columns(ColumnResolver(df), _list_stable_columns(df, spec))


def format_row_key_hash(df: DataFrame, statistics: FittedStatistics) -> str:
    """Return SQL for a hash of what tells apart rows that are equal in time and inputs."""
    columns = ColumnResolver(df)
    if not statistics.identity:
        return hash_columns(columns, list(filter(has_id_name, _list_stable_columns(df, statistics.spec))))
    row_key = statistics.identity.row_key
    return hash_columns(columns, [] if row_key.is_nondeterministic else row_key.columns, row_key.column_types)


def are_rows_held(df: DataFrame, statistics: FittedStatistics) -> bool:
    """Return whether the model's identity shows that it holds all rows. Raise an error if it holds only some."""
    spec, identity = statistics.spec, statistics.identity
    if not (isinstance(spec, SupervisedSpec) and identity):
        return False
    overlap = compare_rows(df, spec, identity).measure_overlap()
    if overlap in (Overlap.PARTIAL, Overlap.OTHER_LABELS):
        raise _build_overlap_error(overlap, statistics.history is not None)
    return overlap is Overlap.SAME_LABELS


def is_period_held(timeline: Timeline, period: Period) -> bool | None:
    """Return whether the model holds a batch's rows of one period, or None if the checksums cannot tell."""
    index, (checksums,) = timeline.find_period(period.first_key), period.batches
    if index is None:
        return False
    held = [*timeline.periods[index].batches, add_checksums(timeline.periods[index].batches)]
    if checksums in held:
        return True
    if any((each.row_count, each.keyed) == (checksums.row_count, checksums.keyed) for each in held):
        raise _build_overlap_error(Overlap.OTHER_LABELS, has_history=True)
    return None


def _build_overlap_error(overlap: Overlap, has_history: bool) -> InvalidDataError:
    remedy = "give all rows of their periods to update(df, replace=True)"
    return InvalidDataError(
        f"The model already holds {overlap.value} that update was given, and would count them twice. Leave them out, "
        + (f"or {remedy}." if has_history else f"or fit again. With orderCol, you can {remedy}.")
    )


def _list_stable_columns(df: DataFrame, spec: FitSpec) -> list[str]:
    """Return a few columns besides the inputs, likely ids first, in an order that that of `df` does not affect."""
    fields = ColumnResolver(df).list_other_fields(spec.category_columns)
    names = [field.name for field in fields if get_sql_type(field.dataType)]
    names = sorted(names, key=lambda name: (not has_id_name(name), name.lower()))[:_MAX_CHECKSUM_COLUMNS]
    nondeterministic_names = find_nondeterministic_columns(df, names)
    return [name for name in names if name not in nondeterministic_names]
