"""What a formula can read about a row's category, as SQL.

A formula is written once, against `ExpressionContext`. The context decides whether its sums come from all training
rows, the other folds, the other rows or the earlier rows, and how they weigh the past.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from sparkenc._engine.identity.folds import FOLD, KEY, ROW_KEY_HASH
from sparkenc._engine.schema.rows import INPUTS_HASH, LABELS_HASH, name_key_column, name_label_column, name_value_column
from sparkenc._engine.schema.spec import TargetSpec
from sparkenc._engine.spark import sql
from sparkenc._engine.statistics.layout import CODE_INDEX, COUNT_INDEX, INFREQUENT_CODE, MISSING_CODE
from sparkenc._engine.statistics.state import FittedStatistics
from sparkenc._engine.transform.formula import Dependency

ELEMENT = "element"  # The lambda variable in formulas over an array column: one element's entry or value.
RECENCY_REFERENCE = sql.name_internal("recency_reference")
NO_RECENCY = -1


def name_slot_column(label_index: int) -> str:
    return sql.name_internal("slot", label_index)


class Sums(NamedTuple):
    """SQL for sums over the rows that are visible to a row.

    `total` sums the response minus its label's offset, and `squared_deviations` its squared distances from its mean.
    """

    weight: str
    total: str
    squared_deviations: str


@dataclass(frozen=True)
class ExpressionContext:
    """The source of the SQL expressions from which an encoding builds its outputs.

    Parameters
    ----------
    statistics : FittedStatistics
        The fitted tables and their specification.
    target : TargetSpec or None
        Set if the rows are encoded as training rows, by its method. None for new rows.
    column_names : collection of str
        The columns of the prepared rows.
    is_point_in_time : bool
        Whether each row reads the model's history as of its own time.
    variant : int
        For a model with a history, the index of the decay or window.
    """

    statistics: FittedStatistics
    target: TargetSpec | None = None
    column_names: Collection[str] = ()
    is_point_in_time: bool = False
    variant: int = 0

    @property
    def method(self) -> str:
        """How the rows are encoded: "new", or the method for training rows."""
        return self.target.method if self.target else "new"

    def format_values(self, feature_index: int) -> list[str]:
        """Return the canonical value of each column of the feature.

        Parameters
        ----------
        feature_index : int
            The input or cross.
        """
        spec = self.statistics.spec
        values = [name_value_column(index) for index in spec.features[feature_index].input_indices]
        return [ELEMENT] if spec.is_array(feature_index) else values

    def format_count(self, feature_index: int) -> str:
        """Return the category's number of training rows, as a double that is null for an unseen category.

        Parameters
        ----------
        feature_index : int
            The input or cross.
        """
        table = self.statistics.tables[feature_index]
        count = Dependency("table", feature_index, COUNT_INDEX).format_placeholder()
        return self._replace_infrequent(feature_index, count, sql.format_double(table.infrequent_totals[COUNT_INDEX]))

    def format_visible_count(self, feature_index: int | None) -> str:
        """Return the number of training rows that the row may count: with `orderCol` the earlier ones, or else all.

        Parameters
        ----------
        feature_index : int or None
            The input or cross whose category is counted, or None for all categories.
        """
        statistics = self.statistics
        if not statistics.spec.time:
            if feature_index is None:
                return sql.format_double(statistics.row_count)
            return f"coalesce({self.format_count(feature_index)}, 0D)"
        index = statistics.layout.get_index(statistics.layout.row_measure, self.variant)
        if feature_index is not None:
            return self._format_timed_statistic(feature_index, index)
        if self.is_point_in_time:  # The index after the last feature stands for all rows.
            return Dependency("history", len(statistics.spec.features), index).format_placeholder()
        return sql.format_double(statistics.total_table.totals[index])

    def format_recency(self, feature_index: int) -> str:
        """Return the time since the category's latest visible period, or -1 if there is none.

        Parameters
        ----------
        feature_index : int
            The input or cross.
        """
        if not (history := self.statistics.history):
            return sql.format_double(NO_RECENCY)
        time, source = history.timeline.time, "history" if self.is_point_in_time else "table"
        reference = RECENCY_REFERENCE if self.is_point_in_time else sql.format_double(history.timeline.end + time.step)
        latest = Dependency(source, feature_index, self.statistics.layout.recency_index).format_placeholder()
        return f"coalesce(({reference} - {latest}) / {sql.format_double(time.recency_unit)}, {NO_RECENCY}D)"

    def format_code(self, feature_index: int) -> str:
        """Return the category's code, as an integer that is null for an unseen category.

        Parameters
        ----------
        feature_index : int
            The input or cross.
        """
        return Dependency("code", feature_index).format_placeholder()

    def format_sums(self, feature_index: int | None, response_index: int) -> Sums:
        """Return the label's sums over the training rows that the row may see.

        Parameters
        ----------
        feature_index : int or None
            The input or cross whose category is summed, or None for all categories.
        response_index : int
            The index into `statistics.layout.responses`.
        """
        response = self.statistics.layout.responses[response_index]
        weight, total, squares = (
            self._format_measure(feature_index, measure, response.label_index)
            for measure in (response.weight, response.total, response.squares)
        )
        centered = f"{total} - {sql.format_double(response.label.center - response.label.offset)} * {weight}"
        return Sums(weight, total, f"IF({weight} > 0, greatest({squares} - pow({centered}, 2) / {weight}, 0D), 0D)")

    def format_effect(self, feature_index: int, response_index: int) -> str:
        """Return the category's effect in the joint fit on the rows that the row may see, or 0 if those lack it.

        Parameters
        ----------
        feature_index : int
            An input or cross of a model with effects.
        response_index : int
            The index into `statistics.layout.responses`.
        """
        response = self.statistics.layout.responses[response_index]
        weighted_effect, weight = (
            self._format_measure(feature_index, measure, response.label_index)
            for measure in (response.effect, response.weight)
        )
        return f"coalesce(try_divide({weighted_effect}, {weight}), 0D)"

    def format_smoothing(self, feature_index: int, response_index: int) -> str:
        """Return the strength that `smoothing="auto"` estimated from the rows that the row may see.

        Parameters
        ----------
        feature_index : int
            The input or cross.
        response_index : int
            The index into `statistics.layout.responses`.
        """
        strengths = self.statistics.smoothing_strengths[feature_index][response_index]
        if time := self.statistics.spec.time:
            return sql.format_double(strengths[time.get_source_slot(self.variant)])
        return self._select_by_slot(strengths, self.statistics.layout.responses[response_index].label_index)

    def format_own_row_count(self) -> str:
        """Return 1 for a training row, which `format_visible_count` includes, and otherwise 0."""
        if not self.target or self.statistics.spec.time:
            return "0D"
        return f"IF({name_label_column(0)} IS NULL, 0D, 1D)" if LABELS_HASH in self.column_names else "1D"

    def add_noise(self, value: str, feature_index: int, response_index: int, amplitude: str | None = None) -> str:
        """Return `value` with seeded uniform noise on training rows.

        Parameters
        ----------
        value : str
            SQL for an output.
        feature_index : int
            The input or cross, which varies the seed.
        response_index : int
            The response, which varies the seed.
        amplitude : str, optional
            SQL for the largest change. The default is the `noise` parameter.
        """
        if not self.target or not (amplitude or self.target.noise):
            return value
        row_key = [ROW_KEY_HASH] if ROW_KEY_HASH in self.column_names else []
        draw = sql.format_hash(KEY, INPUTS_HASH, *row_key, str(feature_index), str(response_index))
        noise = f"{draw} / pow(2, 63) * {amplitude or sql.format_double(self.target.noise)}"
        if LABELS_HASH in self.column_names and self.target.has_unlabelled_rows:
            label = name_label_column(self.statistics.layout.responses[response_index].label_index)
            noise = f"IF({label} IS NULL, 0D, {noise})"
        return f"{value} + {noise}"

    def _format_measure(self, feature_index: int | None, measure: int, label_index: int) -> str:
        layout = self.statistics.layout
        if time := self.statistics.spec.time:
            if feature_index is not None:
                return self._format_timed_statistic(feature_index, layout.get_index(measure, self.variant))
            # The prior is one constant for all rows, and a window shares that of the whole span.
            index = layout.get_index(measure, time.get_source_slot(self.variant))
            return sql.format_double(self.statistics.total_table.totals[index])
        if feature_index is None:
            totals = self.statistics.total_table.totals[layout.get_slot_indices(measure)]
            visible = self._select_by_slot(totals.tolist(), label_index)
        else:
            visible = self._format_stored_sum(feature_index, measure, label_index)
            if self.target and self.method == "expanding":
                history = Dependency("history", feature_index, layout.get_index(measure)).format_placeholder()
                is_unlabelled = f"{name_label_column(label_index)} IS NULL"
                return f"IF({is_unlabelled}, {visible}, {history})" if self.target.has_unlabelled_rows else history
        return f"({visible} - {layout.measures[measure]})" if self.method == "loo" else visible

    def _format_timed_statistic(self, feature_index: int, index: int) -> str:
        if self.is_point_in_time:
            return Dependency("history", feature_index, index).format_placeholder()
        shared = sql.format_double(self.statistics.tables[feature_index].infrequent_totals[index])
        value = Dependency("table", feature_index, index).format_placeholder()
        return f"coalesce({self._replace_infrequent(feature_index, value, shared)}, 0D)"

    def _format_stored_sum(self, feature_index: int, measure: int, label_index: int) -> str:
        layout, table = self.statistics.layout, self.statistics.tables[feature_index]
        dependency = Dependency("table", feature_index, layout.get_index(measure))
        if self.method == "kfold":
            dependency = Dependency("fold", feature_index, measure, label_index)
        shared = self._select_by_slot(table.infrequent_totals[layout.get_slot_indices(measure)].tolist(), label_index)
        return f"coalesce({self._replace_infrequent(feature_index, dependency.format_placeholder(), shared)}, 0D)"

    def _select_by_slot(self, values: Sequence[float], label_index: int) -> str:
        if self.method != "kfold":
            return sql.format_double(values[0])
        return f"{sql.format_array(map(sql.format_double, values))}[{name_slot_column(label_index)}]"

    def _replace_infrequent(self, feature_index: int, value: str, shared_value: str) -> str:
        return replace_infrequent(self.statistics, feature_index, value, shared_value)


def replace_infrequent(statistics: FittedStatistics, feature_index: int, value: str, shared_value: str) -> str:
    """Return a template for `value`, or for `shared_value` if the row's category is infrequent."""
    if not statistics.tables[feature_index].has_infrequent:
        return value
    return f"IF({_format_stored_code(feature_index)} = {INFREQUENT_CODE}, {shared_value}, {value})"


