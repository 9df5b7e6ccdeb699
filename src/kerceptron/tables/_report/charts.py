"""Charts as inline SVG. Colours and dashes come from the style sheet, by each series' number."""

from collections.abc import Mapping, Sequence
from itertools import takewhile
from operator import eq
from xml.etree.ElementTree import Element

import numpy as np

from kerceptron.tables._report.axes import Axis
from kerceptron.tables._report.markup import tag

MOST_SERIES = 4
_WIDTH, _HEIGHT, _TOP, _FOOT, _RIGHT = 320, 232, 24, 38, 304
_LETTER = 6.4  # The width of a digit, in the chart's units.


def _shortened(text: str, most: int) -> str:
    return text if len(text) <= most else text[: most - 1] + "…"


def _shared_start(first: str, second: str) -> int:
    """Return how many letters two texts begin with alike."""
    return sum(1 for _ in takewhile(bool, map(eq, first, second)))


def distinct_labels(labels: Sequence[str], most: int) -> list[str]:
    """Return labels of about `most` letters. Those that begin alike show the part in which they differ.

    >>> distinct_labels(["Northridge Heights East", "Northridge Heights West", "Old Town by the river"], 16)
    ['Northr…ghts East', 'Northr…ghts West', 'Old Town by the…']
    """
    cut, shown = [_shortened(label, most) for label in labels], []
    for place, (label, short) in enumerate(zip(labels, cut, strict=True), 1):
        if alike := [
            other for other, same in zip(labels, cut, strict=True) if same == short and other != label
        ]:
            head = most * 2 // 5
            room, shared = most - head - 1, max(_shared_start(label, other) for other in alike)
            short = f"{label[:head]}…{_shortened(label[min(shared - 2, len(label) - room) :], room)}"
        shown.append(f"{short[:-3]} ({place})" if short in shown else short)
    return shown


def _canvas(description: str, height: float, x: Axis, left: float, top: float) -> Element:
    """Return a drawing with the horizontal axis and its grid."""
    svg = tag("svg", viewBox=f"0 0 {_WIDTH} {height}", role="img", aria_label=description)
    for value, label in x.ticks().items():
        at = float(x.position(value, left, _RIGHT))
        middle = min(at, _WIDTH - _LETTER * len(label) / 2)
        svg.append(tag("path", d=f"M{at:.1f} {top}V{height - _FOOT}", class_="grid"))
        svg.append(tag("text", label, x=middle, y=height - _FOOT + 15, class_="middle"))
    svg.append(tag("text", _shortened(x.title, 34), x=(left + _RIGHT) / 2, y=height - 5, class_="middle"))
    return svg


class Plot:
    """Marks on two axes. `svg` is the drawing."""

    def __init__(self, description: str, x: Axis, y: Axis) -> None:
        self._x, self._y, ticks = x, y, y.ticks()
        self._left = 10 + _LETTER * max(4, *map(len, ticks.values()))
        self.svg = _canvas(description, _HEIGHT, x, self._left, _TOP)
        self.svg.append(tag("text", _shortened(y.title, 46), x=0, y=11))
        for value, label in ticks.items():
            at = float(y.position(value, _HEIGHT - _FOOT, _TOP))
            self.svg.append(tag("path", d=f"M{self._left:.1f} {at:.1f}H{_RIGHT}", class_="grid"))
            self.svg.append(tag("text", label, x=self._left - 6, y=at + 4, class_="end"))

    def _points(self, x: Sequence[float] | np.ndarray, y: Sequence[float] | np.ndarray) -> list[list[float]]:
        across = self._x.position(np.asarray(x), self._left, _RIGHT)
        return np.column_stack([across, self._y.position(np.asarray(y), _HEIGHT - _FOOT, _TOP)]).tolist()

    def line(self, x: Sequence[float] | np.ndarray, y: Sequence[float] | np.ndarray, style: str) -> None:
        points = " ".join(f"{across:.1f},{up:.1f}" for across, up in self._points(x, y))
        self.svg.append(tag("polyline", points=points, class_=style))

    def band(self, x: np.ndarray, low: np.ndarray, high: np.ndarray, style: str = "s0") -> None:
        self.line(np.append(x, x[::-1]), np.append(low, high[::-1]), f"band {style}")

    def dots(self, x: Sequence[float] | np.ndarray, y: Sequence[float] | np.ndarray, style: str) -> None:
        self.svg.extend(
            tag("circle", cx=across, cy=up, r=3.5, class_=style) for across, up in self._points(x, y)
        )


def dot_chart(description: str, labels: Sequence[str], values: np.ndarray, x: Axis) -> Element:
    """Return a line for each label, with a dot for each column of `values`."""
    shown = distinct_labels(labels, 20)
    left, pitch = 14 + _LETTER * max(map(len, shown)), min(64, (_HEIGHT - _FOOT) // len(labels))
    svg = _canvas(description, pitch * len(labels) + _FOOT, x, left, 0)
    for place, (label, short, row) in enumerate(zip(labels, shown, values, strict=True)):
        at = pitch * (place + 0.5)
        svg.append(tag("path", d=f"M{left:.1f} {at}H{_RIGHT}", class_="grid"))
        svg.append(tag("text", short, tag("title", label), x=left - 8, y=at + 4, class_="end name"))
        for number, across in enumerate(x.position(row, left, _RIGHT).tolist()):
            svg.append(tag("circle", cx=across, cy=at, r=4.5, class_=f"s{number}"))
    return svg


def bars(shares: Mapping[str, float]) -> Element:
    """Return a list of bars. The names are HTML, so that long ones wrap."""
    longest, rows = max(shares.values()) or 1, []
    for name, share in shares.items():
        bar = tag(
            "svg", tag("rect", width=f"{100 * share / longest:.1f}%", height=12, rx=2), aria_hidden="true"
        )
        rows += [tag("dt", name), tag("dd", bar, f"{share:.0%}")]
    return tag("dl", *rows, class_="bars")


def legend(names: Sequence[str]) -> Element | None:
    """Return the key to several series, or None for a single one."""
    keys = (
        tag(
            "li",
            tag("svg", tag("polyline", points="0,6 26,6", class_=f"s{number}"), aria_hidden="true"),
            name,
        )
        for number, name in enumerate(names)
    )
    return tag("ul", *keys, class_="legend") if len(names) > 1 else None
