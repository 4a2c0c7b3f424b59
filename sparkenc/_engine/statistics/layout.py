"""The layout of a category's array of statistics. No other module computes an index into it.

The array holds the row count, the code, and then the sums of each slot. Slot 0 sums all rows, and slot k + 1 all
rows outside fold k. A model with a history has a slot per variant instead, and may end with the category's latest
time. A slot has one sum per measure. This order is part of the saved format.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from sparkenc._engine.schema.labels import Label
from sparkenc._engine.schema.rows import WEIGHT, name_label_column
from sparkenc._engine.schema.spec import FitSpec, SupervisedSpec, TargetSpec
from sparkenc._engine.spark import sql

COUNT_INDEX, CODE_INDEX = 0, 1
INFREQUENT_CODE = -1
MISSING_CODE = -2  # No code: null under `handleMissing`, or a category that `update` added to fixed outputs.
_FIRST_SUM_INDEX = 2
_ROW_MEASURE = "1D"


@dataclass(frozen=True)
class Response:
    """One number that is averaged: a numeric label, a class indicator or a quantile. The rest are its measures."""

    label: Label
    label_index: int
    class_name: str | None
    is_quantile: bool
    weight: int
    total: int
    row_count: int
    squares: int
    effect: int


@dataclass(frozen=True)
class StatisticsLayout:
    """`measures` has SQL for the amount that a row adds to each measure."""

    measures: list[str] = field(default_factory=list)
    responses: list[Response] = field(default_factory=list)
    slot_count: int = 1
    has_recency: bool = False

    @classmethod
    def from_spec(cls, spec: FitSpec) -> "StatisticsLayout":
        layout = cls.from_target(spec.target) if isinstance(spec, SupervisedSpec) else cls()
        if not spec.time:
            return layout
        return cls(
            [*layout.measures, _ROW_MEASURE], layout.responses, len(spec.time.variants), spec.time.tracks_recency
        )

    @classmethod
    def from_target(cls, target: TargetSpec) -> "StatisticsLayout":
        measures: dict[str, int] = {}

        def add_measure(y: str, amount: str) -> int:
            return measures.setdefault(f"IF({y} IS NULL, 0D, {amount})", len(measures))

        responses = []
        row_weight = WEIGHT if target.weight_column else "1D"
        for label_index, label in enumerate(target.labels):
            y = name_label_column(label_index)
            row_count = weight = add_measure(y, row_weight)
            if target.weight_column and target.estimates_smoothing:
                row_count = add_measure(y, f"sign({WEIGHT})")
            # Quantiles are not additive: their measures only reserve the indices that `quantiles.py` fills.
            values = [sql.format_double(quantile) for quantile in target.quantiles] or label.format_responses(y)
            for index, value in enumerate(values):
                total = squares = add_measure(y, f"{row_weight} * {value}")
                if target.sums_squares and not label.output_classes:
                    distance = f"({y} - {sql.format_double(label.center)})"
                    squares = add_measure(y, f"{row_weight} * {distance} * {distance}")
                class_name = label.output_classes[index] if label.output_classes else None
                indices = weight, total, row_count, squares, total
                responses.append(Response(label, label_index, class_name, bool(target.quantiles), *indices))
        if target.effects:  # These measures come last, and only reserve the indices that `effects/` fills.
            y = name_label_column(0)
            responses = [replace(each, effect=add_measure(y, f"0D * {i}")) for i, each in enumerate(responses)]
        return cls(list(measures), responses, 1 + target.fold_count if target.method == "kfold" else 1)

    @property
    def width(self) -> int:
        return self.recency_index + self.has_recency

    @property
    def recency_index(self) -> int:
        return _FIRST_SUM_INDEX + len(self.measures) * self.slot_count

    @property
    def row_measure(self) -> int:
        """In a model with a history, the measure that counts rows, with a label or not."""
        return self.measures.index(_ROW_MEASURE)

    @property
    def sum_indices(self) -> list[int]:
        return list(range(_FIRST_SUM_INDEX, self.recency_index))

    def get_index(self, measure: int, slot: int = 0) -> int:
        return _FIRST_SUM_INDEX + slot * len(self.measures) + measure

    def get_slot_indices(self, measure: int) -> list[int]:
        return [self.get_index(measure, slot) for slot in range(self.slot_count)]

    def format_sum(self, measure: int, slot: int = 0) -> str:
        """Return SQL for one sum of a table row."""
        return f"n[{self.get_index(measure, slot)}]"

    @staticmethod
    def format_array(row_count: str, sums: Sequence[str] = ()) -> str:
        """Return SQL for an array without a code. `sums` has the measures of slot 0, then of slot 1 and so on."""
        return sql.format_array([row_count, "0D", *sums])

    @staticmethod
    def format_with_code(code: str) -> str:
        """Return SQL for a table row's array with another code."""
        return f"concat(array(n[{COUNT_INDEX}], double({code})), slice(n, {_FIRST_SUM_INDEX + 1}, size(n)))"
