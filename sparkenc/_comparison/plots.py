"""The figures of the comparison report."""

from typing import Any

import numpy as np
import pandas as pd

from sparkenc._comparison.column_summary import ColumnSummary
from sparkenc._reporting.figures import (
    NEUTRAL_COLOR,
    PRIMARY_COLOR,
    SECONDARY_COLOR,
    InlineSvg,
    Tooltips,
    format_count_axis,
    render_figure,
    shorten_label,
)

_SCORE_WIDTH_INCHES, _SCORE_AXIS_INCHES, _INCHES_PER_ENCODING = 6.0, 0.6, 0.3
_MIN_COUNT_AXIS_LIMIT = 10


def plot_scores(table: pd.DataFrame, metric: str, with_training: bool) -> InlineSvg:
    """Plot each encoding's held-out score, with its training score or else its standard deviation."""
    scores, positions = table["score"].to_numpy(), np.arange(len(table))

    def draw_axes(axes: Any) -> Tooltips:
        if with_training:
            axes.hlines(positions, scores, table["training"], color=NEUTRAL_COLOR)
            axes.plot(table["training"], positions, "o", color=SECONDARY_COLOR, gid="training")
        else:
            axes.hlines(positions, scores - table["spread"], scores + table["spread"], color=NEUTRAL_COLOR)
        axes.plot(scores, positions, "o", color=PRIMARY_COLOR, gid="score")
        axes.set_yticks(positions, map(shorten_label, table["encoding"]))
        axes.set(xlabel=shorten_label(metric), ylim=(len(table) - 0.5, -0.5))
        axes.locator_params(axis="x", nbins=6)
        return {
            name: [f"{title} {value:.4f}" for value in table[name] if np.isfinite(value)]
            for name, title in [("score", "held out"), ("training", "training")]
        }

    size_inches = _SCORE_WIDTH_INCHES, _SCORE_AXIS_INCHES + _INCHES_PER_ENCODING * len(table)
    return render_figure(draw_axes, f"{metric} by encoding", size_inches)


def plot_category_sizes(column: ColumnSummary) -> InlineSvg:
    """Plot the row count of each category against its rank."""
    sizes = column.sizes.sort_values("count", ascending=False)
    last_ranks = sizes["categories"].cumsum()
    ranks = np.column_stack([last_ranks - sizes["categories"] + 1, last_ranks]).ravel()

    def draw_axes(axes: Any) -> None:
        axes.plot(ranks, sizes["count"].repeat(2), color=PRIMARY_COLOR, marker=".", markevery=[0])
        axes.set(xscale="log", xlim=_compute_count_limits(last_ranks), xlabel="rank of the category")
        axes.set(yscale="log", ylim=_compute_count_limits(sizes["count"]), ylabel="rows")
        format_count_axis(axes.xaxis)
        format_count_axis(axes.yaxis)

    return render_figure(draw_axes, "Row count by rank of the category")


def plot_shrinkage(column: ColumnSummary) -> InlineSvg:
    """Plot each category's raw and smoothed mean against its row count."""
    means = column.means.dropna(subset=["mean", "value"])

    def draw_axes(axes: Any) -> Tooltips:
        for name, color in [("mean", SECONDARY_COLOR), ("value", PRIMARY_COLOR)]:
            axes.plot(means["count"], means[name], "o", color=color, markersize=4.5, mew=0, alpha=0.55, gid=name)
        axes.set(xscale="log", xlim=_compute_count_limits(means["count"]), xlabel="rows in the category")
        format_count_axis(axes.xaxis)
        tooltips = [
            f"{shorten_label(category)}: {row_count:,} rows, raw {mean:.4g}, smoothed {value:.4g}"
            for category, row_count, mean, value in means[["category", "count", "mean", "value"]].to_numpy()
        ]
        return {"mean": tooltips, "value": tooltips}

    return render_figure(draw_axes, "Raw and smoothed means by row count")


def _compute_count_limits(counts: pd.Series) -> tuple[float, float]:
    """Return limits for a logarithmic axis that show the ticks 1 and 10, and a margin around the data."""
    return 0.8, 1.25 * max([_MIN_COUNT_AXIS_LIMIT, *counts])
