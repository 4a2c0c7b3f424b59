"""Effects in the tables. A slot holds the effect times its weight, so infrequent categories' totals give theirs."""

from dataclasses import replace

import numpy as np
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from sparkenc._engine.schema.spec import SupervisedSpec
from sparkenc._engine.spark import sql
from sparkenc._engine.statistics.effects.categories import EffectCategories, compute_driver_ids
from sparkenc._engine.statistics.effects.passes import DistributedVectors
from sparkenc._engine.statistics.effects.vectors import CategoryVectors
from sparkenc._engine.statistics.layout import CODE_INDEX, COUNT_INDEX, StatisticsLayout
from sparkenc._engine.statistics.state import FittedStatistics
from sparkenc._engine.statistics.tables import CategoryTable, create_list_array


def reserve_effects(statistics: FittedStatistics, spec: SupervisedSpec) -> FittedStatistics:
    """Return `statistics` in the layout of `spec`, which adds measures for effects. Those are zero."""
    previous, layout = statistics.layout, StatisticsLayout.from_spec(spec)
    sources = {COUNT_INDEX: COUNT_INDEX, CODE_INDEX: CODE_INDEX}
    for measure in range(len(previous.measures)):
        sources |= zip(layout.get_slot_indices(measure), previous.get_slot_indices(measure), strict=True)

    def widen_array(values: np.ndarray) -> np.ndarray:
        widened = np.zeros((*values.shape[:-1], layout.width))
        widened[..., list(sources)] = values[..., list(sources.values())]
        return widened

    expressions = [f"n[{sources[index]}]" if index in sources else "0D" for index in range(layout.width)]
    tables = {}
    for index, table in statistics.tables.items():
        values, totals, infrequent_totals = map(
            widen_array, (table.driver_statistics, table.totals, table.infrequent_totals)
        )
        rows = None if table.distributed_rows is None else _select_table_rows(table.distributed_rows, expressions)
        tables[index] = _replace_statistics(table, values, totals, infrequent_totals, rows)
    return replace(statistics, spec=spec, tables=tables)


def store_effects(categories: EffectCategories, vectors: CategoryVectors) -> FittedStatistics:
    """Return the statistics of `categories` with the vector `effect` in their slots."""
    statistics, tables, effects = categories.statistics, {}, vectors.arrays["effect"].T
    weight_indices, effect_indices = map(categories.list_statistic_indices, ("weight", "effect"))
    effect_totals = vectors.sum_by_feature(lambda v: {"total": v.weight * v.effect})["total"]
    entries = vectors.select_entries("effect") if isinstance(vectors, DistributedVectors) else {}
    for (index, table), effect_total in zip(categories.tables.items(), effect_totals, strict=True):
        values, totals, infrequent_totals = map(
            np.copy, (table.driver_statistics, table.totals, table.infrequent_totals)
        )
        elements = categories.find_elements(compute_driver_ids(table, index))
        shared = effects[categories.driver_ids.get_loc(index)] if table.has_infrequent else np.zeros(len(effect_total))
        values[:, effect_indices] = values[:, weight_indices] * effects[elements]
        totals[effect_indices] = effect_total
        infrequent_totals[effect_indices] = infrequent_totals[weight_indices] * shared
        if (rows := table.distributed_rows) is not None:
            expressions = [f"n[{position}]" for position in range(statistics.layout.width)]
            for system, name in enumerate(categories.system_names):
                effect = f"coalesce(entry.{name}, {sql.format_double(shared[system])})"
                expressions[effect_indices[system]] = f"n[{weight_indices[system]}] * {effect}"
            joined = rows.join(entries[index], F.expr(f"(k ^ {index}L) = id"), "left")
            rows = statistics.store_rows(_select_table_rows(joined, expressions))
        tables[index] = _replace_statistics(table, values, totals, infrequent_totals, rows)
    return replace(statistics, tables=statistics.tables | tables)


def _select_table_rows(rows: DataFrame, expressions: list[str]) -> DataFrame:
    return rows.selectExpr("c", "k", "v", f"{sql.format_array(expressions)} AS n")


def _replace_statistics(
    table: CategoryTable,
    driver_statistics: np.ndarray,
    totals: np.ndarray,
    infrequent_totals: np.ndarray,
    distributed_rows: DataFrame | None,
) -> CategoryTable:
    driver_rows = table.driver_rows.select(["c", "k", "v"]).append_column("n", create_list_array(driver_statistics))
    return replace(
        table,
        driver_rows=driver_rows,
        distributed_rows=distributed_rows,
        totals=totals,
        infrequent_totals=infrequent_totals,
    )
