"""From a feature's categories to the values that Spark computed for them."""

from functools import cached_property
from itertools import repeat
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from sparkenc.exceptions import InvalidDataError
from sparkenc.local.categories import CategoryParser, compute_bucket
from sparkenc.local.datasets import EncoderData
from sparkenc.local.description import Feature

# The last row of the matrix of values.
_UNSEEN_ROW = -1


class CategoryLookup:
    """The category of a feature with several inputs is a tuple."""

    def __init__(self, feature: Feature, data: EncoderData) -> None:
        self._feature = feature
        self.parsers = [CategoryParser(column) for column in feature.inputs]
        self._rows_by_level: list[dict[Any, int]] = []
        blocks, row_count = [], 0
        for level in range(len(feature.cardinalities)):
            stored = data.select_level(feature, level)
            parts = list(map(CategoryParser.parse_stored_texts, self.parsers[level:], stored.key_texts))
            categories = parts[0] if len(feature.inputs) == 1 else list(zip(*parts, strict=True))
            self._rows_by_level.append(
                dict(zip(categories, range(row_count, row_count + len(categories)), strict=True))
            )
            blocks.append(stored.values)
            row_count += len(categories)
        self._values = np.vstack([*blocks, data.select_unseen_values(feature)]) if blocks else np.empty(0)

    def is_missing(self, category: Any) -> bool:
        """Return whether `handleMissing` replaces the outputs of `category`."""
        feature = self._feature
        if feature.handle_missing == "category":
            return False
        return category is None if len(feature.inputs) == 1 else None in category[: len(feature.own_inputs)]

    def find_values(self, categories: list[Any]) -> np.ndarray:
        """Return a matrix with one row per category, and the values of all encodings side by side."""
        if self._feature.is_hashed:
            return np.array(list(map(self._compute_buckets, categories))).reshape(-1, len(self._feature.encodings))
        find_row = self._rows_by_level[0].get
        if len(self._rows_by_level) == 1 and not self._feature.raises_on_unseen:
            rows = map(find_row, categories, repeat(_UNSEEN_ROW))
        else:
            rows = map(self._find_row, categories)
        return self._values.take(np.fromiter(rows, np.intp, len(categories)), axis=0)

    def accepts_integers(self, array: pa.Array) -> bool:
        """Return whether `find_integer_values` applies. Its cost grows with the table, so `array` is longer."""
        feature = self._feature
        return (
            [(each.sql_type, each.is_array, each.derivation) for each in feature.inputs] == [("long", False, None)]
            and not (feature.is_hashed or feature.raises_on_unseen)
            and pa.types.is_signed_integer(array.type)
            and not array.null_count
            and len(array) >= len(self._values)
        )

    def find_integer_values(self, array: pa.Array) -> tuple[np.ndarray, np.ndarray]:
        """Return a matrix of values, and each integer's row in it. This is faster than factorizing the integers."""
        index, values = self._integer_table
        return values, index.get_indexer(array.to_numpy())

    @cached_property
    def _integer_table(self) -> tuple[pd.Index, np.ndarray]:
        """`get_indexer` gives -1 for an unseen integer, so the last row has the values for those."""
        rows = {category: row for category, row in self._rows_by_level[0].items() if category is not None}
        return pd.Index(list(rows), dtype=np.int64), self._values[[*rows.values(), _UNSEEN_ROW]]

    def _find_row(self, category: Any) -> int:
        for level, row_by_category in enumerate(self._rows_by_level):
            row = row_by_category.get(category[level:] if level else category)
            if row is not None:
                return row
            if self._feature.raises_on_unseen and not self.is_missing(category):
                texts = ("null" if part is None else p.format_category(part) for p, part in self._pair_parts(category))
                raise InvalidDataError(", ".join(texts).join(self._feature.describe_unseen_error()))
        return _UNSEEN_ROW

    def _compute_buckets(self, category: Any) -> list[int]:
        return [
            compute_bucket(
                [p.format_for_hashing(part, encoding.integers_as_long) for p, part in self._pair_parts(category)],
                encoding.indicator_size or 1,
            )
            for encoding in self._feature.encodings
        ]

    def _pair_parts(self, category: Any) -> list[tuple[CategoryParser, Any]]:
        return list(zip(self.parsers, [category] if len(self.parsers) == 1 else category, strict=True))
