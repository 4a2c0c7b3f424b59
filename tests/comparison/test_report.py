import numpy as np
import pandas as pd
import pytest

from sparkenc._comparison.column_summary import ColumnSummary
from sparkenc._comparison.report import render_report
from tests.html_pages import ParsedPage

NAMES = ["<i>a</i>", r"$\frac$ {{ 7 * 7 }}", "東京の店", "long" * 300]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("score", [0.7, np.nan, np.inf])
def test_report_keeps_names_as_text_for_any_score(score):
    table = pd.DataFrame({"encoding": NAMES, "score": [0.5, 0.5, 0.5, score], "spread": 0.0, "training": 0.5})
    table = table.assign(gap=0.0, width=1, seconds=1.0)
    table.attrs["metric"] = "<b>$x$"
    sizes = pd.DataFrame({"count": [1], "categories": [4]})
    means = pd.DataFrame({"category": NAMES, "count": 1, "mean": [np.nan, 0, 1, 1], "value": 0.5})

    page = ParsedPage(render_report(table, "<u>rows", [ColumnSummary(NAMES[0], 0.25, sizes, means)]))

    page.assert_self_contained()
    assert page.tags.count("svg") == 4 and not {"i", "u"} & set(page.tags)
    # Each name is in both tables and on the axes of both score plots.
    assert [page.texts.count(name) for name in NAMES[1:3]] == [4, 4]
    assert "東京の店: 1 rows, raw 1, smoothed 0.5" in page.texts
    assert max(len(text) for text in page.texts if text.startswith("long")) <= 200
