"""The bin counts of the drift table, for data in memory."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from sparkenc._config.drift import DRIFT
from sparkenc._reporting.pages import ReportPath, validate_report_path
from sparkenc.local.categories import CategoryParser, compute_bucket
from sparkenc.local.datasets import EncoderData
from sparkenc.local.description import InputColumn
from sparkenc.local.drift_report import DriftBin
from sparkenc.local.drift_table import NULL_BIN, UNSEEN_BIN, InputCounts, create_drift_table, select_monitored_inputs
from sparkenc.local.factorization import factorize_column, factorize_elements
from sparkenc.local.frames import Frame, find_column


def measure_drift(encoders: Sequence[EncoderData], frame: Frame, report: ReportPath | None) -> pd.DataFrame:
    """Return the drift table of the inputs of `encoders`."""
    report_path = None if report is None else validate_report_path(report)
    descriptions = [data.description for data in encoders]
    inputs = select_monitored_inputs(descriptions, lambda name: bool(find_column(name, frame.input_names)))
    return create_drift_table((_count_input(encoders[index], column, frame) for index, column in inputs), report_path)


def _count_input(data: EncoderData, column: InputColumn, frame: Frame) -> InputCounts:
    parser, thresholds = CategoryParser(column), DRIFT.current
    new_counts = _count_categories(column, frame, parser)
    counts = InputCounts(column.name, column.name in data.description.count_sources)
    counts.new_bins[NULL_BIN] = new_counts.pop(None, 0)
    if counts.has_training_counts:
        texts, training_counts = data.count_categories(column.name)
        min_own_bin_count = thresholds.get_min_own_bin_count(training_counts.sum())
        stored = zip(parser.parse_stored_texts(texts), texts.to_pylist(), training_counts.tolist(), strict=True)
        for category, text, training_count in stored:
            if category is None:
                counts.training_bins[NULL_BIN] += training_count
                continue
            if training_count >= min_own_bin_count:
                drift_bin = DriftBin("category", parser.format_category(category))
            else:
                drift_bin = DriftBin("hashed", str(compute_bucket([text], thresholds.hashed_bin_count)))
            counts.training_bins[drift_bin if training_count > 1 else UNSEEN_BIN] += training_count
            counts.new_bins[drift_bin if training_count else UNSEEN_BIN] += new_counts.pop(category, 0)
    counts.unseen_count = new_counts.total()
    counts.new_bins[UNSEEN_BIN] += counts.unseen_count
    counts.unseen_values = {parser.format_category(category): count for category, count in new_counts.items()}
    return counts


def _count_categories(column: InputColumn, frame: Frame, parser: CategoryParser) -> Counter[Any]:
    arguments = (column.source_name, frame.read_array(column.source_name), parser)
    codes, categories = factorize_elements(*arguments)[1] if column.is_array else factorize_column(*arguments)
    counts: Counter[Any] = Counter()
    for category, count in zip(categories, np.bincount(codes).tolist(), strict=True):
        counts[category] += count
    return counts
