"""Inspecting query plans, and controlling what the optimizer does with them."""

import re
import weakref
from collections.abc import Iterable
from functools import reduce
from typing import Any

from pyspark.sql import DataFrame

from sparkenc._engine.spark import sql
from sparkenc._engine.spark.capabilities import is_connect

MAX_CODEGEN_FIELDS = 100  # Spark generates no whole-stage code for wider rows.
_BARRIER = sql.name_internal("barrier")
_OPERATOR = re.compile(r"^[ +:*()\d-]*((?:Scan )?[A-Za-z]+)", re.MULTILINE)
_ROW_OPERATORS: weakref.WeakKeyDictionary[DataFrame, list[str]] = weakref.WeakKeyDictionary()


def get_physical_plan(df: DataFrame) -> str:
    """Return what `explain` prints. Capturing standard output would not be thread-safe."""
    private_api: Any = df
    if is_connect(df):
        return private_api._explain_string()
    return private_api._jdf.queryExecution().executedPlan().toString()


def list_operators(df: DataFrame) -> list[str]:
    """Return the names of the physical operators, from the root to the leaves and from left to right."""
    return _OPERATOR.findall(get_physical_plan(df))


def list_row_operators(df: DataFrame) -> list[str]:
    """Return the operators that make the rows of `df`, without those that only compute its columns."""
    if df not in _ROW_OPERATORS:
        _ROW_OPERATORS[df] = list_operators(df.selectExpr("0"))
    return _ROW_OPERATORS[df]


def is_local_data(df: DataFrame) -> bool:
    """Return whether the rows of `df`, apart from tables joined to them, may come from `createDataFrame`."""
    return not df.isStreaming and _list_sources(df)[:1] in (["LocalTableScan"], ["Scan ExistingRDD"])


def is_columnar_scan(df: DataFrame) -> bool:
    """Return whether `df` only projects columnar files, so that its cost is that of the selected columns."""
    plan = get_physical_plan(df)
    cheap_operators = {"Project", "Filter", "Union", "ColumnarToRow", "FileScan"}
    return set(_OPERATOR.findall(plan)) <= cheap_operators and "Batched: false" not in plan


def add_barrier(df: DataFrame) -> DataFrame:
    """Return the same rows behind an operator that the optimizer neither evaluates nor merges with others."""
    return df.selectExpr("*", f"explode(array(0)) AS {_BARRIER}").drop(_BARRIER)


def keep_on_executors(df: DataFrame) -> DataFrame:
    """Stop the optimizer from interpreting projections of a local relation on the driver.

    It would do so in one thread and before constant folding, so it would parse an inlined table once per row.
    Other DataFrames get no barrier, which decodes every column of every row.
    """
    return add_barrier(df) if df.isStreaming or "LocalTableScan" in _list_sources(df) else df


def union_all(dfs: Iterable[DataFrame]) -> DataFrame:
    return reduce(lambda upper, lower: upper.union(lower), dfs)


def _list_sources(df: DataFrame) -> list[str]:
    """Return the leaf operators from left to right. A cached plan is followed to its own sources."""
    leaves = [name for name in list_row_operators(df) if "Scan" in name or name == "Range"]
    return [name for name in leaves if name != "InMemoryTableScan"]
