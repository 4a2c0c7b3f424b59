"""Supplying the dependencies of formulas: by lookups for users' rows, or from the rows of the tables themselves."""

from collections.abc import Collection, Iterable

from pyspark.sql import DataFrame

from sparkenc._engine.schema.rows import name_key_column
from sparkenc._engine.spark import sql
from sparkenc._engine.statistics.state import FittedStatistics
from sparkenc._engine.transform.context import ELEMENT, format_code_template, format_group_template, name_slot_column
from sparkenc._engine.transform.formula import Dependency, Formula
from sparkenc._engine.transform.lookup import Lookup, LookupCosts, attach_lookups


def name_entry_column(feature_index: int) -> str:
    """Return the column with the statistics that were looked up for a feature."""
    return sql.name_internal("entry", feature_index)


def name_history_column(feature_index: int, index: int) -> str:
    """Return the column with the statistic at `index`, over the rows before each row."""
    return sql.name_internal("history", feature_index, index)


def name_group_column(feature_index: int) -> str:
    return sql.name_internal("group", feature_index)


def add_group_columns(df: DataFrame, statistics: FittedStatistics, feature_indices: list[int]) -> DataFrame:
    """Add the key of the rows that share statistics in each feature."""
    formulas = {name_group_column(i): Formula(format_group_template(statistics, i)) for i in feature_indices}
    binding = LookupBinding(statistics, formulas.values())
    groups = {name: binding.bind_formula(formula) for name, formula in formulas.items()}
    # The groups come first. After `INPUTS_HASH`, each would double what the optimizer infers about that column.
    df = binding.attach_entries(df, LookupCosts()).selectExpr(*sql.format_aliases(groups), "*")
    return df.drop(*map(name_entry_column, feature_indices))


def bind_to_table_rows(formula: Formula, statistics: FittedStatistics, entries: dict[int, str]) -> str:
    """Return SQL for a formula for new rows. `entries` has SQL for a whole statistics array per feature."""

    def format_dependency(dependency: Dependency) -> str:
        if dependency.source == "code":
            code = Formula(format_code_template(statistics, dependency.feature_index))
            return code.bind_dependencies(format_dependency)
        return f"{entries[dependency.feature_index]}[{dependency.position}]"

    return formula.bind_dependencies(format_dependency)


class LookupBinding:
    """The lookups that some formulas need. Each fetches only the statistics that they read."""

    def __init__(self, statistics: FittedStatistics, formulas: Iterable[Formula]) -> None:
        self._statistics = statistics
        dependencies = list(dict.fromkeys(each for formula in formulas for each in formula.dependencies))
        self.history_indices: dict[int, list[int]] = {}
        for dependency in sorted(each for each in dependencies if each.source == "history"):
            self.history_indices.setdefault(dependency.feature_index, []).append(dependency.position)
        self._codes = {
            each.feature_index: Formula(format_code_template(statistics, each.feature_index))
            for each in dependencies
            if each.source == "code"
        }
        self._indices: dict[int, list[int]] = {}
        # Folds come first, since the slots of a measure must be adjacent and slot 0 may be read alone too.
        dependencies += [each for formula in self._codes.values() for each in formula.dependencies]
        for dependency in sorted(dependencies, key=lambda each: each.source != "fold"):
            for index in self._list_indices(dependency):
                if index not in (indices := self._indices.setdefault(dependency.feature_index, [])):
                    indices.append(index)

    def bind_formula(self, formula: Formula) -> str:
        return formula.bind_dependencies(self._format_dependency)

    def attach_entries(
        self, df: DataFrame, costs: LookupCosts, feature_indices: Collection[int] | None = None
    ) -> DataFrame:
        """Add the columns that the bound formulas read, for all features or for `feature_indices`."""
        spec, tables = self._statistics.spec, self._statistics.tables
        selected = [index for index in self._indices if feature_indices is None or index in feature_indices]
        if not selected:
            return df
        lookups = [
            Lookup.from_table(name_entry_column(i), name_key_column(i), tables[i], self._indices[i], spec.is_array(i))
            for i in selected
        ]
        df = attach_lookups(df, lookups, costs, len(selected) / len(self._indices))
        # Hundreds of formulas may read one code, so it gets a column.
        codes = {
            _name_code_column(index): self.bind_formula(formula)
            for index, formula in self._codes.items()
            if index in selected and not spec.is_array(index)
        }
        return df.selectExpr("*", *sql.format_aliases(codes)) if codes else df

    def _list_indices(self, dependency: Dependency) -> list[int]:
        if dependency.source == "fold":
            return self._statistics.layout.get_slot_indices(dependency.position)
        return [dependency.position] if dependency.source == "table" else []

    def _format_dependency(self, dependency: Dependency) -> str:
        feature_index = dependency.feature_index
        if dependency.source == "history":
            return name_history_column(feature_index, dependency.position)
        is_array = self._statistics.spec.is_array(feature_index)
        if dependency.source == "code":
            return self.bind_formula(self._codes[feature_index]) if is_array else _name_code_column(feature_index)
        position = self._indices[feature_index].index(self._list_indices(dependency)[0])
        slot = f" + {name_slot_column(dependency.label_index)}" if dependency.source == "fold" else ""
        return f"double({ELEMENT if is_array else name_entry_column(feature_index)}[{position}{slot}])"


def _name_code_column(feature_index: int) -> str:
    return sql.name_internal("code", feature_index)
