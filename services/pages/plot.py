"""A pair of axes drawn straight as SVG. Matplotlib takes 0.1 s an event, and the briefing is redrawn with every CDM."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, groupby, pairwise
from xml.etree.ElementTree import Element, SubElement, tostring

from markupsafe import Markup

WIDTH, LEFT, RIGHT, TOP = 340, 44, 330, 22  # in pixels; a phone shows them at about full size
LINE_HEIGHT = 14
CHARACTER_WIDTH = 6  # a little over the mean, at the charts' font size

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

    def ray(self, start: Point, end: Point, style: str) -> None:
        """Draw a straight line that keeps its slope where it runs off the chart."""
        self.line(self._with_crossings([start, end]), style)

    def area(self, points: Iterable[Point], style: str) -> None:
        self._add("polygon", style, points=self._path(points))

    def band(self, spans: Sequence[tuple[float, float, float]], style: str) -> None:
        """Shade from low to high at each x. Where that runs off the chart it is left open, and an arrow says so."""
        lower, upper = (self._with_crossings([(span[0], span[side]) for span in spans]) for side in (1, 2))
        self.area(lower + upper[::-1], f"band {style}")
        for is_inside, run in chain(*(groupby(pairwise(edge), self._is_inside) for edge in (lower, upper))):
            if is_inside:
                self.line(dict.fromkeys(chain(*run)), f"edge {style}")
        for edge, side in ((self.y.start, 1), (self.y.end, -1)):
            if off := [x for x, low, high in spans if (low < edge if side > 0 else high > edge)]:
                x, y = self._pixels((off[len(off) // 2], edge))
                self._add("path", f"arrow {style}", d=f"M{x - 3:g},{y:g}h6l-3,{4 * side}z")

    def boxes(self, corners: Iterable[tuple[Point, Point]], style: str) -> None:
        pixels = (map(self._pixels, pair) for pair in corners)
        self._add("path", style, d="".join(f"M{x0:g},{y0:g}H{x1:g}V{y1:g}H{x0:g}z" for (x0, y0), (x1, y1) in pixels))

    def label_times(self, times: Mapping[str, float]) -> None:
        """Name upright lines above the chart, where no line can cut a name. Names are pushed apart if they crowd."""
        placed = sorted(
            (self._pixels((x, self.y.end))[0], text, CHARACTER_WIDTH * len(text) / 2) for text, x in times.items()
        )
        middles, free_from = [], float(CHARACTER_WIDTH * len(self.y.title))
        for x, _, half in placed:
            middles.append(max(x, free_from + half))
            free_from = middles[-1] + half + 2
        free_to: float = WIDTH
        for middle, (_, text, half) in zip(middles[::-1], placed[::-1], strict=True):
            middle = min(middle, free_to - half)
            self._add("text", "middle", x=round(middle, 1), y=TOP - 4).text = text
            free_to = middle - half - 2

    def label_level(self, y: float, text: str, style: str, lines: Iterable[float]) -> None:
        """Name a level line, at the first room between these upright lines, away from the newest data."""
        edges = sorted({LEFT, RIGHT, *(self._pixels((x, y))[0] for x in lines)})
        x = min(left for left, right in pairwise(edges) if right - left > CHARACTER_WIDTH * 9)
        self._add("text", f"halo {style}", x=x + 3, y=round(self._pixels((0, y))[1] - 4, 1)).text = text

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

    def _with_crossings(self, points: Sequence[Point]) -> list[Point]:
        """Add the points at which a line leaves and enters the chart, so that it keeps its slope when cut."""
        crossings = [
            (x0 + (x1 - x0) * (edge - y0) / (y1 - y0), edge)
            for (x0, y0), (x1, y1) in pairwise(points)
            for edge in (self.y.start, self.y.end)
            if min(y0, y1) < edge < max(y0, y1)
        ]
        return sorted([*points, *crossings], key=lambda point: point[0])

    def _is_inside(self, segment: tuple[Point, Point]) -> bool:
        return self.y.start < (segment[0][1] + segment[1][1]) / 2 < self.y.end

    def _pixels(self, point: Point) -> Point:
        x = LEFT + self.x.share(point[0]) * (RIGHT - LEFT)
        return round(x, 1), round(self._bottom - self.y.share(point[1]) * (self._bottom - TOP), 1)

    def _path(self, points: Iterable[Point]) -> str:
        return " ".join(f"{x:g},{y:g}" for x, y in map(self._pixels, points))

    def _add(self, tag: str, style: str, **attributes: object) -> Element:
        return SubElement(self._svg, tag, {"class": style} | {name: str(value) for name, value in attributes.items()})
