"""The categories that get an effect, as elements of the solver's vectors.

A category's id is its key XOR its feature's index, so one column identifies the categories of all features. The
infrequent categories of a feature are one category with the key 0.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
import pyarrow as pa
from pyspark.sql import DataFrame

from sparkenc._engine.spark import sql
from sparkenc._engine.spark.plans import union_all
from sparkenc._engine.statistics.layout import CODE_INDEX, INFREQUENT_CODE
from sparkenc._engine.statistics.state import FittedStatistics
from sparkenc._engine.statistics.tables import CategoryTable

IS_INFREQUENT = f"n[{CODE_INDEX}] = {INFREQUENT_CODE}"


@dataclass(frozen=True)
class EffectCategories:
    """The categories of `feature_indices`. There is a system per response and slot, with the slots adjacent."""

    statistics: FittedStatistics
    feature_indices: list[int]
    slots: list[int]

    @property
    def tables(self) -> dict[int, CategoryTable]:
        return {index: self.statistics.tables[index] for index in self.feature_indices}

    @property
    def system_count(self) -> int:
        return len(self.statistics.layout.responses) * len(self.slots)

    @property
    def is_distributed(self) -> bool:
        return any(table.distributed_rows is not None for table in self.tables.values())

    @cached_property
    def driver_ids(self) -> pd.Index:
        """The ids of the categories on the driver, in the order of the vectors' elements."""
        return pd.Index(np.concatenate(self._driver_ids_by_feature))

    @property
    def bounds(self) -> np.ndarray:
        return np.cumsum([0, *map(len, self._driver_ids_by_feature)])

    def list_statistic_indices(self, measure_name: str) -> list[int]:
        """Return, per system, the index in a table row of the measure "weight", "total" or "effect"."""
        layout = self.statistics.layout
        return [layout.get_index(getattr(each, measure_name), slot) for each in layout.responses for slot in self.slots]

    def find_elements(self, ids: np.ndarray) -> np.ndarray:
        """Return the index of each id in the driver's vectors, or -1."""
        return self.driver_ids.get_indexer(ids)

    def extract_driver_sums(self, measure_name: str) -> np.ndarray:
        """Return the vector of one measure, for the categories on the driver."""
        indices, sums = self.list_statistic_indices(measure_name), np.empty((self.system_count, len(self.driver_ids)))
        for feature_index, table in self.tables.items():
            elements = self.find_elements(compute_driver_ids(table, feature_index))
            sums[:, elements] = table.driver_statistics[:, indices].T
            if table.has_infrequent:
                sums[:, self.driver_ids.get_loc(feature_index)] = table.infrequent_totals[indices]
        return sums

    def select_distributed_sums(self) -> DataFrame:
        """Return `id`, `system`, `weight`, `total` and `feature`, an index into `feature_indices`."""
        indices = zip(self.list_statistic_indices("weight"), self.list_statistic_indices("total"), strict=True)
        sums = sql.format_array(
            f"struct({system} AS system, n[{weight}] AS weight, n[{total}] AS total)"
            for system, (weight, total) in enumerate(indices)
        )
        return union_all(
            table.distributed_rows.where(f"NOT {IS_INFREQUENT}").selectExpr(
                f"k ^ {feature_index}L AS id", f"{position} AS feature", f"inline({sums})"
            )
            for position, (feature_index, table) in enumerate(self.tables.items())
            if table.distributed_rows is not None
        )

    def create_driver_table(self, vector: np.ndarray) -> pa.Table:
        """Return `id` and a column per system."""
        return pa.table({"id": self.driver_ids.to_numpy(), **dict(zip(self.system_names, vector, strict=True))})

    @property
    def system_names(self) -> list[str]:
        return [f"system_{system}" for system in range(self.system_count)]

    @cached_property
    def _driver_ids_by_feature(self) -> list[np.ndarray]:
        """Sorted, so that the order in which tasks finished does not change the rounding."""
        return [
            np.union1d(compute_driver_ids(table, index), np.array([index] * table.has_infrequent, np.int64))
            for index, table in self.tables.items()
        ]


def compute_driver_ids(table: CategoryTable, feature_index: int) -> np.ndarray:
    """Return the id of each of the table's rows on the driver."""
    return np.where(table.driver_statistics[:, CODE_INDEX] == INFREQUENT_CODE, 0, table.driver_keys) ^ feature_index
