"""A pair of axes drawn straight as SVG. Matplotlib takes 0.1 s an event, and the briefing is redrawn with every CDM."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from xml.etree.ElementTree import Element, SubElement, tostring

from markupsafe import Markup

WIDTH, LEFT, RIGHT, TOP = 340, 44, 330, 22  # in pixels; a phone shows them at about full size
LINE_HEIGHT = 14

Point = tuple[float, float]


@dataclass(frozen=True)
class Axis:
    start: float
    end: float
    ticks: Mapping[float, str]
    title: str = ""

    def share(self, value: float) -> float:
        """Say how far along the axis a value is. One beyond an end is held at that end."""
        return min(max((value - self.start) / (self.end - self.start), 0), 1)


class Plot:
    """Takes points in the axes' units. `style` names a class of the page's style sheet."""

    def __init__(self, description: str, x: Axis, y: Axis, height: int) -> None:
        self.x, self.y, self._bottom = x, y, TOP + height
        margin = 2 * LINE_HEIGHT + 4 if x.title else 6
        frame = {"viewBox": f"0 0 {WIDTH} {self._bottom + margin}", "role": "img", "aria-label": description}
        self._svg = Element("svg", frame)
        for value, text in y.ticks.items():
            self.line([(x.start, value), (x.end, value)], "grid")
            self.label((x.start, value), text, "end", shift=(-5, 3.5))
        for value, text in x.ticks.items():
            self.line([(value, y.start), (value, y.end)], "grid")
            if x.title:
                self.label((value, y.start), text, "middle", shift=(0, LINE_HEIGHT))
        self.label((x.start, y.end), y.title, "title", shift=(-LEFT, -10))
        self.label(((x.start + x.end) / 2, y.start), x.title, "middle", shift=(0, 2 * LINE_HEIGHT))

    def line(self, points: Iterable[Point], style: str) -> None:
        self._add("polyline", style, points=self._path(points))

    def area(self, points: Iterable[Point], style: str) -> None:
        self._add("polygon", style, points=self._path(points))

    def dots(self, points: Iterable[Point], style: str) -> None:
        for x, y in map(self._pixels, points):
            self._add("circle", style, cx=x, cy=y, r=2.3)

    def ellipse(self, centre: Point, radii: Point, style: str, least_pixels: float = 0.5) -> None:
        x, y = self._pixels(centre)
        rx = radii[0] * (RIGHT - LEFT) / abs(self.x.end - self.x.start)
        ry = radii[1] * (self._bottom - TOP) / abs(self.y.end - self.y.start)
        self._add("ellipse", style, cx=x, cy=y, rx=max(round(rx, 1), least_pixels), ry=max(round(ry, 1), least_pixels))

    def label(self, point: Point, text: str, style: str, shift: Point = (0, 0)) -> None:
        if text:
            x, y = self._pixels(point)
            self._add("text", style, x=round(x + shift[0], 1), y=round(y + shift[1], 1)).text = text

    def __html__(self) -> Markup:
        return Markup(tostring(self._svg, encoding="unicode"))

    def _pixels(self, point: Point) -> Point:
        x = LEFT + self.x.share(point[0]) * (RIGHT - LEFT)
        return round(x, 1), round(self._bottom - self.y.share(point[1]) * (self._bottom - TOP), 1)

    def _path(self, points: Iterable[Point]) -> str:
        return " ".join(f"{x:g},{y:g}" for x, y in map(self._pixels, points))

    def _add(self, tag: str, style: str, **attributes: object) -> Element:
        return SubElement(self._svg, tag, {"class": style} | {name: str(value) for name, value in attributes.items()})
