"""Final values for rows that are too wide to join: all features with the same formula share one loop over one table.

A lookup and a formula per feature would be so much generated code that compiling it outlasts the job.
"""

from dataclasses import dataclass

import numpy as np
from pyspark.sql import DataFrame

from sparkenc._config.performance import PERFORMANCE
from sparkenc._engine.schema.rows import name_key_column
from sparkenc._engine.spark import sql
from sparkenc._engine.spark.arrow import collect_arrow
from sparkenc._engine.spark.search import format_constant_array
from sparkenc._engine.statistics.state import FittedStatistics
from sparkenc._engine.transform import final_values
from sparkenc._engine.transform.formula import Formula
from sparkenc._engine.transform.lookup import get_inlining_budget, split_into_buckets
from sparkenc._engine.transform.stages import ComputedColumn


@dataclass(frozen=True)
class ValueBatches:
    """`arrays` has SQL for an array per formula, with an element per feature. `columns` read those elements."""

    arrays: dict[str, str]
    columns: list[ComputedColumn]


def batch_formulas(
    df: DataFrame, statistics: FittedStatistics, formulas: dict[int, dict[str, Formula]]
) -> ValueBatches:
    """Run a job for each formula that many features share. `formulas` has those that can be precomputed, by feature."""
    members: dict[tuple[str | None, tuple[str, ...]], dict[str, int]] = {}
    for feature_index, named in formulas.items():
        for name, formula in named.items():
            by_slot = tuple(final_values.bind_to_slots(formula, statistics))
            members.setdefault((final_values.find_slot_column(formula), by_slot), {})[name] = feature_index
    batches, remaining_values = ValueBatches({}, []), get_inlining_budget(df)
    for (slot_column, by_slot), features in members.items():
        tables = [statistics.tables[index] for index in features.values()]
        value_count = sum(table.cardinality for table in tables) * (1 + len(by_slot))
        if len(features) < PERFORMANCE.current.min_batched_features or value_count > remaining_values:
            continue
        # Two columns may have the same categories, so a key also gets the index of its feature in the batch.
        keys = np.concatenate([table.driver_keys ^ index for index, table in enumerate(tables)])
        sums = np.concatenate([table.driver_statistics for table in tables])
        rows = final_values.create_statistics_frame(df.sparkSession, "id", np.arange(len(keys)), sums, by_slot)
        result = rows.selectExpr("id", f"{sql.format_array(by_slot)} AS values")
        unseen = rows.sparkSession.range(-1, 0).selectExpr("id", final_values.bind_unseen(sql.format_array(by_slot)))
        if result.schema["values"].dataType.simpleString() != "array<double>" or len(np.unique(keys)) < len(keys):
            continue
        unseen_values, *values = collect_arrow(result.union(unseen)).sort_by("id")["values"].to_pylist()
        name = sql.name_internal("batch", len(batches.arrays))
        key_array = sql.format_array(map(name_key_column, features.values()))
        lookup = _format_lookup(keys, values, unseen_values, slot_column or "0")
        batches.arrays[name] = f"transform({key_array}, (key, index) -> {lookup})"
        batches.columns.extend(
            ComputedColumn(column, f"{name}[{i}]", [], len(name)) for i, column in enumerate(features)
        )
        remaining_values -= value_count
    return batches


def _format_lookup(keys: np.ndarray, values: list[list[float]], unseen_values: list[float], slot: str) -> str:
    """Each bucket starts with the values of an unseen category, which the position 0 of an unknown key selects."""
    buckets, key = split_into_buckets(keys), "coalesce(key ^ index, 0L)"  # A value of another type may have no key.
    bucket = f"int(pmod({key}, {len(buckets)}))"
    bucket_keys = format_constant_array([keys[each].tolist() for each in buckets], "array<long>")
    bucket_values = [unseen_values + [value for index in each for value in values[index]] for each in buckets]
    position = f"int(array_position({bucket_keys}[{bucket}], {key}))"
    return (
        f"{format_constant_array(bucket_values, 'array<double>')}[{bucket}][{position} * {len(unseen_values)} + {slot}]"
    )
