"""The first rows of a DataFrame, which suggest its row key and the range of its labels."""

import re
from dataclasses import dataclass

import numpy as np
from pyspark.sql import DataFrame
from pyspark.sql import types as T

from sparkenc._config.detection import DETECTION
from sparkenc._engine.identity import folds
from sparkenc._engine.identity.key_selection import Candidate, Groups
from sparkenc._engine.identity.row_key_spec import RowKeySpec
from sparkenc._engine.identity.signatures import BUCKET_COUNT
from sparkenc._engine.schema.columns import ColumnResolver
from sparkenc._engine.schema.rows import INPUTS_HASH, name_label_column, name_value_column
from sparkenc._engine.schema.spec import SupervisedSpec
from sparkenc._engine.schema.sql_types import is_hashable
from sparkenc._engine.schema.target_profile import TargetProfile, list_profiled_values, summarize_values
from sparkenc._engine.spark import sql
from sparkenc._engine.spark.plans import get_physical_plan

_ID_NAME = re.compile(r"(^|[\W_])(?i:id|key|u?uid|guid|index)$|[a-z](Id|ID)$|^(?i:id)_")
_NONDETERMINISTIC_CALL = re.compile(
    r"\b(rand(n|om|str)?|uniform|uuid|shuffle|monotonically_increasing_id|spark_partition_id)\(", re.I
)
_COLUMNS_PER_PLAN = 12  # Few enough that Spark prints their plan unabridged.
_MAX_BUCKET_INPUTS = 16
_MIN_CATEGORIES_PER_BUCKET = 16


@dataclass(frozen=True)
class Head:
    """The hashes of the first labelled rows, and the `profile` of the first rows. They may be all rows."""

    candidates: list[Candidate]
    inputs: np.ndarray
    labels: np.ndarray
    bucket_input: int | None
    profile: TargetProfile
    has_all_rows: bool


def read_head(df: DataFrame, spec: SupervisedSpec) -> Head:
    """Read no further partition than those that hold the first `head_row_count` rows."""
    config, columns, target = DETECTION.current, ColumnResolver(df), spec.target
    fields = [] if target.id_columns else _list_candidate_fields(columns, spec)
    scalar_inputs = [index for index, column in enumerate(spec.inputs) if not column.is_array]
    bucket_inputs = scalar_inputs[:_MAX_BUCKET_INPUTS] if len(spec.inputs) > 1 and not target.id_columns else []
    hashes = [
        f"bigint({name_label_column(0)} IS NOT NULL)",
        INPUTS_HASH,
        folds.LABEL_DIGEST,
        *(folds.hash_columns(columns, [field.name]) for field in fields),
        *(sql.format_hash(name_value_column(index)) for index in bucket_inputs),
    ]
    profiled = list_profiled_values(target)
    keyed = folds.prepare_keyed_rows(df, spec, RowKeySpec())
    rows = keyed.selectExpr(sql.format_array(hashes), *profiled.values()).take(config.head_row_count + 1)
    has_all_rows = len(rows) <= config.head_row_count
    matrix = np.array([row[0] for row in rows], np.int64).reshape(-1, len(hashes))
    _, inputs, labels, *others = (matrix[matrix[:, 0] == 1] if matrix[:, 0].any() else matrix).T
    nondeterministic = find_nondeterministic_columns(df, [field.name for field in fields])
    candidates = [
        Candidate(field.name, values, has_id_name(field.name), _has_id_type(field), field.name in nondeterministic)
        for field, values in zip(fields, others, strict=False)
    ]
    groups = {} if has_all_rows else dict(zip(bucket_inputs, map(Groups, others[len(fields) :]), strict=True))
    diverse = [index for index in groups if groups[index].count >= _MIN_CATEGORIES_PER_BUCKET * BUCKET_COUNT]
    bucket_input = min(diverse, key=lambda index: groups[index].pair_count, default=None)
    profile = summarize_values({name: [row[index] for row in rows] for index, name in enumerate(profiled, 1)})
    return Head(candidates, inputs, labels, bucket_input, profile, has_all_rows)


def has_id_name(name: str) -> bool:
    return bool(_ID_NAME.search(name))


def find_nondeterministic_columns(df: DataFrame, names: list[str]) -> set[str]:
    """Return the columns that come from `rand()` and the like, which may repeat twice and differ the third time."""
    columns = ColumnResolver(df)

    def count_calls(selected: list[str]) -> int:
        narrow = df.selectExpr("0", *(columns.resolve_column(name, "the row key")[0] for name in selected))
        return len(_NONDETERMINISTIC_CALL.findall(get_physical_plan(narrow)))

    chunks = [names[start : start + _COLUMNS_PER_PLAN] for start in range(0, len(names), _COLUMNS_PER_PLAN)]
    suspects = [name for chunk in chunks if count_calls(chunk) for name in chunk]
    filter_call_count = count_calls([]) if suspects else 0
    return {name for name in suspects if count_calls([name]) > filter_call_count}


def _list_candidate_fields(columns: ColumnResolver, spec: SupervisedSpec) -> list[T.StructField]:
    target = spec.target
    used_names = [*spec.category_columns, *target.label_names, *filter(None, [target.weight_column])]
    fields = [field for field in columns.list_other_fields(used_names) if is_hashable(field.dataType)]
    return sorted(fields, key=_rank_field)[: DETECTION.current.max_candidate_columns]


def _has_id_type(field: T.StructField) -> bool:
    return has_id_name(field.name) or isinstance(field.dataType, T.IntegralType | T.StringType)


def _rank_field(field: T.StructField) -> tuple[bool, bool, bool, bool, str]:
    """Likely ids first, in an order that does not depend on that of the columns."""
    is_integer, is_atomic = (isinstance(field.dataType, base) for base in (T.IntegralType, T.AtomicType))
    return not has_id_name(field.name), not is_integer, not _has_id_type(field), not is_atomic, field.name
