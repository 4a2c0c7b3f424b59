"""A bounded sample of hashed categories and labels, on which encodings can be tried in milliseconds."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from pyspark.sql import DataFrame

from sparkenc._config.selection import SELECTION
from sparkenc._engine.identity import folds
from sparkenc._engine.identity.folds import ROW_KEY_HASH
from sparkenc._engine.identity.row_key import compute_identity
from sparkenc._engine.identity.signatures import compute_threshold
from sparkenc._engine.schema.columns import ColumnResolver
from sparkenc._engine.schema.order import format_position
from sparkenc._engine.schema.rows import (
    INPUTS_HASH,
    WEIGHT,
    name_key_column,
    name_label_column,
)
from sparkenc._engine.schema.spec import SupervisedSpec
from sparkenc._engine.spark import sql
from sparkenc._engine.spark.arrow import collect_arrow

Cross = tuple[int, ...]

_MAX_SIZE_FACTOR = 4  # A sample by hash that misses its size by this factor is drawn again by row.


@dataclass(frozen=True)
class Sample:
    """A row is validated against the other `blocks`: folds or, if `is_ordered`, the earlier ranges of time.

    `codes` has a row per input, and `responses` one per class. `positions` has the rows' times if `is_ordered`, and
    otherwise a seeded order of the groups that share a fold. `numbers` has the rows' ranks in each numeric column.
    """

    codes: np.ndarray
    responses: np.ndarray
    weights: np.ndarray
    blocks: np.ndarray
    positions: np.ndarray
    is_ordered: bool
    numbers: Sequence[np.ndarray] = ()

    def select_rows(self, mask: np.ndarray) -> "Sample":
        columns = self.codes[:, mask], self.responses[:, mask], self.weights[mask]
        numbers = [each[mask] for each in self.numbers]
        return Sample(*columns, self.blocks[mask], self.positions[mask], self.is_ordered, numbers)

    def select_main_responses(self) -> np.ndarray:
        """Return the responses that vary most, which are the most frequent classes."""
        ranking = np.argsort(-self.responses.std(axis=1), kind="stable")
        return self.responses[ranking[: SELECTION.current.max_searched_responses]]

    def compute_categories(self, cross: Cross) -> np.ndarray:
        combined = self.codes[cross[0]]
        for index in cross[1:]:
            combined = pd.factorize(combined * (self.codes[index].max() + 1) + self.codes[index])[0]
        return combined

    def estimate_cardinality(self, cross: Cross, row_count: int) -> float:
        """Cardinality grows as a power of the row count. The exponent is the share of categories that occur once."""
        sizes = np.bincount(self.compute_categories(cross))
        return len(sizes) * max(row_count / len(self.weights), 1) ** float(np.mean(sizes == 1))

    def sum_visible(self, categories: np.ndarray, amounts: np.ndarray) -> np.ndarray:
        """Return, for each row, the sum of the amounts in its category that it may see."""
        block_count = self.blocks.max() + 1
        cells = categories * block_count + self.blocks
        sums = np.bincount(cells, amounts, (categories.max() + 1) * block_count).reshape(-1, block_count)
        totals = sums.cumsum(axis=1) if self.is_ordered else sums.sum(axis=1, keepdims=True)
        return (totals - sums).ravel()[cells]


def compute_sample_size(input_count: int) -> int:
    return min(SELECTION.current.sample_rows, SELECTION.current.max_sample_cells // input_count)


def draw_sample(df: DataFrame, spec: SupervisedSpec, numeric_columns: Sequence[str] = ()) -> Sample:
    """`spec` has a feature per input. Rows are drawn by hash, whole groups at a time."""
    spec, identity = compute_identity(df, spec)
    thresholds, target, input_indices = SELECTION.current, spec.target, range(len(spec.inputs))
    numbers = {
        sql.name_internal("number", index): f"double({ColumnResolver(df).resolve_column(name, 'numericCols')[0]})"
        for index, name in enumerate(numeric_columns)
    }
    prepared = folds.prepare_keyed_rows(df, spec, identity.row_key, extra_columns=numbers)
    keyed = folds.select_folded_rows(prepared, target, identity.row_key)
    size = compute_sample_size(len(spec.inputs))
    draws_groups = not target.split_columns or target.fold_by
    responses = target.labels[0].format_responses(name_label_column(0))
    selected = {
        **{f"c{index}": name_key_column(index) for index in input_indices},
        **{f"y{index}": response for index, response in enumerate(responses)},
        **{name: name for name in numbers},
        "weight": WEIGHT if target.weight_column else "1D",
        "position": format_position(target.order) if target.order else folds.KEY,
        "fold": "0" if target.order else folds.FOLD,
        "draw": sql.format_hash(folds.KEY) if draws_groups else sql.format_hash(ROW_KEY_HASH, INPUTS_HASH),
    }
    labelled = keyed.where(f"{name_label_column(0)} IS NOT NULL")
    rows = _collect_rows(
        labelled.selectExpr(*sql.format_aliases(selected)).where("weight > 0"),
        identity.fingerprint.keys.row_count,
        size,
    )
    positions = rows["position"].to_numpy()
    blocks = divide_positions(positions, thresholds.time_block_count) if target.order else rows["fold"].to_numpy()
    return Sample(
        np.array([pd.factorize(rows[f"c{index}"])[0] for index in input_indices]),
        rows[[f"y{index}" for index in range(len(responses))]].to_numpy().T,
        rows["weight"].to_numpy() / rows["weight"].mean(),
        blocks.astype(np.int64),
        positions,
        bool(target.order),
        [np.unique(rows[name], return_inverse=True)[1] for name in numbers],
    )


def divide_positions(positions: np.ndarray, range_count: int) -> np.ndarray:
    """Return each position's range, of `range_count` with equal row counts. Equal positions share a range."""
    bounds = np.sort(positions)[np.arange(1, range_count) * len(positions) // range_count]
    return np.searchsorted(bounds, positions, "right")


def _collect_rows(df: DataFrame, row_count: int, size: int) -> pd.DataFrame:
    max_size = _MAX_SIZE_FACTOR * size
    rows = collect_arrow(df.where(f"draw <= {compute_threshold(row_count, size)}L").limit(max_size))
    if not min(size, row_count) // _MAX_SIZE_FACTOR <= len(rows) < max_size:  # A few large groups, or few labels.
        rows = collect_arrow(df.selectExpr("*", f"{sql.format_hash(*df.columns)} AS row").orderBy("row").limit(size))
    return rows.to_pandas().sort_values(rows.column_names, ignore_index=True)
