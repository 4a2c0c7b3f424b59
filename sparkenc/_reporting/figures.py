"""matplotlib figures as inline SVG elements. Nothing here uses pyplot or depends on the user's rcParams."""

import io
import unicodedata
import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any
from xml.etree import ElementTree

from sparkenc._optional import import_optional
from sparkenc._text import replace_control_characters

PRIMARY_COLOR, SECONDARY_COLOR, NEUTRAL_COLOR = "#1f6feb", "#c2620a", "#98a2b3"
_TEXT_COLOR, _GRID_COLOR = "#4c566a", "#e3e7ee"
_MAX_LABEL_CELLS = 28
_MAX_TOOLTIP_CHARACTERS = 300
_XLINK_HREF = "{http://www.w3.org/1999/xlink}href"
_RC_PARAMS = {
    # The browser renders the text, so it is searchable and every script has a font.
    "svg.fonttype": "none",
    "svg.hashsalt": "sparkenc",
    # A dollar sign in a user's name must not start mathtext.
    "text.parse_math": False,
    "font.size": 9,
    "axes.axisbelow": True,
    "axes.edgecolor": _GRID_COLOR,
    "axes.formatter.useoffset": False,
    "axes.grid": True,
    "axes.labelcolor": _TEXT_COLOR,
    "grid.color": _GRID_COLOR,
    "xtick.color": _GRID_COLOR,
    "xtick.labelcolor": _TEXT_COLOR,
    "ytick.color": _GRID_COLOR,
    "ytick.labelcolor": _TEXT_COLOR,
}

Tooltips = Mapping[str, Sequence[str]]


@dataclass(frozen=True)
class InlineSvg:
    """An `<svg>` element whose text is already escaped. Jinja inserts it unchanged."""

    markup: str

    def __html__(self) -> str:
        return self.markup


def render_figure(
    draw: Callable[[Any], Tooltips | None], description: str, size_inches: tuple[float, float] = (4.4, 2.7)
) -> InlineSvg:
    """Call `draw` with a new matplotlib `Axes`, and return the figure. Screen readers announce `description`.

    `draw` may return tooltips: for the `gid` of a line with markers, one text per point. The points must be finite.
    """
    output = io.StringIO()
    with import_optional("matplotlib.style", "report").context(["default", _RC_PARAMS]), warnings.catch_warnings():
        # matplotlib's font only measures the text, so a missing glyph is harmless.
        warnings.filterwarnings("ignore", r"Glyph \d+ .*missing|Matplotlib currently does not support")
        figure = import_optional("matplotlib.figure", "report").Figure(figsize=size_inches, layout="constrained")
        tooltips = draw(figure.subplots())
        figure.savefig(output, format="svg", metadata=dict.fromkeys(["Creator", "Date", "Format", "Type"]))
    return _convert_to_inline_svg(output.getvalue(), description, tooltips or {})


def shorten_label(text: object) -> str:
    """Return a user's `text` for use in a figure: printable, and without its middle if it is too wide.

    >>> shorten_label("customer_billing_address_postal_code")
    'customer_bill…s_postal_code'
    """
    label = replace_control_characters(str(text))
    cells_per_character = 2 if any(unicodedata.east_asian_width(character) in "WF" for character in label) else 1
    max_length = _MAX_LABEL_CELLS // cells_per_character
    end_length = (max_length - 1) // 2
    return label if len(label) <= max_length else f"{label[:end_length]}…{label[-end_length:]}"


def format_count_axis(axis: Any) -> None:
    """Label a logarithmic `axis` with plain integers, because matplotlib's default labels are mathtext."""
    ticker = import_optional("matplotlib.ticker", "report")
    axis.set_major_locator(ticker.LogLocator(numticks=5))
    axis.set_major_formatter("{x:,.0f}")
    axis.set_minor_locator(ticker.NullLocator())


def _convert_to_inline_svg(document: str, description: str, tooltips: Tooltips) -> InlineSvg:
    root = ElementTree.fromstring(document)
    for element in root.iter():
        # HTML has no XML namespaces.
        element.tag = element.tag.rpartition("}")[2]
        if _XLINK_HREF in element.attrib:
            element.set("href", element.attrib.pop(_XLINK_HREF))
    for group in root.findall(".//g[@id]"):
        # Group ids repeat in every figure of a page, and nothing refers to them.
        texts = tooltips.get(group.attrib.pop("id"), ())
        for marker, text in zip(group.findall(".//use"), texts, strict=False):
            ElementTree.SubElement(marker, "title").text = replace_control_characters(text[:_MAX_TOOLTIP_CHARACTERS])
    root.attrib = {"viewBox": root.attrib["viewBox"], "role": "img", "aria-label": description}
    return InlineSvg(ElementTree.tostring(root, encoding="unicode"))
