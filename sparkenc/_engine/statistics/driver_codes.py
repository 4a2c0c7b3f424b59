"""The codes of `codes.assign_codes` for a table that is wholly on the driver, which need no job."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sparkenc._derivations import Bins
from sparkenc._engine.schema.spec import FitSpec
from sparkenc._engine.statistics.codes import CodeAssignment, has_numeric_order
from sparkenc._engine.statistics.layout import CODE_INDEX, COUNT_INDEX, INFREQUENT_CODE, MISSING_CODE
from sparkenc._engine.statistics.materialization import create_driver_table
from sparkenc._engine.statistics.tables import CategoryTable, create_list_array


def assign_driver_codes(
    table: CategoryTable, spec: FitSpec, feature_index: int, assignment: CodeAssignment, row_count: int
) -> CategoryTable:
    """Return the table with codes. A `minCount` below 1 is a share of `row_count`."""
    statistics, has_codes = table.driver_statistics.copy(), feature_index in assignment.feature_indices
    counts, values = statistics[:, COUNT_INDEX], _read_sort_keys(table, spec, feature_index)
    is_missing = np.zeros(len(counts), bool)
    for column in values.columns if has_codes and spec.handle_missing != "category" else []:
        is_missing |= column.is_null().to_numpy()
    by_value = pc.sort_indices(values, [(name, "ascending") for name in values.column_names]).to_numpy()
    by_value = by_value[~is_missing[by_value]]
    by_count = by_value[np.argsort(-counts[by_value], kind="stable")]
    min_count = spec.get_min_count(feature_index)
    is_infrequent = counts / (row_count if min_count < 1 else 1) < min_count
    if spec.max_categories and len(by_count) > spec.max_categories:
        is_infrequent[by_count[spec.max_categories - 1 :]] = True
    codes = np.where(is_missing, MISSING_CODE, np.where(is_infrequent, INFREQUENT_CODE, 0))
    if assignment.feature_indices:
        order = by_count if assignment.order == "frequency" else by_value
        order = order[~is_infrequent[order]]
        codes[order] = np.arange(len(order))
    statistics[:, CODE_INDEX] = codes
    rows = table.driver_rows.select(["c", "k", "v"]).append_column("n", create_list_array(statistics))
    return create_driver_table(rows, statistics.shape[1])


def _read_sort_keys(table: CategoryTable, spec: FitSpec, feature_index: int) -> pa.Table:
    """Return each value of the categories in a type that sorts as its column does."""
    keys = {}
    for position, column in enumerate(spec.get_inputs(feature_index)):
        texts, sort_type = pc.list_element(table.driver_rows["v"], position), pa.string()
        if isinstance(column.derivation, Bins):  # By the lower edge.
            texts, sort_type = pc.replace_substring_regex(texts, "^.|,.*", ""), pa.float64()
        elif column.sql_type.startswith("decimal"):
            sort_type = pa.decimal128(*map(int, column.sql_type.removeprefix("decimal(").removesuffix(")").split(",")))
        elif has_numeric_order(column):
            sort_type = pa.float64() if column.sql_type in ("float", "double") else pa.int64()
        keys[str(position)] = texts.cast(sort_type)
    return pa.table(keys)
