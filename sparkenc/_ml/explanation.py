"""Tables that describe a model, for a terminal and for a notebook."""

import html
from collections.abc import Sequence
from typing import Any

import pandas as pd

from sparkenc._text import format_names, format_table

_MAX_SHOWN_OUTPUTS = 4


class Explanation:
    """What a model does with each column, and why. It prints as a table.

    Parameters
    ----------
    rows : list of dict
        The `column`, `levels`, `encodings` and `reason` of each column. A skipped one has no encodings.
    settings : str
        How training rows are encoded.
    """

    def __init__(self, rows: list[dict[str, Any]], settings: str) -> None:
        self.rows, self.settings = rows, settings

    def __repr__(self) -> str:
        return f"{format_table(self._format_cells(), right_aligned=[1])}\n{self.settings}".rstrip()

    def _repr_html_(self) -> str:
        return f"{format_html_table(self._format_cells())}<p>{html.escape(self.settings)}</p>"

    def _format_cells(self) -> list[list[str]]:
        cells = [["column", "levels", "encoding", "reason"]]
        for row in self.rows:
            is_estimate = not row["encodings"] and row["levels"] != 1
            levels = "~" * is_estimate + _format_cardinality(row["levels"])
            cells.append([row["column"], levels, " + ".join(row["encodings"]) or "skipped", row["reason"]])
        return cells


def format_output_cells(description: list[dict[str, Any]]) -> list[list[str]]:
    """Return the result of a model's `describe` as a table of text."""
    cells = [["column", "levels", "encoding", "outputs"]]
    for entry in description:
        hidden_count = len(entry["outputs"]) - _MAX_SHOWN_OUTPUTS
        outputs = format_names(entry["outputs"][:_MAX_SHOWN_OUTPUTS]) + f" and {hidden_count:,} more" * (
            hidden_count > 0
        )
        cells.append([entry["column"], _format_cardinality(entry["levels"]), entry["encoding"], outputs])
    return cells


def format_html_table(cells: Sequence[Sequence[str]]) -> str:
    with pd.option_context("display.max_colwidth", None):
        return pd.DataFrame(cells[1:], columns=cells[0]).to_html(index=False, border=0, justify="left")


def _format_cardinality(cardinality: int | None) -> str:
    return "-" if cardinality is None else f"{cardinality:,}"
