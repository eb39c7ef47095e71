"""Gives the text that a browser would show of HTML, as in the body of a mail."""

import re

from lxml import etree

_BLOCKS = frozenset({"p", "div", "pre", "tr", "li", "table", "blockquote", "h1", "h2", "h3", "h4", "hr", "body"})
_HIDDEN = frozenset({"style", "title"})
_CELL = "\x1f"
_SPACES = re.compile(r"\s+")
_LINES_MEANT = 5  # so many line ends in one run of text are its own, though nothing marks them as such


class _Collector:
    def __init__(self) -> None:
        self._parts: list[str] = []
        self._run: list[str] = []
        self._open = {"pre": 0, "hidden": 0}

    def start(self, tag: str, _: object) -> None:
        self._end_run(tag, 1)
        self._parts.append(_CELL if tag in ("td", "th") else "\n" if tag == "br" or tag in _BLOCKS else "")

    def end(self, tag: str) -> None:
        self._end_run(tag, -1)
        self._parts.append("\r" if tag == "tr" else "\n" if tag in _BLOCKS else "")

    def data(self, text: str) -> None:
        self._run.append(text)

    def close(self) -> str:
        self._end_run("", 0)
        return "\n".join(map(_row, "".join(self._parts).split("\r")))

    def _end_run(self, tag: str, step: int) -> None:
        text, self._run = "".join(self._run), []
        if not self._open["hidden"]:
            keeps_lines = self._open["pre"] or text.strip().count("\n") >= _LINES_MEANT
            self._parts.append(text.replace("\N{NO-BREAK SPACE}", " ") if keeps_lines else _SPACES.sub(" ", text))
        if tag == "pre" or tag in _HIDDEN:
            self._open["pre" if tag == "pre" else "hidden"] += step


def _row(text: str) -> str:
    """Put tabs between a table's cells, which may have paragraphs of their own."""
    before, *cells = text.split(_CELL)
    cells = [cell.strip() for cell in cells]
    return before + ("\n" if any("\n" in cell for cell in cells) else "\t").join(cells)


def shown_text(html: str) -> str:
    if not html.strip():
        return ""
    parser = etree.HTMLParser(target=_Collector(), encoding="utf-8", huge_tree=True)
    try:
        return etree.fromstring(html.encode(errors="replace"), parser)
    except etree.LxmlError:
        return html
