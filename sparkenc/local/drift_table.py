"""The drift table, from the bin counts that Spark or local scoring provide.

The bins of an input are: null; each frequent category; unseen; and a few hashed bins for all other categories.
A hash, unlike a count, does not select the categories that were frequent by chance. A category with one training
row counts as unseen in training, because that row would be unseen had it been held out (the Good-Turing estimate).
Held-out rows therefore have the training shares in expectation, however long the tail is.
"""

import heapq
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pandas as pd

from sparkenc._config.drift import DRIFT
from sparkenc.exceptions import InvalidDataError
from sparkenc.local.description import EncoderDescription, InputColumn
from sparkenc.local.drift_report import BinCounts, DriftBin, write_drift_report

NULL_BIN, UNSEEN_BIN = DriftBin("null", ""), DriftBin("unseen", "")


@dataclass
class InputCounts:
    """The number of training values and of new values in each bin. An array counts each distinct element.

    `unseen_count` excludes nulls, and the categories that the model has without a training row, although those are
    in `UNSEEN_BIN`. `unseen_values` counts at least the most frequent unseen values, by their text.
    """

    name: str
    has_training_counts: bool
    training_bins: Counter[DriftBin] = field(default_factory=Counter)
    new_bins: Counter[DriftBin] = field(default_factory=Counter)
    unseen_count: int = 0
    unseen_values: dict[str, int] = field(default_factory=dict)

    def pair_bins(self) -> BinCounts:
        """Return the training count and the new count of each bin that is not empty."""
        return {key: (self.training_bins[key], self.new_bins[key]) for key in self.training_bins + self.new_bins}


def select_monitored_inputs(
    descriptions: Sequence[EncoderDescription], has_column: Callable[[str], bool]
) -> list[tuple[int, InputColumn]]:
    """Return each input once, with the index of the first encoder that stores its counts, if one does.

    The outputs of earlier encoders are left out, and so is an optional input that the data lacks.
    """
    selected: dict[str, tuple[int, InputColumn]] = {}
    output_names = {name for description in descriptions for name in description.output_names}
    for index, description in enumerate(descriptions):
        for column in description.inputs:
            has_counts = column.name in selected and descriptions[selected[column.name][0]].count_sources
            is_skipped = description.is_optional and len(descriptions) > 1 and not has_column(column.source_name)
            if not (has_counts or is_skipped or column.source_name in output_names):
                selected[column.name] = (index, column)
    return list(selected.values())


def create_drift_table(inputs: Iterable[InputCounts], report_path: Path | None) -> pd.DataFrame:
    """Return one row per input, and write the report if `report_path` is given."""
    inputs = list(inputs)
    names = ["column", "unseen_share", "null_share", "training_null_share", "psi", "top_unseen"]
    table = pd.DataFrame(map(_summarize_input, inputs), columns=names)
    if report_path:
        write_drift_report(report_path, table, {counts.name: counts.pair_bins() for counts in inputs})
    return table


def _summarize_input(counts: InputCounts) -> tuple[object, ...]:
    thresholds, total = DRIFT.current, counts.new_bins.total()
    if not total:
        raise InvalidDataError("drift requires at least one row, but the data is empty.")
    null_share = counts.new_bins[NULL_BIN] / total
    if not counts.has_training_counts:
        return counts.name, np.nan, null_share, np.nan, np.nan, []
    smoothed_counts = np.array(list(counts.pair_bins().values())) + thresholds.pseudo_count_rows
    training_shares, shares = (smoothed_counts / smoothed_counts.sum(axis=0)).T
    psi = ((shares - training_shares) * np.log(shares / training_shares)).sum()
    training_null_share = counts.training_bins[NULL_BIN] / counts.training_bins.total()
    values = counts.unseen_values
    top_unseen = heapq.nsmallest(thresholds.max_listed_unseen_values, values, key=lambda text: (-values[text], text))
    return counts.name, counts.unseen_count / total, null_share, training_null_share, psi, top_unseen
