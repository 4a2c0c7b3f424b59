"""The manual's code runs, and prints what the manual says."""

import doctest
import re
import runpy
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
CODE = re.compile(r"```(python|pycon)\n(.*?)```", re.S)


@pytest.mark.parametrize("page", [page for page in PAGES if CODE.search(page.read_text())], ids=lambda page: page.name)
def test_code_blocks_run(spark, page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {"spark": spark, "directory": str(tmp_path), "__name__": "builtins"}
    for language, code in CODE.findall(page.read_text()):
        if language == "python":
            exec(code, names)
        else:
            example = doctest.DocTestParser().get_doctest(code, names, page.name, None, None)
            runner = doctest.DocTestRunner(optionflags=doctest.NORMALIZE_WHITESPACE)
            assert runner.run(example, clear_globs=False).failed == 0
            names = example.globs


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_relative_links_resolve(page):
    targets = re.findall(r"\]\((?!http|#)([^)#]+)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_parameters_page_is_current():
    page = runpy.run_path(str(ROOT / "scripts" / "parameters.py"))["render_page"]()
    assert (ROOT / "docs" / "parameters.md").read_text() == page + "\n"


def test_notebook_runs(spark, tmp_path, monkeypatch):
    monkeypatch.setenv("MODEL_PATH", str(tmp_path))
    names = runpy.run_path(str(ROOT / "examples" / "notebook.py"))
    assert min(names["scores"]) > 0.75 and abs(names["scores"][0] - names["scores"][1]) < 0.03
    assert names["scored"]["shop_mean"] > 0.8
