"""Which encodings suit a column, by its cardinality, the number of rows and the kind of model."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from sparkenc._config.selection import SELECTION


@dataclass(frozen=True)
class Candidate:
    """A column or cross. `cardinality` is an estimate until it is counted.

    It has a `reason` once its `encodings` are decided. `additions` has the encodings that tuning adds to those of the
    rules, each with its reason. With `mean_step`, its means are rounded to multiples of that around the prior.
    """

    columns: tuple[str, ...]
    prefix: str
    cardinality: int
    is_array: bool = False
    encodings: Sequence[str] = ()
    reason: str | None = None
    additions: Mapping[str, str] = field(default_factory=dict)
    mean_step: float | None = None

    @property
    def name(self) -> str:
        return "_".join(self.columns)

    def describe_choice(self) -> dict[str, Any]:
        return {
            "column": self.name,
            "inputs": list(self.columns),
            "levels": self.cardinality,
            "encodings": list(self.encodings),
            "reason": self.reason,
        }


@dataclass(frozen=True)
class SizeRules:
    """`response_count` is the number of outputs of a mean: 0 without a label, and one per class beyond two classes.

    `is_ordered` holds with a label and an order column, and `has_recent_statistics` with windows or decay.
    """

    max_low_cardinality: int
    min_medium_rows: int
    min_large_rows: int
    is_linear: bool
    response_count: int
    is_ordered: bool
    has_recent_statistics: bool

    def select_encodings(self, candidate: Candidate, row_count: int) -> Candidate:
        """Return `candidate` with its encodings. Those that are already decided stay."""
        if candidate.reason:
            return candidate
        is_low = candidate.cardinality <= self.max_low_cardinality
        encodings, reason = self._select_by_size(candidate, row_count, is_low)
        reasons = [reason]
        is_sparse = candidate.cardinality * SELECTION.current.min_rows_per_label_code > row_count
        if is_sparse and "mean" in encodings and "label" in encodings:
            encodings.remove("label")
            reasons.append("too few rows per level for label codes")
        if is_low and self.is_ordered and not self.has_recent_statistics and "frequency" in encodings:
            encodings.remove("frequency")
            reasons.append("running statistics would only identify the time")
        additions = {kind: reason for kind, reason in candidate.additions.items() if kind not in encodings}
        return replace(candidate, encodings=[*encodings, *additions], reason="; ".join([*reasons, *additions.values()]))

    def may_need_label(self, candidate: Candidate, row_count: int) -> bool:
        """Return whether a mean or an effect may follow, even if the cardinality is underestimated."""
        max_cardinality = int(candidate.cardinality * (1 + SELECTION.current.max_cardinality_underestimate)) + 1
        encodings = self.select_encodings(replace(candidate, cardinality=max_cardinality), row_count).encodings
        return "mean" in encodings or "effect" in encodings

    def _select_by_size(self, candidate: Candidate, row_count: int, is_low: bool) -> tuple[list[str], str]:
        levels = f"{'up to' if is_low else 'over'} {self.max_low_cardinality} levels"
        if self.is_linear or candidate.is_array:
            encodings = ["onehot" if is_low else "mean" if self.response_count else "frequency"]
            detail = "arrays" if candidate.is_array else "a linear model"
        elif row_count < self.min_medium_rows:
            encodings, detail = ["onehot"] if is_low else ["label", "frequency"], f"under {self.min_medium_rows:,} rows"
        elif row_count < self.min_large_rows:
            encodings, detail = ["label", "frequency"], f"under {self.min_large_rows:,} rows"
            # A running mean of a large category mostly identifies the time, and a mean per class outnumbers the levels.
            suits_low_cardinality = self.response_count == 1 and not self.is_ordered
            encodings += ["mean"] if self.response_count and (suits_low_cardinality or not is_low) else []
        else:
            encodings = ["mean", "frequency"] if self.response_count and not is_low else ["label", "frequency"]
            detail = f"at least {self.min_large_rows:,} rows"
        return encodings, f"{levels}, {detail}{'' if self.response_count or is_low else ', no label'}"
