"""The product with X'WX as one pass over the rows, for all features and systems: look up, add, and aggregate."""

from itertools import cycle
from types import SimpleNamespace

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from sparkenc._config.effects import EFFECTS
from sparkenc._engine.spark import sql
from sparkenc._engine.spark.arrow import collect_arrow, create_from_arrow
from sparkenc._engine.spark.joins import join_split_table
from sparkenc._engine.spark.plans import union_all
from sparkenc._engine.statistics.effects.categories import EffectCategories
from sparkenc._engine.statistics.effects.rows import format_id_array, format_slot_weight, name_id_column
from sparkenc._engine.statistics.effects.vectors import CategoryVectors, Formulas


class PassVectors(CategoryVectors):
    """Vectors on the driver. Each pass broadcasts one, and collects a sum per category."""

    def __init__(self, rows: DataFrame, categories: EffectCategories) -> None:
        weights = categories.extract_driver_sums("weight")
        super().__init__(weights, categories.extract_driver_sums("total"), categories.bounds)
        self._rows, self._categories = rows, categories

    def multiply_gram(self, source_name: str, result_name: str) -> None:
        self._store_driver_products(self._aggregate_products(source_name, {}), result_name)

    def _aggregate_products(self, source_name: str, further_entries: dict[int, DataFrame]) -> DataFrame:
        """Return `id` and a column per system. `further_entries` has the distributed values by feature index."""
        categories, names = self._categories, self._categories.system_names
        # One table for all features, which Spark broadcasts once.
        entries = create_from_arrow(self._rows.sparkSession, categories.create_driver_table(self.arrays[source_name]))
        entries = entries.selectExpr("id", sql.format_call("struct", names))
        is_wide = len(categories.feature_indices) > EFFECTS.current.max_joins_per_pass
        predictions = (self._predict_by_grouping if is_wide else self._predict_by_joins)(entries, further_entries)
        exploded = predictions.selectExpr("explode_outer(ids) AS id", *names)
        return exploded.groupBy("id").agg(*(F.sum(name).alias(name) for name in names))

    def _predict_by_joins(self, entries: DataFrame, further_entries: dict[int, DataFrame]) -> DataFrame:
        """Return `ids` and the weighted prediction per system, with a join per feature and no regrouping."""
        categories, names = self._categories, self._categories.system_names
        kept_names = [*map(name_id_column, categories.feature_indices), "weight", "fold"]
        rows = self._rows.selectExpr(*kept_names, *(f"0D AS {name}" for name in names))
        partial_sums = [f"{name} + coalesce(entry.{name}, 0D) AS {name}" for name in names]
        for index in categories.feature_indices:
            rows = join_split_table(rows, name_id_column(index), "entry", entries, further_entries.get(index))
            rows = rows.selectExpr(*kept_names, *partial_sums)
        amounts = [f"{weight} * {name} AS {name}" for name, weight in self._format_weights().items()]
        return rows.selectExpr(f"{format_id_array(categories)} AS ids", *amounts)

    def _predict_by_grouping(self, entries: DataFrame, further_entries: dict[int, DataFrame]) -> DataFrame:
        """Return the same with one join, summed over equal `ids`. This takes a shuffle, but the plan stays short."""
        rows = self._rows.selectExpr(f"{format_id_array(self._categories)} AS ids", "weight", "fold")
        rare_entries = union_all(further_entries.values()) if further_entries else None
        rows = join_split_table(rows.selectExpr("*", "explode_outer(ids) AS id"), "id", "entry", entries, rare_entries)
        sums = {name: f"sum({weight} * coalesce(entry.{name}, 0D))" for name, weight in self._format_weights().items()}
        return rows.groupBy("ids").agg(*map(F.expr, sql.format_aliases(sums)))

    def _format_weights(self) -> dict[str, str]:
        """Return SQL for a row's weight, by system name."""
        return dict(zip(self._categories.system_names, cycle(map(format_slot_weight, self._categories.slots))))

    def _store_driver_products(self, products: DataFrame, result_name: str) -> None:
        table = collect_arrow(products).drop_null()
        elements = self._categories.find_elements(table["id"].to_numpy())
        is_known = elements >= 0  # Rows under new folds may have unseen categories.
        self.arrays[result_name] = np.zeros_like(self.arrays["weight"])
        for values, name in zip(self.arrays[result_name], self._categories.system_names, strict=True):
            values[elements[is_known]] = table[name].to_numpy()[is_known]


class DistributedVectors(PassVectors):
    """The elements of categories that are not on the driver are in `frame`, as a row per id and system."""

    def __init__(self, rows: DataFrame, categories: EffectCategories) -> None:
        super().__init__(rows, categories)
        self.frame = categories.select_distributed_sums()

    def assign_vectors(self, formulas: Formulas, **constants: np.ndarray) -> None:
        self.frame = self.frame.withColumns(formulas(self._create_namespace(constants)))
        super().assign_vectors(formulas, **constants)

    def sum_by_feature(self, formulas: Formulas, **constants: np.ndarray) -> dict[str, np.ndarray]:
        sums = super().sum_by_feature(formulas, **constants)
        aggregates = [F.sum(term).alias(name) for name, term in formulas(self._create_namespace(constants)).items()]
        for row in self.frame.groupBy("feature", "system").agg(*aggregates).collect():
            for name, values in sums.items():
                values[row.feature, row.system] += row[name]
        return sums

    def multiply_gram(self, source_name: str, result_name: str) -> None:
        categories, statistics = self._categories, self._categories.statistics
        products = self._aggregate_products(source_name, self.select_entries(source_name))
        # A checkpoint would keep the size estimate of the joins, whose digits multiply with each iteration.
        products = statistics.store_rows(products) if statistics.state_directory else products.cache()
        try:
            driver_ids = create_from_arrow(products.sparkSession, pa.table({"id": categories.driver_ids.to_numpy()}))
            self._store_driver_products(products.join(F.broadcast(driver_ids), "id", "left_semi"), result_name)
            values = sql.format_array(categories.system_names)
            by_system = products.selectExpr("id", f"posexplode({values}) AS (system, {result_name})")
            joined = self.frame.drop(result_name).join(by_system, ["id", "system"], "left")
            self.frame = statistics.store_rows(joined.fillna(0.0, [result_name]))
        finally:
            if not statistics.state_directory:
                products.unpersist()

    def select_entries(self, name: str) -> dict[int, DataFrame]:
        """Return, for each distributed feature, `id` and `entry`: a struct with a vector's value per system."""
        categories = self._categories
        members = [f"max(IF(system = {i}, {name}, NULL)) AS {each}" for i, each in enumerate(categories.system_names)]
        entry = F.expr(f"{sql.format_call('struct', members)} AS entry")
        return {
            index: self.frame.where(f"feature = {position}").groupBy("id").agg(entry)
            for position, (index, table) in enumerate(categories.tables.items())
            if table.distributed_rows is not None
        }

    def _create_namespace(self, constants: dict[str, np.ndarray]) -> SimpleNamespace:
        columns = {name: F.col(name) for name in self.arrays}
        for name, values in constants.items():
            literals = sql.format_array(map(sql.format_double, np.broadcast_to(values, self.constant_shape).flat))
            columns[name] = F.expr(f"{literals}[feature * {self._categories.system_count} + system]")
        return SimpleNamespace(**columns)
