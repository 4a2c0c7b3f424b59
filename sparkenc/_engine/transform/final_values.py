"""Formulas that depend on the category alone run once per table row. Rows then join their values."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F

from sparkenc._config.performance import PERFORMANCE
from sparkenc._engine.schema.rows import name_key_column
from sparkenc._engine.spark import sql
from sparkenc._engine.spark.arrow import create_from_arrow
from sparkenc._engine.spark.plans import add_barrier
from sparkenc._engine.statistics.state import FittedStatistics
from sparkenc._engine.statistics.tables import narrow_values
from sparkenc._engine.transform.context import format_code_template, name_slot_column
from sparkenc._engine.transform.formula import Dependency, Formula
from sparkenc._engine.transform.stages import ComputedColumn

_SLOT_COLUMN = re.compile(sql.name_internal("slot") + r"_\d+")
_CONSTANTS_BY_SLOT = re.compile(rf"array\(((?:\([^()]+D\)(?:, )?)+)\)\[{_SLOT_COLUMN.pattern}\]")
_STATISTIC_COLUMN = re.compile(r"\bstatistic_(\d+)\b")
# The costs, for the size of a stage, of a join and of each value that is read from its table.
_CHARACTERS_PER_JOIN, _CHARACTERS_PER_VALUE = 200, 62


@dataclass(frozen=True)
class FinalValues:
    """`table` has a feature's key and its values, and `columns` read each row's values from `selections`.

    Those directly follow the join. If all slots of a stage were live at once, rows could be too wide to generate code.
    """

    feature_index: int
    table: DataFrame
    selections: dict[str, str]
    columns: list[ComputedColumn]
    character_count: int

    def join_table(self, df: DataFrame) -> DataFrame:
        condition = F.expr(f"{name_key_column(self.feature_index)} = {_name_table_key(self.feature_index)}")
        joined = df.join(F.broadcast(self.table), condition, "left")
        return joined.selectExpr("*", *sql.format_aliases(self.selections)) if self.selections else joined


def can_precompute(statistics: FittedStatistics, feature_index: int, formulas: list[Formula]) -> bool:
    """Return whether the formulas read nothing of a row but its category and slot, and give a table of modest width."""
    if statistics.spec.is_array(feature_index) or statistics.tables[feature_index].distributed_rows is not None:
        return False
    max_value_count = PERFORMANCE.current.max_final_value_columns + statistics.layout.width
    return _count_values(statistics, formulas) <= max_value_count and not any(
        sql.INTERNAL_PREFIX in _SLOT_COLUMN.sub("", formula.template)
        or any(each.feature_index != feature_index or each.source == "history" for each in formula.dependencies)
        for formula in formulas
    )


def compute_final_values(
    spark: SparkSession, statistics: FittedStatistics, feature_index: int, formulas: dict[str, Formula]
) -> FinalValues:
    """Return the table for formulas that `can_precompute` accepts. Nothing runs until it is joined.

    Few values are flat columns. Many are a struct per slot, so that the joined rows stay narrow.
    """
    is_flat = _count_values(statistics, formulas.values()) <= PERFORMANCE.current.max_final_value_columns
    names_by_slot_column: dict[str | None, list[str]] = {}
    for name, formula in formulas.items():
        names_by_slot_column.setdefault(find_slot_column(formula), []).append(name)
    key, values, selections, columns = _name_table_key(feature_index), dict[str, str](), {}, []
    for slot_column, names in names_by_slot_column.items():
        by_name = {name: bind_to_slots(formulas[name], statistics) for name in names}
        if is_flat:
            for name, expressions in by_name.items():
                by_slot = {f"{name}_{slot}": expression for slot, expression in enumerate(expressions)}
                unseen = f"get({bind_unseen(sql.format_array(expressions))}, {slot_column or 0})"
                selected = f"{name}_selected"
                selections[selected] = f"IF({key} IS NULL, {unseen}, {_format_selection(list(by_slot), slot_column)})"
                columns.append(ComputedColumn(name, selected, [feature_index], 0))
                values |= by_slot
        else:
            structs, selected = f"{names[0]}_structs", f"{names[0]}_struct"
            bound = (dict(zip(names, each, strict=True)) for each in zip(*by_name.values(), strict=True))
            values[structs] = sql.format_array(sql.format_call("struct", sql.format_aliases(each)) for each in bound)
            selections[selected] = f"coalesce({structs}, {bind_unseen(values[structs])})[{slot_column or 0}]"
            columns += [ComputedColumn(n, f"{selected}.{n}", [feature_index], _CHARACTERS_PER_VALUE) for n in names]
    table = statistics.tables[feature_index]
    rows = create_statistics_frame(spark, key, table.driver_keys, table.driver_statistics, values.values())
    rows, character_count = rows.selectExpr(key, *sql.format_aliases(values)), _CHARACTERS_PER_VALUE * len(values)
    return FinalValues(feature_index, rows, selections, columns, _CHARACTERS_PER_JOIN + character_count)


def _format_selection(names: list[str], slot_column: str | None) -> str:
    cases = " ".join(f"WHEN {slot} THEN {name}" for slot, name in enumerate(names) if slot)
    return f"CASE {slot_column} {cases} ELSE {names[0]} END" if cases else names[0]


def create_statistics_frame(
    spark: SparkSession, key_name: str, keys: np.ndarray, statistics: np.ndarray, expressions: Iterable[str]
) -> DataFrame:
    """Return `keys` with the columns of `statistics` that the `expressions` from `bind_to_slots` read."""
    indices = sorted({int(index) for expression in expressions for index in _STATISTIC_COLUMN.findall(expression)})
    arrays = {f"statistic_{index}": narrow_values(statistics[:, index]) for index in indices}
    return add_barrier(create_from_arrow(spark, pa.table({key_name: keys, **arrays})))


def bind_to_slots(formula: Formula, statistics: FittedStatistics) -> list[str]:
    """Return SQL over the columns of a table for each slot, or only once if the formula reads none."""
    slot_count = statistics.layout.slot_count if find_slot_column(formula) else 1
    return [_bind_to_slot(formula, statistics, slot) for slot in range(slot_count)]


def _count_values(statistics: FittedStatistics, formulas: Iterable[Formula]) -> int:
    return sum(statistics.layout.slot_count if find_slot_column(formula) else 1 for formula in formulas)


def bind_unseen(expression: str) -> str:
    """Return the value for an unseen category, which the optimizer folds into a constant."""
    return _STATISTIC_COLUMN.sub("double(NULL)", expression)


def _name_table_key(feature_index: int) -> str:
    return sql.name_internal("table_key", feature_index)


def find_slot_column(formula: Formula) -> str | None:
    """A formula belongs to one label, so it reads at most one slot column."""
    names = [name_slot_column(each.label_index) for each in formula.dependencies if each.source == "fold"]
    return next(iter(names + _SLOT_COLUMN.findall(formula.template)), None)


def _bind_to_slot(formula: Formula, statistics: FittedStatistics, slot: int) -> str:
    def format_dependency(dependency: Dependency) -> str:
        if dependency.source == "code":
            code = Formula(format_code_template(statistics, dependency.feature_index))
            return code.bind_dependencies(format_dependency)
        if dependency.source == "fold":
            return f"double(statistic_{statistics.layout.get_index(dependency.position, slot)})"
        return f"double(statistic_{dependency.position})"

    # The optimizer would select these constants too, but parsing all of them for each slot takes seconds.
    template = _CONSTANTS_BY_SLOT.sub(lambda match: match[1].split(", ")[slot], formula.template)
    return _SLOT_COLUMN.sub(str(slot), Formula(template).bind_dependencies(format_dependency))
