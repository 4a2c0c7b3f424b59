"""Bin edges at quantiles. They come from histograms, which unlike a sketch ignore row order and partitioning."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from sparkenc._config.estimation import ESTIMATION
from sparkenc._engine.spark import sql
from sparkenc._engine.spark.arrow import collect_arrow

_MAX_SIGNIFICANT_DIGITS = 17  # They identify any double.


class Cell(NamedTuple):
    """The lowest and the highest value in one cell of a histogram."""

    low: float
    high: float
    row_count: int


def compute_bin_edges(df: DataFrame, values: Sequence[str], bin_counts: Sequence[int]) -> list[tuple[float, ...]]:
    """Return the edges for each of `values`, which are SQL for doubles. Only finite values count.

    One pass serves all columns. A further pass divides the cells that are too coarse to locate a quantile.
    """
    histograms: list[list[Cell]] = [[] for _ in values]
    coarse_cells = [[Cell(-np.finfo(float).max, np.finfo(float).max, 0)] for _ in values]
    for resolution in ESTIMATION.current.histogram_cells_per_doubling:
        if not any(coarse_cells):
            break
        for index, cells in enumerate(_divide_cells(df, values, coarse_cells, resolution)):
            histograms[index] = sorted({*histograms[index]} - {*coarse_cells[index]} | {*cells})
        coarse_cells = list(map(_find_coarse_cells, histograms, bin_counts))
    return list(map(select_edges, histograms, bin_counts))


def select_edges(histogram: list[Cell], bin_count: int) -> tuple[float, ...]:
    """Return an edge in the gap between cells that is nearest to each quantile. Ties can leave fewer bins."""
    if len(histogram) < 2:
        return ()
    cumulative_counts, ranks = _compute_ranks(histogram, bin_count)
    gap_ranks = cumulative_counts[:-1]
    indices = np.unique(np.searchsorted((gap_ranks[:-1] + gap_ranks[1:]) / 2, ranks))
    return tuple(_select_short_number(histogram[index].high, histogram[index + 1].low) for index in indices)


def _divide_cells(
    df: DataFrame, values: Sequence[str], cells: list[list[Cell]], cells_per_doubling: int
) -> list[list[Cell]]:
    """Return each column's histogram within its `cells`, on a logarithmic scale."""
    structs = []
    for index, (value, ranges) in enumerate(zip(values, cells, strict=True)):
        if ranges:
            bounds = ((sql.format_double(cell.low), sql.format_double(cell.high)) for cell in ranges)
            cases = " ".join(f"WHEN {value} BETWEEN {low} AND {high} THEN {value}" for low, high in bounds)
            structs.append(f"struct({index} AS input, CASE {cases} END AS value)")
    rows = df.selectExpr(f"inline({sql.format_array(structs)})").where("value IS NOT NULL")
    keys = ["sign(value) AS sign", f"floor(log2(abs(value)) * {cells_per_doubling}L) AS magnitude"]
    aggregates = ["min(value) AS low", "max(value) AS high", "count(*) AS row_count"]
    table = collect_arrow(rows.groupBy("input", *map(F.expr, keys)).agg(*map(F.expr, aggregates)))
    histograms: list[list[Cell]] = [[] for _ in values]
    for index, *fields in zip(*table.select(["input", *Cell._fields]).to_pydict().values(), strict=True):
        histograms[index].append(Cell(*fields))
    return histograms


def _compute_ranks(histogram: list[Cell], bin_count: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the number of rows up to the end of each cell, and up to each quantile."""
    cumulative_counts = np.cumsum([cell.row_count for cell in histogram])
    return cumulative_counts, cumulative_counts[-1] * np.arange(1, bin_count) / bin_count


def _find_coarse_cells(histogram: list[Cell], bin_count: int) -> list[Cell]:
    if not histogram:
        return []
    cumulative_counts, ranks = _compute_ranks(histogram, bin_count)
    max_row_count = ESTIMATION.current.max_cell_share_of_bin * cumulative_counts[-1] / bin_count
    cells = (histogram[index] for index in np.unique(np.searchsorted(cumulative_counts, ranks)))
    return [cell for cell in cells if cell.low < cell.high and cell.row_count > max_row_count]


def _select_short_number(low: float, high: float) -> float:
    """Return a number with few digits in the middle half of a gap.

    No training value is near such an edge, so it stays in its bin when it is served as a float or a decimal.

    >>> _select_short_number(7.25, 7.26), _select_short_number(-3.0, 4.0), _select_short_number(118.2, 121.7)
    (7.255, 0.0, 120.0)
    """
    middle, tolerance = low / 2 + high / 2, high / 4 - low / 4
    candidates = [0.0, *(float(f"{middle:.{digits}e}") for digits in range(_MAX_SIGNIFICANT_DIGITS))]
    return next((number for number in candidates if abs(number - middle) <= tolerance and number < high), low)
