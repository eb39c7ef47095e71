"""Builds self-contained HTML pages. Values are escaped, and charts are inline SVG.

A page's template is in `templates/` and extends `base.html`, which has the blocks `title`, `style` and `body`.
"""

import functools
import io
import itertools
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import matplotlib
from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup
from matplotlib.figure import Figure

# Okabe and Ito's palette, which stays distinct to colour-blind readers.
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000")
CHART_STYLE: dict[Any, Any] = {
    "axes.prop_cycle": f"cycler(color={COLOURS})",
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "grid.color": "#e6e8eb",
    "font.family": "sans-serif",
    "font.size": 9,
    "legend.fontsize": 8,
    "legend.frameon": False,
    "svg.fonttype": "none",
    "text.parse_math": False,  # a "$" in an object's name stays text
}

_chart_numbers = itertools.count()


def render(template: str, **values: Any) -> str:
    return _environment().get_template(template).render(values)


def write_page(path: Path, page: str) -> None:
    """Swap the whole file in at once, so that a reader never sees half a page."""
    if path.exists() and not path.is_file():  # such as a pipe
        path.write_text(page, "utf-8")
        return
    path = path.resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.{os.getpid()}.tmp")
    try:
        draft.write_text(page, "utf-8")
        draft.replace(path)
    except OSError as error:
        raise OSError(error.errno, error.strerror or str(error), str(path)) from None
    finally:
        draft.unlink(missing_ok=True)


@contextmanager
def chart_style() -> Iterator[None]:
    """Apply the pages' style to figures that are drawn and passed to `inline_svg` inside this block."""
    with matplotlib.rc_context(CHART_STYLE):
        yield


def inline_svg(figure: Figure, description: str) -> Markup:
    """Give a figure as an SVG element that scales to its column."""
    buffer = io.StringIO()
    # The salt keeps element ids apart when a page has several charts.
    with matplotlib.rc_context({"svg.hashsalt": str(next(_chart_numbers))}):
        figure.savefig(buffer, format="svg", metadata=dict.fromkeys(("Creator", "Date", "Format", "Type")))
    return Markup('<svg role="img" aria-label="{}"').format(description) + Markup(buffer.getvalue().split("<svg", 1)[1])


@functools.cache
def _environment() -> Environment:
    return Environment(
        loader=PackageLoader("services.pages"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
