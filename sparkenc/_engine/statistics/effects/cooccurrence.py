"""X'WX as the summed weights of each pair of categories. If those fit the driver, iterations need no Spark job."""

from itertools import combinations

import numpy as np
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from sparkenc._config.effects import EFFECTS
from sparkenc._engine.spark.arrow import collect_arrow
from sparkenc._engine.statistics.effects.categories import EffectCategories
from sparkenc._engine.statistics.effects.rows import format_id_array, format_slot_weight
from sparkenc._engine.statistics.effects.vectors import CategoryVectors
from sparkenc._engine.statistics.materialization import get_driver_byte_limit

_ID_PAIR_BYTES, _WEIGHT_BYTES = 16, 8


def can_collect_cooccurrences(rows: DataFrame, categories: EffectCategories, row_count: int) -> bool:
    """Return whether the pairs fit the driver's budget. This runs a job unless the cardinalities decide it."""
    thresholds, bounds = EFFECTS.current, categories.bounds
    cardinality_pairs = list(combinations(np.diff(bounds).tolist(), 2))
    has_few_features = len(categories.feature_indices) <= thresholds.max_cooccurrence_features
    has_few_rows = row_count * len(cardinality_pairs) <= thresholds.max_cooccurrence_exploded_rows
    if categories.is_distributed or not (has_few_features or has_few_rows):
        return False
    max_pair_count = get_driver_byte_limit(rows.sparkSession) / (_ID_PAIR_BYTES + _WEIGHT_BYTES * len(categories.slots))
    if sum(min(first * second, row_count) for first, second in cardinality_pairs) <= max_pair_count:
        return True
    if sum(map(max, cardinality_pairs)) > max_pair_count:
        return False
    pair_counts = _explode_pairs(rows, categories).selectExpr("approx_count_distinct(xxhash64(first, second))")
    return pair_counts.collect()[0][0] <= max_pair_count


class CooccurrenceVectors(CategoryVectors):
    """Construction runs the one aggregation."""

    def __init__(self, rows: DataFrame, categories: EffectCategories) -> None:
        weights = categories.extract_driver_sums("weight")
        super().__init__(weights, categories.extract_driver_sums("total"), categories.bounds)
        sums = [F.expr(f"sum({format_slot_weight(slot)}) AS slot_{slot}") for slot in categories.slots]
        pairs = collect_arrow(_explode_pairs(rows, categories).groupBy("first", "second").agg(*sums).dropna())
        first, second = (categories.find_elements(pairs[name].to_numpy()) for name in ("first", "second"))
        order = np.argsort(first * len(categories.driver_ids) + second)
        order = order[np.minimum(first, second)[order] >= 0]  # Rows under new folds may have unseen categories.
        self._first, self._second = first[order], second[order]
        self._pair_weights = [pairs[f"slot_{slot}"].to_numpy()[order] for slot in categories.slots]

    def multiply_gram(self, source_name: str, result_name: str) -> None:
        source = self.arrays[source_name]
        products = self.arrays["weight"] * source
        for system, (values, product) in enumerate(zip(source, products, strict=True)):
            pair_weights = self._pair_weights[system % len(self._pair_weights)]
            product += np.bincount(self._first, pair_weights * values[self._second], len(values))
            product += np.bincount(self._second, pair_weights * values[self._first], len(values))
        self.arrays[result_name] = products


def _explode_pairs(rows: DataFrame, categories: EffectCategories) -> DataFrame:
    """Return a row per row and pair of features."""
    ids = rows.selectExpr(f"{format_id_array(categories)} AS ids", "weight", "fold")
    firsts = ids.selectExpr("*", "posexplode(ids) AS (position, first)")
    return firsts.selectExpr("first", "explode(slice(ids, 1, position)) AS second", "weight", "fold")