def format_code_template(statistics: FittedStatistics, feature_index: int) -> str:
    """Return the template that a "code" dependency stands for."""
    shared_code = sql.format_double(statistics.tables[feature_index].frequent_code_count)
    code = f"int({replace_infrequent(statistics, feature_index, _format_stored_code(feature_index), shared_code)})"
    return f"nullif({code}, {MISSING_CODE})"


def format_group_template(statistics: FittedStatistics, feature_index: int) -> str:
    """Return a template for the key of the rows that share statistics: 0 for all infrequent categories."""
    if feature_index not in statistics.tables:
        return "0L"
    return replace_infrequent(statistics, feature_index, name_key_column(feature_index), "0L")


def format_slot_columns(target: TargetSpec, column_names: Collection[str]) -> list[str]:
    """Return the columns that K-fold formulas read. A row without a label or a valid fold is a new row."""
    slot = f"coalesce({FOLD} + 1, 0)"
    return [
        f"{f'IF({name_label_column(index)} IS NULL, 0, {slot})' if LABELS_HASH in column_names else slot} "
        f"AS {name_slot_column(index)}"
        for index in range(len(target.labels))
    ]


def _format_stored_code(feature_index: int) -> str:
    return Dependency("table", feature_index, CODE_INDEX).format_placeholder()
