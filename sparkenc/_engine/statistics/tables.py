"""A feature's table of statistics.

A row has the feature index `c`, the category's 64-bit key `k`, its values as text `v`, and its statistics `n`,
which `layout.py` describes.
"""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyspark.sql import DataFrame, SparkSession

from sparkenc._engine.spark.arrow import create_from_arrow
from sparkenc._engine.spark.plans import add_barrier, union_all
from sparkenc._engine.statistics.layout import CODE_INDEX

TABLE_SCHEMA = pa.schema({"c": pa.int32(), "k": pa.int64(), "v": pa.list_(pa.string()), "n": pa.list_(pa.float64())})


@dataclass(frozen=True)
class CategoryTable:
    """`driver_rows` has all categories, or the frequent ones if `distributed_rows` has the rest.

    `totals` sums the statistics of all categories, and `infrequent_totals` those of the infrequent ones, which
    share their statistics. `frequent_code_count` is one more than the highest code in the table.
    """

    driver_rows: pa.Table
    distributed_rows: DataFrame | None
    cardinality: int
    frequent_code_count: int
    totals: np.ndarray
    infrequent_totals: np.ndarray

    @property
    def has_infrequent(self) -> bool:
        """The codes are summed too. The count can be zero, for categories that a shared vocabulary added."""
        return bool(self.infrequent_totals[CODE_INDEX])

    @property
    def code_count(self) -> int:
        """The number of codes, with that of the infrequent categories. It is also the code of an unseen category."""
        return self.frequent_code_count + self.has_infrequent

    @property
    def driver_keys(self) -> np.ndarray:
        return self.driver_rows["k"].to_numpy()

    @property
    def driver_statistics(self) -> np.ndarray:
        return extract_statistics(self.driver_rows, len(self.totals))


def create_table_frame(spark: SparkSession, tables: Iterable[CategoryTable]) -> DataFrame:
    """Return all rows of `tables` as one DataFrame."""
    tables = list(tables)
    driver_rows = pa.concat_tables([TABLE_SCHEMA.empty_table(), *(table.driver_rows for table in tables)])
    distributed = [table.distributed_rows for table in tables if table.distributed_rows is not None]
    return union_all([add_barrier(create_from_arrow(spark, driver_rows)), *distributed])


def extract_statistics(rows: pa.Table, width: int) -> np.ndarray:
    return pc.list_flatten(rows["n"]).to_numpy().reshape(-1, width)


def create_list_array(matrix: np.ndarray) -> pa.Array:
    row_count, width = matrix.shape
    return pa.ListArray.from_arrays(np.arange(row_count + 1, dtype=np.int32) * width, matrix.ravel())


def narrow_values(values: np.ndarray) -> np.ndarray:
    """Return `values` in single precision if that is exact, as it is for counts and for sums of integer labels."""
    values = np.ascontiguousarray(values)  # A column of a matrix would be gathered twice.
    with np.errstate(over="ignore"):
        narrowed = values.astype(np.float32)
    return narrowed if np.array_equal(narrowed, values) else values
