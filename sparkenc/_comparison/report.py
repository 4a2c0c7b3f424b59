"""The HTML page of `compare`."""

import pandas as pd

from sparkenc._comparison import plots
from sparkenc._comparison.column_summary import MAX_COLUMNS, ColumnSummary
from sparkenc._reporting.pages import render_page


def render_report(table: pd.DataFrame, description: str, columns: list[ColumnSummary]) -> str:
    """Return a self-contained page with the scores in `table` and a section for each of `columns`."""
    return render_page(
        "sparkenc._comparison",
        "comparison.html.jinja",
        scores=table,
        metric=table.attrs["metric"],
        description=description,
        columns=columns,
        max_columns=MAX_COLUMNS,
        plots=plots,
    )
