"""Collecting columns of any type as numeric features: one per scalar, and one per element of a vector or array."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pyspark.ml.linalg import VectorUDT
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F
from pyspark.sql import types as T

from sparkenc._config.audit import AUDIT_THRESHOLDS
from sparkenc._engine.spark.arrow import collect_arrow
from sparkenc._text import quote_identifier


@dataclass(frozen=True)
class Feature:
    """`values` at `row_indices`, and 0 in the other rows. `element` is empty for a scalar column."""

    column: str
    element: str
    values: np.ndarray
    row_indices: np.ndarray | slice


def collect_features(df: DataFrame, label_name: str, names: Iterable[str]) -> tuple[pd.Series, Iterator[Feature]]:
    """Return the labels, and the features of the columns `names`, from one read of `df`."""
    label = F.col(quote_identifier(label_name))
    is_numeric = isinstance(df.schema[label_name].dataType, T.NumericType)
    leaves = [leaf for name in names for leaf in _flatten_field(df.schema[name], F.col(quote_identifier(name)))]
    columns = [label.cast("double" if is_numeric else "string")]
    columns += [_convert_to_numbers(column, field.dataType) for field, column in leaves]
    labels, *arrays = collect_arrow(df.select(*(column.alias(f"c{i}") for i, column in enumerate(columns)))).columns
    fields = [field for field, _ in leaves]
    return labels.to_pandas(), (
        feature for field, array in zip(fields, arrays, strict=True) for feature in _split_into_features(field, array)
    )


def _flatten_field(field: T.StructField, column: Column) -> Iterator[tuple[T.StructField, Column]]:
    if not isinstance(field.dataType, T.StructType):
        yield field, column
        return
    for child in field.dataType:
        renamed = T.StructField(f"{field.name}.{child.name}", child.dataType, metadata=child.metadata)
        yield from _flatten_field(renamed, column.getField(child.name))


def _convert_to_numbers(column: Column, data_type: T.DataType) -> Column:
    """Return a double, or a struct of `values` and their `indices`, which are null if the values are dense."""
    if isinstance(data_type, VectorUDT):
        return F.struct(*(F.unwrap_udt(column)[name].alias(name) for name in ("indices", "values")))
    if isinstance(data_type, T.ArrayType) and isinstance(data_type.elementType, T.NumericType):
        return F.struct(F.lit(None).cast("array<int>").alias("indices"), column.cast("array<double>").alias("values"))
    # Other types keep only their equality.
    is_ordered = isinstance(data_type, T.NumericType | T.BooleanType)
    return (column if is_ordered else F.xxhash64(column.cast("string"))).cast("double")


def _split_into_features(field: T.StructField, array: pa.ChunkedArray) -> Iterator[Feature]:
    if not pa.types.is_struct(array.type):
        yield Feature(field.name, "", array.to_numpy(), slice(None))
        return
    sparse_indices, value_lists = array.flatten()
    values = pc.list_flatten(value_lists).to_numpy()
    lengths = pc.list_value_length(value_lists).fill_null(0).to_numpy()
    row_indices = np.repeat(np.arange(len(lengths)), lengths)
    element_indices = np.arange(len(values)) - (lengths.cumsum() - lengths)[row_indices]
    element_indices[sparse_indices.is_valid().to_numpy()[row_indices]] = pc.list_flatten(sparse_indices).to_numpy()

    attribute_groups = field.metadata.get("ml_attr", {}).get("attrs", {}).values()
    element_names = {item["idx"]: item["name"] for group in attribute_groups for item in group if "name" in item}
    nonzero = np.flatnonzero(values != 0)
    order = nonzero[np.argsort(element_indices[nonzero], kind="stable")]
    for index, start, count in zip(
        *np.unique(element_indices[order], return_index=True, return_counts=True), strict=True
    ):
        if count >= AUDIT_THRESHOLDS.current.min_nonzero_rows_per_element:
            entries = order[start : start + count]
            yield Feature(field.name, element_names.get(index, str(index)), values[entries], row_indices[entries])
