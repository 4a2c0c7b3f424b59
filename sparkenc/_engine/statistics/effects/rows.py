"""The training rows as the solver reads them: a category id per feature, a weight, a fold and the label."""

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from sparkenc._engine.identity.folds import FOLD
from sparkenc._engine.schema.rows import name_key_column, name_label_column
from sparkenc._engine.spark import sql
from sparkenc._engine.spark.arrow import create_from_arrow
from sparkenc._engine.spark.joins import join_split_table
from sparkenc._engine.statistics.effects.categories import IS_INFREQUENT, EffectCategories, compute_driver_ids
from sparkenc._engine.statistics.effects.penalties import LabelSums


def name_id_column(feature_index: int) -> str:
    return f"id_{feature_index}"


def format_id_array(categories: EffectCategories) -> str:
    return sql.format_array(map(name_id_column, categories.feature_indices))


def format_slot_weight(slot: int) -> str:
    """Return SQL for a row's weight in a slot. Slot 0 excludes no fold."""
    return f"IF(fold = {slot - 1}, 0D, weight)" if slot else "weight"


def select_effect_rows(folded: DataFrame, categories: EffectCategories) -> DataFrame:
    """Return the rows that have a label and a weight above 0. `folded` has folds if the layout has several slots."""
    layout = categories.statistics.layout
    rows = folded.selectExpr(
        *(f"{name_key_column(index)} ^ {index}L AS {name_id_column(index)}" for index in categories.feature_indices),
        f"{layout.measures[layout.responses[0].weight]} AS weight",
        f"{FOLD if layout.slot_count > 1 else 0} AS fold",
        f"{name_label_column(0)} AS label",
    ).where("weight > 0")
    names = rows.columns
    for index, table in categories.tables.items():
        if table.has_infrequent:
            ids, id_column = compute_driver_ids(table, index), name_id_column(index)
            driver_ids = pa.table({"id": table.driver_keys ^ index, "shared": ids})
            distributed_ids = table.distributed_rows
            if distributed_ids is not None:
                distributed_ids = distributed_ids.where(IS_INFREQUENT).selectExpr(f"k ^ {index}L", f"{index}L")
            rows = join_split_table(
                rows, id_column, "shared", create_from_arrow(rows.sparkSession, driver_ids), distributed_ids
            )
            rows = rows.withColumn(id_column, F.coalesce("shared", id_column)).select(names)
    return rows


def sum_labels(rows: DataFrame, categories: EffectCategories) -> LabelSums:
    """Each slot adds the other folds. If it subtracted a fold, rounding would carry that fold's labels."""
    responses = categories.statistics.layout.responses[0].label.format_responses("label")
    sums = sql.format_array(
        f"array(double(count(*)), sum(weight), sum(weight * {y}), sum(weight * {y} * {y}))" for y in responses
    )
    by_fold = sorted(rows.groupBy("fold").agg(F.expr(sums)).collect())
    zeros = np.zeros((len(responses), 4))
    by_slot = [sum((each for fold, each in by_fold if fold != slot - 1), zeros) for slot in categories.slots]
    return LabelSums(*np.stack(by_slot, axis=1).reshape(categories.system_count, -1).T)
