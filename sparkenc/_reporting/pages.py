"""Rendering a report's template, and writing the page."""

import os
import uuid
from pathlib import Path
from typing import Any

from sparkenc._optional import import_optional
from sparkenc._reporting.figures import PRIMARY_COLOR, SECONDARY_COLOR
from sparkenc.exceptions import InvalidParameterError, InvalidTypeError

ReportPath = str | os.PathLike[str]


def validate_report_path(report: ReportPath) -> Path:
    """Return the file that `report` names. Call this before the computation: it also checks the libraries."""
    if not isinstance(report, str | os.PathLike):
        raise InvalidTypeError(f"report must be the path of a local HTML file, got {report!r}.")
    path, argument = Path(report).expanduser().resolve(), f"report={os.fspath(report)!r}"
    if "://" in os.fspath(report):
        raise InvalidParameterError(f"{argument} is a URL. Give the path of a local file.")
    if path.exists() and not path.is_file():
        raise InvalidParameterError(f"{argument} is not a regular file. Give a file name, such as 'report.html'.")
    if not path.parent.is_dir():
        raise InvalidParameterError(f"{argument} is in a directory that does not exist. Create it first.")
    if not os.access(path.parent, os.W_OK):
        raise InvalidParameterError(f"{argument} is in a directory that is not writable. Choose another directory.")
    for module_name in ("jinja2", "matplotlib"):
        import_optional(module_name, "report")
    return path


def render_page(package: str, template_name: str, **variables: Any) -> str:
    """Render `templates/<template_name>` of `package`, which extends `base.html.jinja`. All values are escaped."""
    jinja2 = import_optional("jinja2", "report")
    environment = jinja2.Environment(
        loader=jinja2.ChoiceLoader([jinja2.PackageLoader(name) for name in (package, "sparkenc._reporting")]),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    template = environment.get_template(template_name)
    return template.render(primary_color=PRIMARY_COLOR, secondary_color=SECONDARY_COLOR, **variables)


def write_page(path: Path, page: str) -> None:
    """Write `page` to `path`. An existing file stays intact until the new one is complete."""
    staging_path = path.with_name(f".sparkenc-{uuid.uuid4().hex}.html")
    try:
        staging_path.write_text(page, encoding="utf-8", errors="replace")
        staging_path.replace(path)
    finally:
        staging_path.unlink(missing_ok=True)
