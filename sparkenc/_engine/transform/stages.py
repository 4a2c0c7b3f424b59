"""Computing many formulas in stages, each of which Spark turns into a short Java method.

Spark generates one method for a whole projection. The JVM compiles a long method badly, and one over 8,000 bytes,
which a dozen means reach, not at all.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, field

from pyspark.sql import DataFrame

from sparkenc._config.performance import PERFORMANCE
from sparkenc._engine.spark import sql
from sparkenc._engine.spark.plans import MAX_CODEGEN_FIELDS, add_barrier


@dataclass(frozen=True)
class ComputedColumn:
    """The column `name`, from an `expression` that reads the entries of `feature_indices`.

    `character_count` is the length of the expression once its constants are folded.
    """

    name: str
    expression: str
    feature_indices: list[int]
    character_count: int


@dataclass
class _Stage:
    expressions: dict[str, str] = field(default_factory=dict)
    new_feature_indices: set[int] = field(default_factory=set)
    character_count: int = 0


def compute_in_stages(
    df: DataFrame,
    columns: list[ComputedColumn],
    user_column_count: int,
    input_count: int,
    get_lookup_characters: Callable[[int], int],
    attach_entries: Callable[[DataFrame, set[int]], DataFrame],
) -> DataFrame:
    """`input_count` is the number of columns that `df` already has for the formulas alone."""
    thresholds = PERFORMANCE.current
    max_characters: float = thresholds.max_stage_sql_characters
    if max(input_count, len(columns)) > MAX_CODEGEN_FIELDS:
        max_characters = math.inf
    elif user_column_count + len(columns) > MAX_CODEGEN_FIELDS:
        max_characters = thresholds.max_wide_stage_sql_characters
    for index, stage in enumerate(_split_into_stages(columns, max_characters, get_lookup_characters)):
        df = attach_entries(add_barrier(df) if index else df, stage.new_feature_indices)
        df = df.selectExpr("*", *sql.format_aliases(stage.expressions))
    return df


def _split_into_stages(
    columns: list[ComputedColumn], max_characters: float, get_lookup_characters: Callable[[int], int]
) -> list[_Stage]:
    stages: list[_Stage] = []
    attached_indices: set[int] = set()
    for column in sorted(columns, key=lambda column: column.feature_indices):
        new_indices = set(column.feature_indices) - attached_indices
        character_count = column.character_count + sum(map(get_lookup_characters, new_indices))
        if not stages or stages[-1].character_count + character_count > max_characters:
            stages.append(_Stage())
        stages[-1].expressions[column.name] = column.expression
        stages[-1].new_feature_indices |= new_indices
        stages[-1].character_count += character_count
        attached_indices |= new_indices
    return stages
