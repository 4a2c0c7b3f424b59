"""Formulas evaluated on the tables' own rows: the outputs that a new row of each category gets."""

from collections.abc import Callable

import pyarrow as pa
from pyspark.sql import Column, DataFrame, SparkSession
from pyspark.sql import functions as F

from sparkenc._engine.schema.rows import format_feature_key
from sparkenc._engine.schema.spec import FitSpec
from sparkenc._engine.spark import sql
from sparkenc._engine.spark.arrow import create_from_arrow
from sparkenc._engine.spark.plans import union_all
from sparkenc._engine.statistics.layout import COUNT_INDEX
from sparkenc._engine.statistics.state import FittedStatistics
from sparkenc._engine.statistics.tables import TABLE_SCHEMA, create_table_frame
from sparkenc._engine.transform.binding import bind_to_table_rows, name_entry_column
from sparkenc._engine.transform.context import ExpressionContext
from sparkenc._engine.transform.encoding import Encoding
from sparkenc._engine.transform.formula import Formula
from sparkenc._engine.transform.lookup import Lookup, LookupCosts, attach_lookups

_NULL_ENTRY = "CAST(NULL AS array<double>)"


def select_table_rows(
    spark: SparkSession, statistics: FittedStatistics, hierarchy: list[int], level: int = 0, with_unseen: bool = False
) -> tuple[DataFrame, Callable[[Formula], str]]:
    """Return the rows of one level of `hierarchy`, and what binds a formula for a new row first found there."""
    spec, feature_index = statistics.spec, hierarchy[level]
    entries = dict.fromkeys(hierarchy[:level], _NULL_ENTRY) | {feature_index: "n"}
    parent_lookups, all_indices = [], list(range(statistics.layout.width))
    for depth, parent in enumerate(hierarchy[level + 1 :], start=1):
        key = f"IF(v IS NULL, NULL, {format_feature_key(spec, format_category_values(spec, parent, depth))})"
        entries[parent] = name_entry_column(parent)
        parent_lookups.append(Lookup.from_table(entries[parent], key, statistics.tables[parent], all_indices))
    rows = attach_lookups(_create_rows(spark, statistics, [feature_index], with_unseen), parent_lookups, LookupCosts())
    return rows, lambda formula: bind_to_table_rows(formula, statistics, entries)


def export_values(spark: SparkSession, statistics: FittedStatistics, encodings: list[Encoding]) -> DataFrame:
    """Return the columns `encoding`, `level`, `category` and `outputs`. A null category stands for unseen ones."""
    context = ExpressionContext(statistics)

    def format_row(index: int, level: int, bind_formula: Callable[[Formula], str]) -> str:
        outputs = sql.format_array(f"double({bind_formula(each)})" for each in encodings[index].build_formulas(context))
        return f"struct({index} AS encoding, {level} AS level, v AS category, {outputs} AS outputs)"

    def bind_to_own_row(formula: Formula) -> str:
        return bind_to_table_rows(formula, statistics, dict.fromkeys(statistics.tables, "n"))

    parts = []
    flat_rows: dict[int, list[str]] = {}  # Encodings without parents share one pass over their tables.
    for index, encoding in enumerate(encodings):
        hierarchy = encoding.feature_hierarchy if encoding.output_names else []
        if len(hierarchy) == 1:
            flat_rows.setdefault(encoding.feature_index, []).append(format_row(index, 0, bind_to_own_row))
            continue
        for level in range(len(hierarchy)):
            rows, bind_formula = select_table_rows(spark, statistics, hierarchy, level, with_unseen=True)
            parts.append(rows.selectExpr(f"inline(array({format_row(index, level, bind_formula)}))"))
    if flat_rows:
        cases = " ".join(f"WHEN {index} THEN {sql.format_array(structs)}" for index, structs in flat_rows.items())
        rows = _create_rows(spark, statistics, list(flat_rows), with_unseen=True)
        parts.append(rows.selectExpr(f"inline(CASE c {cases} END)"))
    return union_all(parts)


def describe_categories(spark: SparkSession, statistics: FittedStatistics, encodings: list[Encoding]) -> DataFrame:
    """Return `category`, `count`, the label's means and the values of `encodings`, which share one feature."""
    hierarchy = max((encoding.feature_hierarchy for encoding in encodings), key=len)
    rows, bind_formula = select_table_rows(spark, statistics, hierarchy)
    layout, context = statistics.layout, ExpressionContext(statistics)
    means = [
        f"try_divide({layout.format_sum(each.total)}, {layout.format_sum(each.weight)})"
        f" + {sql.format_double(each.label.offset)}"
        for each in layout.responses
        if not each.is_quantile
    ]
    values = [bind_formula(formula) for encoding in encodings for formula in encoding.build_formulas(context)]
    names = ["value"] if len(values) == 1 else [name for encoding in encodings for name in encoding.value_names]
    return rows.select(
        build_category_column(statistics.spec, hierarchy[0]).alias("category"),
        F.expr(f"bigint(n[{COUNT_INDEX}]) AS count"),
        *(F.expr(mean).alias("mean" if len(means) == 1 else f"mean_{index}") for index, mean in enumerate(means)),
        *(F.expr(value).alias(name) for value, name in zip(values, names, strict=True)),
    )


def format_category_values(spec: FitSpec, feature_index: int, start: int = 0) -> list[str]:
    """Return SQL for a table row's values in their own types, from the position `start` on."""
    return [column.parse_text(f"v[{index}]") for index, column in enumerate(spec.get_inputs(feature_index), start)]


def build_category_column(spec: FitSpec, feature_index: int) -> Column:
    """Return a table row's category: its typed value, or for a cross a struct of those."""
    values = zip(format_category_values(spec, feature_index), spec.get_inputs(feature_index), strict=True)
    members = [F.expr(value).alias(column.name) for value, column in values]
    return members[0] if len(members) == 1 else F.struct(*members)


def _create_rows(
    spark: SparkSession, statistics: FittedStatistics, feature_indices: list[int], with_unseen: bool
) -> DataFrame:
    rows = create_table_frame(spark, (statistics.tables[index] for index in feature_indices))
    if not with_unseen:
        return rows
    unseen_rows = pa.Table.from_pylist([{"c": index} for index in feature_indices], TABLE_SCHEMA)
    return rows.union(create_from_arrow(spark, unseen_rows))
