"""Moving Arrow tables between the driver and Spark, without Python workers and within the message size limits."""

import uuid
import weakref
from collections.abc import Iterator
from typing import Any

import pyarrow as pa
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql.pandas.types import from_arrow_schema, to_arrow_schema

from sparkenc._config.performance import PERFORMANCE
from sparkenc._engine.spark import sql
from sparkenc._engine.spark.capabilities import is_connect, read_byte_setting, supports_arrow_tables
from sparkenc._engine.spark.plans import union_all
from sparkenc._engine.spark.row_order import ROW_INDEX_BITS

_MESSAGE_OVERHEAD_FACTOR = 4  # Spark's row format takes up to this many times the bytes of Arrow.
_PARTITION_IMBALANCE_FACTOR = 2  # Adaptive execution merges partitions to at least half of a target size.
_UNREFERENCED_VIEWS: weakref.WeakKeyDictionary[SparkSession, list[str]] = weakref.WeakKeyDictionary()


def collect_arrow(df: DataFrame) -> pa.Table:
    if hasattr(type(df), "toArrow"):
        return df.toArrow()
    private_api: Any = df
    if is_connect(df):
        return private_api._to_table()[0]
    batches = private_api._collect_as_arrow()
    return pa.Table.from_batches(batches) if batches else to_arrow_schema(df.schema).empty_table()


def collect_at_most(df: DataFrame, row_limit: int) -> pa.Table:
    """Return the rows of `df.limit(row_limit)`. `df` should come from `share_shuffle`, since it may be read twice.

    `limit` would shuffle the rows into one task, so on classic Spark each partition first gets a limit of its own.
    """
    partition_count = 1 if is_connect(df) else df.rdd.getNumPartitions()
    if partition_count > 1:
        partition_limit = _PARTITION_IMBALANCE_FACTOR * row_limit // partition_count
        indexed = df.selectExpr("*", f"monotonically_increasing_id() & {2**ROW_INDEX_BITS - 1}L AS row_index")
        rows = collect_arrow(indexed.where(f"row_index <= {partition_limit}L"))
        if len(rows) >= row_limit or partition_limit not in rows["row_index"].to_numpy():
            return rows.select(df.columns).slice(0, row_limit)
    return collect_arrow(df.limit(row_limit))


def create_from_arrow(spark: SparkSession, table: pa.Table) -> DataFrame:
    """Return a DataFrame of `table`. A task carries its part of the data, so a large table is sent in chunks."""
    if not len(table):
        fields = from_arrow_schema(table.schema)
        return spark.range(0).selectExpr(*(f"CAST(NULL AS {f.dataType.simpleString()}) AS {f.name}" for f in fields))
    thresholds = PERFORMANCE.current
    if table.nbytes <= thresholds.max_connect_plan_table_bytes:
        return _create_chunk(spark, table)
    max_task_bytes = read_byte_setting(spark, "spark.rpc.message.maxSize", "128", default_unit="m")
    max_chunk_bytes = min(thresholds.max_upload_chunk_bytes, max_task_bytes // _MESSAGE_OVERHEAD_FACTOR)
    chunks = (_create_chunk(spark, chunk) for chunk in _split_by_bytes(table, max_chunk_bytes))
    return union_all(map(_store_on_server, chunks) if is_connect(spark) else chunks)


def _split_by_bytes(table: pa.Table, max_bytes: int) -> Iterator[pa.Table]:
    if table.nbytes <= max_bytes or len(table) == 1:
        yield table
    else:
        yield from _split_by_bytes(table.slice(0, len(table) // 2), max_bytes)
        yield from _split_by_bytes(table.slice(len(table) // 2), max_bytes)


def _create_chunk(spark: SparkSession, table: pa.Table) -> DataFrame:
    if not supports_arrow_tables(spark):
        schema = from_arrow_schema(table.schema)
        if is_connect(spark):
            return spark.createDataFrame(table.to_pandas(), schema)
        # Classic 3.5 takes this path only under a setting that is off by default and that belongs to the user.
        private_api: Any = spark
        return private_api._create_from_pandas_with_arrow(table.to_pandas(), schema, "UTC")
    thresholds = PERFORMANCE.current
    if len(table) <= thresholds.min_packed_rows:
        return spark.createDataFrame(table)
    # The planner traverses every row of a local relation many times, so rows are packed into a few arrays.
    starts = range(0, len(table), max(1, len(table) * thresholds.packed_row_bytes // table.nbytes))
    rows = pa.StructArray.from_arrays([column.combine_chunks() for column in table.columns], table.column_names)
    packed = pa.ListArray.from_arrays([*starts, len(table)], rows)
    return spark.createDataFrame(pa.table({"packed": packed})).selectExpr("inline(packed)")


def _store_on_server(df: DataFrame) -> DataFrame:
    """Return `df` through a temporary view, because a Connect plan would carry the data in every request.

    The view is dropped at the first upload after the last plan that refers to it is garbage collected.
    """
    spark, view_name = df.sparkSession, sql.name_internal(uuid.uuid4().hex)
    unreferenced_views = _UNREFERENCED_VIEWS.setdefault(spark, [])
    while unreferenced_views:
        spark.catalog.dropTempView(unreferenced_views.pop())
    df.createTempView(view_name)
    view: Any = spark.table(view_name)
    weakref.finalize(view._plan, unreferenced_views.append, view_name)
    return view
