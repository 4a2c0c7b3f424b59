"""The HTML page of the drift table, with a plot of each input's shares."""

from collections import defaultdict
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any, Literal, NamedTuple

import numpy as np
import pandas as pd

from sparkenc._reporting import figures, pages

_MAX_PLOTTED_CATEGORIES = 10
_MAX_PLOTTED_INPUTS = 40
_BAR_HEIGHT = 0.4


class DriftBin(NamedTuple):
    """`label` is the text of a frequent category, or the number of a hashed bin."""

    kind: Literal["null", "unseen", "category", "hashed"]
    label: str


BinCounts = Mapping[DriftBin, tuple[float, float]]


def write_drift_report(path: Path, table: pd.DataFrame, bins_by_input: Mapping[str, BinCounts]) -> None:
    """Write the page. The inputs with the highest PSI are plotted first."""
    ranked = table.dropna(subset="psi").sort_values("psi", ascending=False, kind="stable")
    plots = [
        (name, psi, figures.render_figure(partial(_draw_shares, bins_by_input[name]), f"Category shares of {name}"))
        for name, psi in ranked.head(_MAX_PLOTTED_INPUTS)[["column", "psi"]].itertuples(index=False)
    ]
    shown_table = table.assign(top_unseen=table["top_unseen"].map(lambda values: ", ".join(map(repr, values))))
    variables = {"table": shown_table, "plots": plots, "omitted_count": len(ranked) - len(plots)}
    pages.write_page(path, pages.render_page("sparkenc.local", "drift.html.jinja", **variables))


def _draw_shares(bins: BinCounts, axes: Any) -> None:
    categories = sorted((key for key in bins if key.kind == "category"), key=lambda key: (-bins[key][0], key.label))
    plotted = categories[:_MAX_PLOTTED_CATEGORIES]
    remaining: dict[str, np.ndarray] = defaultdict(lambda: np.zeros(2))
    for key in sorted(bins.keys() - set(plotted)):
        remaining[f"({key.kind})" if key.kind in ("null", "unseen") else "(other)"] += bins[key]
    labels = [*(figures.shorten_label(key.label) for key in plotted), *remaining]
    counts = np.array([*(bins[key] for key in plotted), *remaining.values()])
    training_shares, shares = (counts / counts.sum(axis=0)).T
    positions = np.arange(len(labels))
    axes.barh(positions - _BAR_HEIGHT / 2, training_shares, _BAR_HEIGHT, color=figures.NEUTRAL_COLOR, label="training")
    axes.barh(positions + _BAR_HEIGHT / 2, shares, _BAR_HEIGHT, color=figures.PRIMARY_COLOR, label="new")
    axes.set_yticks(positions, labels)
    axes.invert_yaxis()
    axes.grid(False, axis="y")
    axes.xaxis.set_major_formatter("{x:.0%}")
    axes.legend(loc="lower right", bbox_to_anchor=(1, 1), ncols=2, frameon=False, borderaxespad=0)
