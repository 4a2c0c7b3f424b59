"""The output columns of an encoder model, for a frame or for one row."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import numpy as np

from sparkenc.local.categories import is_missing
from sparkenc.local.datasets import EncoderData
from sparkenc.local.description import NO_INDEX, Encoding, Feature
from sparkenc.local.factorization import (
    combine_factorizations,
    create_not_array_error,
    factorize_column,
    factorize_elements,
)
from sparkenc.local.frames import Frame, OutputColumn, get_row_value
from sparkenc.local.lookup import CategoryLookup
from sparkenc.local.vectors import SparseColumn, SparseVector


class FeatureScorer:
    """An array gets the mean of its distinct elements' values, or the union of their indicators."""

    def __init__(self, feature: Feature, data: EncoderData) -> None:
        self._feature = feature
        self._lookup = CategoryLookup(feature, data)
        self._missing_output = None if feature.handle_missing == "null" else 0

    def score_row(self, row: Mapping[str, Any]) -> dict[str, Any]:
        """Return the outputs for one row."""
        categories = self._parse_row(row)
        is_missing_row = all(map(self._lookup.is_missing, categories))
        outputs: dict[str, Any] = {}
        for encoding, values in self._split_values(self._lookup.find_values(categories)):
            if is_missing_row and self._missing_output is None:
                outputs |= dict.fromkeys(encoding.output_names)
            else:
                results = _reduce_values(encoding, [] if is_missing_row else values.tolist())
                outputs.update(zip(encoding.output_names, results, strict=True))
        return outputs

    def score_frame(self, frame: Frame) -> dict[str, OutputColumn]:
        """Return the outputs for all rows of `frame`."""
        parsers = zip(self._feature.inputs, self._lookup.parsers, strict=True)
        arguments = [(column.source_name, frame.read_array(column.source_name), parser) for column, parser in parsers]
        if self._feature.is_array:
            row_indices, (element_codes, categories) = factorize_elements(*arguments[0])
            starts = np.flatnonzero(np.diff(row_indices, prepend=-1))
            values = self._lookup.find_values(categories)[element_codes]
            missing = np.logical_and.reduceat(self._find_missing(categories)[element_codes], starts)
            codes = np.arange(len(starts))
        elif self._lookup.accepts_integers(first_array := arguments[0][1]):
            values, codes = self._lookup.find_integer_values(first_array)
            starts, missing = np.arange(len(values)), np.zeros(len(values), bool)
        else:
            columns = [factorize_column(*column) for column in arguments]
            codes, categories = columns[0] if len(columns) == 1 else combine_factorizations(columns)
            starts = np.arange(len(categories))
            values, missing = self._lookup.find_values(categories), self._find_missing(categories)
        outputs: dict[str, OutputColumn] = {}
        for encoding, block in self._split_values(values):
            results = self._create_columns(encoding, block, starts, missing, codes)
            outputs.update(zip(encoding.output_names, results, strict=True))
        return outputs

    def _create_columns(
        self, encoding: Encoding, values: np.ndarray, starts: np.ndarray, missing: np.ndarray, codes: np.ndarray
    ) -> Iterator[OutputColumn]:
        """Group `i` has the rows of `values` from `starts[i]` on, and `codes` gives the group of each output row."""
        size, is_array = encoding.indicator_size, self._feature.is_array
        if size and encoding.is_vector:
            indices, bounds = values[:, 0].tolist(), [*starts.tolist(), len(values)]
            missing_vector = None if self._missing_output is None else _create_vector(size, [])
            vectors = [
                missing_vector if is_missing_group else _create_vector(size, indices[start:stop])
                for start, stop, is_missing_group in zip(bounds, bounds[1:], missing.tolist(), strict=False)
            ]
            yield SparseColumn(size, vectors, codes)
            return
        null_mask = missing[codes] if self._missing_output is None else None
        for index in range(len(encoding.output_names)):
            column = values[:, 0] == index if size else values[:, index]
            if is_array and size:
                column = np.logical_or.reduceat(column, starts)
            elif is_array:
                column = np.add.reduceat(column, starts) / np.diff(starts, append=len(column))
            column = np.where(missing, 0, column).astype(np.int32 if encoding.is_integer else float).take(codes)
            yield column if null_mask is None else np.ma.masked_array(column, null_mask)

    def _parse_row(self, row: Mapping[str, Any]) -> list[Any]:
        """Return the row's category, or the distinct categories of its array."""
        values = [get_row_value(row, column.source_name) for column in self._feature.inputs]
        parsers = self._lookup.parsers
        if not self._feature.is_array:
            parts = [parser.parse_value(value) for parser, value in zip(parsers, values, strict=True)]
            return parts if len(parts) == 1 else [tuple(parts)]
        elements = () if is_missing(values[0]) else values[0]
        if not isinstance(elements, list | tuple | set | np.ndarray):
            raise create_not_array_error(self._feature.name, type(elements).__name__)
        return list(dict.fromkeys(map(parsers[0].parse_value, elements))) or [None]

    def _find_missing(self, categories: list[Any]) -> np.ndarray:
        if self._feature.handle_missing == "category":
            return np.zeros(len(categories), bool)
        return np.fromiter(map(self._lookup.is_missing, categories), bool, len(categories))

    def _split_values(self, values: np.ndarray) -> Iterator[tuple[Encoding, np.ndarray]]:
        start = 0
        for encoding in self._feature.encodings:
            yield encoding, values[:, start : start + encoding.value_count]
            start += encoding.value_count


def _reduce_values(encoding: Encoding, value_rows: list[list[float]]) -> list[Any]:
    """Return one row's outputs from the values of its categories. Without categories they are zero."""
    size, number_type = encoding.indicator_size, int if encoding.is_integer else float
    if size:
        indices = {index for (index,) in value_rows}
        return [_create_vector(size, indices)] if encoding.is_vector else [int(i in indices) for i in range(size)]
    columns = zip(*value_rows or [[0] * encoding.value_count], strict=True)
    return [number_type(sum(column) / len(column)) for column in columns]


def _create_vector(size: int, indices: Iterable[float]) -> SparseVector:
    nonzero_indices = sorted(set(map(int, indices)) - {NO_INDEX})
    return SparseVector(size, nonzero_indices, [1.0] * len(nonzero_indices))
