"""Joining rows to tables on one long key."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame

from sparkenc._config.performance import PERFORMANCE
from sparkenc._engine.spark import sql
from sparkenc._engine.spark.arrow import create_from_arrow
from sparkenc._engine.spark.capabilities import is_connect
from sparkenc._engine.spark.joins import join_split_table
from sparkenc._engine.spark.plans import MAX_CODEGEN_FIELDS
from sparkenc._engine.spark.search import format_constant_array
from sparkenc._engine.statistics.tables import CategoryTable, create_list_array, narrow_values

_KEYS_PER_BUCKET = 4


@dataclass(frozen=True)
class Lookup:
    """Adds the column `name`: the array of values under the SQL `key`, or null.

    With `is_array`, the key and the result are arrays of such. `distributed_rows` has further rows as `k` and `n`.
    """

    name: str
    key: str
    driver_keys: np.ndarray
    driver_values: np.ndarray
    distributed_rows: DataFrame | None = None
    is_array: bool = False

    @classmethod
    def from_table(
        cls, name: str, key: str, table: CategoryTable, indices: list[int], is_array: bool = False
    ) -> "Lookup":
        """Return a lookup of the statistics at `indices`."""
        distributed = table.distributed_rows
        if distributed is not None:
            distributed = distributed.selectExpr("k", f"{sql.format_array(f'n[{index}]' for index in indices)} AS n")
        return cls(name, key, table.driver_keys, table.driver_statistics.take(indices, axis=1), distributed, is_array)

    @property
    def value_count(self) -> int:
        return self.driver_keys.size + self.driver_values.size


@dataclass(frozen=True)
class LookupCosts:
    """Estimates of the size of the rows. Asking a Connect DataFrame for its columns would send its whole plan."""

    row_count: int = 0
    field_count: int = 0


def attach_lookups(df: DataFrame, lookups: list[Lookup], costs: LookupCosts, budget_share: float = 1.0) -> DataFrame:
    """Inline small tables into the query and join the others. `budget_share` is their part of the query's lookups."""
    thresholds = PERFORMANCE.current
    max_table_values = thresholds.broadcast_job_cost_values
    if costs.field_count > MAX_CODEGEN_FIELDS:
        max_table_values += costs.row_count * costs.field_count // thresholds.field_copies_per_inlined_value
    inlined, remaining_values = {}, budget_share * get_inlining_budget(df)
    for lookup in sorted(lookups, key=lambda lookup: lookup.value_count):
        if lookup.is_array:
            inlined[lookup.name] = f"transform({lookup.key}, x -> {_format_inlined(lookup, 'x')})"
        elif lookup.distributed_rows is None and lookup.value_count <= min(max_table_values, remaining_values):
            inlined[lookup.name] = _format_inlined(lookup, lookup.key)
            remaining_values -= lookup.value_count
        else:
            df = _join_table(df, lookup)
    return df.selectExpr("*", *sql.format_aliases(inlined)) if inlined else df


def get_inlining_budget(df: DataFrame) -> int:
    thresholds = PERFORMANCE.current
    return thresholds.max_connect_inlined_values if is_connect(df) else thresholds.max_inlined_values


def split_into_buckets(keys: np.ndarray) -> list[np.ndarray]:
    """Return the indices of the keys in each bucket of a hash table. The bucket is the key modulo their number."""
    bucket_count = len(keys) // _KEYS_PER_BUCKET + 1
    order = np.argsort(keys % bucket_count, kind="stable")
    return np.split(order, np.searchsorted(keys[order] % bucket_count, np.arange(1, bucket_count)))


def _format_inlined(lookup: Lookup, key: str) -> str:
    """Return a search in a hash table of constant arrays. Spark would search a constant map linearly."""
    buckets = split_into_buckets(lookup.driver_keys)

    def format_bucket(values: np.ndarray, element_type: str) -> str:
        constant = format_constant_array([values[each].tolist() for each in buckets], f"array<{element_type}>")
        return f"{constant}[int(pmod({key}, {len(buckets)}))]"

    position = f"int(array_position({format_bucket(lookup.driver_keys, 'long')}, {key})) - 1"
    return f"get({format_bucket(lookup.driver_values, 'array<double>')}, {position})"


def _join_table(df: DataFrame, lookup: Lookup) -> DataFrame:
    values = narrow_values(lookup.driver_values)
    table = create_from_arrow(df.sparkSession, pa.table({"k": lookup.driver_keys, "n": create_list_array(values)}))
    return join_split_table(df, lookup.key, lookup.name, table, lookup.distributed_rows)
