"""Vector outputs, created in the JVM.

JSON is the only way from SQL to a sparse vector, and parsing it for every row is slow. So each possible one-hot
vector is parsed once, and rows look theirs up.
"""

import json
from typing import Any

from pyspark.ml.feature import VectorAssembler
from pyspark.ml.linalg import VectorUDT
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F
from pyspark.sql.types import ArrayType

from sparkenc._config.performance import PERFORMANCE
from sparkenc._engine.schema.columns import ColumnResolver
from sparkenc._engine.schema.naming import build_prefix

_VECTOR_ARRAY = ArrayType(VectorUDT())


def build_multi_hot(indices: str, size: int) -> Column:
    """`indices` is SQL for an array, in which -1 stands for no index."""
    ordered = f"array_sort(array_distinct(array_remove({indices}, -1)))"
    members = f"0 AS type, {size} AS size, {ordered} AS indices, array_repeat(1D, size({ordered})) AS values"
    return F.from_json(F.expr(f"to_json(array(struct({members})))"), _VECTOR_ARRAY)[0]


def build_one_hot(df: DataFrame, index_column: str, size: int) -> tuple[DataFrame, Column]:
    """Return `df` with the internal columns that the vector needs, and the vector."""
    thresholds = PERFORMANCE.current
    if size <= thresholds.max_inlined_vector_size:
        all_indices = [[], *([index] for index in range(size))]
        vectors = [{"type": 0, "size": size, "indices": each, "values": [1.0] * len(each)} for each in all_indices]
        return df, F.from_json(F.lit(json.dumps(vectors)), _VECTOR_ARRAY)[F.expr(f"{index_column} + 1")]
    if size > thresholds.max_broadcast_vector_size:
        return df, build_multi_hot(f"array({index_column})", size)
    key, vector = f"{index_column}_key", f"{index_column}_vector"
    table = df.sparkSession.range(-1, size).select(
        F.expr(f"id AS {key}"), build_multi_hot("array(int(id))", size).alias(vector)
    )
    return df.join(F.broadcast(table), F.expr(f"bigint({index_column}) = {key}"), "left"), F.col(vector)


def build_metadata(size: int, attribute_names: list[str] | None) -> dict[str, Any]:
    """Return the metadata from which `VectorAssembler` takes the size, without reading a row, and the names."""
    attributes = [{"idx": index, "name": name} for index, name in enumerate(attribute_names or [])]
    return {"ml_attr": {"num_attrs": size} | ({"attrs": {"binary": attributes}} if attributes else {})}


def assemble_vector(df: DataFrame, input_names: list[str], output_name: str) -> DataFrame:
    """Add a vector of the columns `input_names`, in which a null is NaN."""
    # The assembler takes neither dotted names nor nested fields, so those get a copy.
    copies = {name: f"_{build_prefix([name])}_copy" for name in input_names if build_prefix([name]) != name}
    columns = ColumnResolver(df)
    values = {name: columns.resolve_column(name, "numericCols")[0] for name in input_names}
    df = df.select("*", *(F.expr(values[name]).alias(copy) for name, copy in copies.items()))
    assembler = VectorAssembler(inputCols=[copies.get(name, name) for name in input_names], outputCol=output_name)
    return assembler.setHandleInvalid("keep").transform(df).drop(*copies.values())
