import subprocess
import sys

import matplotlib
import pytest

from sparkenc._reporting.figures import render_figure, shorten_label
from sparkenc._reporting.pages import validate_report_path, write_page
from sparkenc.exceptions import InvalidParameterError, InvalidTypeError, MissingDependencyError
from tests.html_pages import ParsedPage


def render_labels(labels):
    def draw(axes):
        axes.plot(range(len(labels)), "o", gid="points")
        axes.set_yticks(range(len(labels)), map(shorten_label, labels))
        return {"points": [f"tooltip {label}" for label in labels]}

    return render_figure(draw, labels[0]).markup


@pytest.mark.filterwarnings("error")
def test_labels_and_tooltips_stay_text():
    labels = ['"><script>x</script>', r"$\bad{$ or $5", "東京", "दिल", "&amp;"]
    page = ParsedPage(render_labels([*labels, "nul\x00", "long" * 500]))
    page.assert_self_contained()
    assert {*labels, "nul?", *(f"tooltip {label}" for label in labels)} <= set(page.texts)
    assert ("aria-label", labels[0]) in page.attributes


def test_user_rc_params_are_ignored_and_preserved():
    expected = render_labels(["a"])
    with matplotlib.rc_context({"text.usetex": True, "axes.facecolor": "black"}):
        user_params = matplotlib.rcParams.copy()
        assert render_labels(["a"]) == expected
        assert dict.items(matplotlib.rcParams) == dict.items(user_params)


def test_imports_are_lazy_and_exclude_pyplot():
    script = """
import sys
from sparkenc._reporting import figures, pages
assert not {"matplotlib", "jinja2", "pyspark"} & set(sys.modules)
figures.render_figure(lambda axes: None, "empty")
assert "matplotlib.pyplot" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", script], check=True)


@pytest.mark.parametrize(
    ("report", "error", "message"),
    [
        (True, InvalidTypeError, "got True"),
        (".", InvalidParameterError, "not a regular file"),
        ("absent/report.html", InvalidParameterError, "does not exist"),
        ("file:///report.html", InvalidParameterError, "is a URL"),
    ],
)
def test_invalid_report_path_is_rejected(report, error, message):
    with pytest.raises(error, match=message):
        validate_report_path(report)


@pytest.mark.parametrize("module_name", ["jinja2", "matplotlib"])
def test_missing_library_is_reported_by_validation(module_name, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, module_name, None)
    with pytest.raises(MissingDependencyError, match=f"pip install {module_name}"):
        validate_report_path(tmp_path / "report.html")


def test_failed_write_preserves_the_existing_page(tmp_path):
    path = tmp_path / "report.html"
    write_page(path, "東京")
    with pytest.raises(TypeError):
        write_page(path, None)
    assert list(tmp_path.iterdir()) == [path] and path.read_text("utf-8") == "東京"
