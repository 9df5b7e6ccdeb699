"""Axes and charts as inline SVG. Colours and dashes come from the style sheet, by each series' number."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal
from xml.etree.ElementTree import Element

import numpy as np
from numpy.typing import ArrayLike

from kerceptron._data.words import shortened
from kerceptron.tables._evaluation.report_tables import share_text
from kerceptron.tables._report.markup import tag

MOST_SERIES = 4
_WIDTH, _HEIGHT, _TOP, _FOOT, _RIGHT = 320, 232, 24, 38, 304
_LETTER = 6.4  # The width of a digit, in the chart's units.
Unit = Literal["number", "share", "date"]
_SUFFIXES = {1e9: "bn", 1e6: "M", 1e3: "k"}


@dataclass(frozen=True)
class Axis:
    """From `low` to `high`. A share is shown as a percentage, and a date is in days since 1970."""

    title: str
    low: float
    high: float
    unit: Unit = "number"

    @classmethod
    def around(cls, title: str, values: np.ndarray, unit: Unit = "number", margin: float = 0.06) -> "Axis":
        low, high = float(np.min(values)), float(np.max(values))
        room = margin * (high - low) if high - low > 1e-12 * abs(high) else 0.05 * (abs(high) or 1)
        if unit == "share":
            return cls(title, max(0, low - room), min(1, high + room), unit)
        return cls(title, low - room, high + room, unit)

    def position(self, values: ArrayLike, start: float, end: float) -> np.ndarray:
        return start + (end - start) * (np.asarray(values, float) - self.low) / (self.high - self.low)

    def ticks(self) -> dict[float, str]:
        """Return up to six round values with their labels.

        >>> Axis("", 0, 48_000).ticks()
        {0.0: '0', 10000.0: '10k', 20000.0: '20k', 30000.0: '30k', 40000.0: '40k'}
        >>> list(Axis("", 19_700, 19_900, "date").ticks().values())
        ['2024-01', '2024-03', '2024-05']
        """
        if self.unit == "date":
            return self._date_ticks()
        span = self.high - self.low
        steps = 10.0 ** np.floor(np.log10(span / 5)) * np.array([1, 2, 5, 10, 20])
        for step in steps[steps >= span / 5.5]:
            first, last = np.ceil(self.low / step - 1e-9), np.floor(self.high / step + 1e-9)
            values = np.arange(first, last + 1) * step + 0.0
            labels = self._labels(values, step)
            if len("".join(labels)) <= 30:  # More would touch.
                break
        return dict(zip(values.tolist(), labels, strict=True))

    def _labels(self, values: np.ndarray, step: float) -> list[str]:
        if self.unit == "share":
            return [f"{100 * value:g}%" for value in values]
        if not 1e-4 <= step < 1e12:
            return [f"{value:.10g}" for value in values]
        size, suffix = next((pair for pair in _SUFFIXES.items() if step >= pair[0] / 2), (1, ""))
        return [f"{value / size:.12g}{suffix if value else ''}" for value in values]

    def _date_ticks(self) -> dict[float, str]:
        first, last = (np.datetime64(round(86_400 * day), "s") for day in (self.low, self.high))
        for unit in "YMDm":
            moments = np.arange(first.astype(f"M8[{unit}]") + 1, last.astype(f"M8[{unit}]") + 1)
            if len(moments) >= 2:
                break
        moments = moments[:: -(-len(moments) // (2 if unit == "m" else 3)) or 1]
        days = moments.astype("M8[s]").astype(float) / 86_400
        return dict(zip(days.tolist(), (str(moment).replace("T", " ") for moment in moments), strict=True))


def _ornament(*marks: Element) -> Element:
    """Return a drawing that screen readers skip."""
    return tag("svg", *marks, aria_hidden="true")


def _canvas(description: str, height: float, x: Axis, left: float, top: float) -> Element:
    """Return a drawing with the horizontal axis and its grid."""
    svg = tag("svg", viewBox=f"0 0 {_WIDTH} {height}", role="img", aria_label=description)
    for value, label in x.ticks().items():
        at = float(x.position(value, left, _RIGHT))
        middle = min(at, _WIDTH - _LETTER * len(label) / 2)
        svg.append(tag("path", d=f"M{at:.1f} {top}V{height - _FOOT}", class_="grid"))
        svg.append(tag("text", label, x=middle, y=height - _FOOT + 15, class_="middle"))
    svg.append(tag("text", shortened(x.title, 34), x=(left + _RIGHT) / 2, y=height - 5, class_="middle"))
    return svg


class Plot:
    """Marks on two axes. `svg` is the drawing."""

    def __init__(self, description: str, x: Axis, y: Axis) -> None:
        self._x, self._y, ticks = x, y, y.ticks()
        self._left = 10 + _LETTER * max(4, *map(len, ticks.values()))
        self.svg = _canvas(description, _HEIGHT, x, self._left, _TOP)
        self.svg.append(tag("text", shortened(y.title, 46), x=0, y=11))
        for value, label in ticks.items():
            at = float(y.position(value, _HEIGHT - _FOOT, _TOP))
            self.svg.append(tag("path", d=f"M{self._left:.1f} {at:.1f}H{_RIGHT}", class_="grid"))
            self.svg.append(tag("text", label, x=self._left - 6, y=at + 4, class_="end"))

    def _points(self, x: ArrayLike, y: ArrayLike) -> Iterator[tuple[float, float]]:
        across, up = self._x.position(x, self._left, _RIGHT), self._y.position(y, _HEIGHT - _FOOT, _TOP)
        return zip(across, up, strict=True)

    def line(self, x: ArrayLike, y: ArrayLike, style: str) -> None:
        points = " ".join(f"{across:.1f},{up:.1f}" for across, up in self._points(x, y))
        self.svg.append(tag("polyline", points=points, class_=style))

    def band(self, x: np.ndarray, low: np.ndarray, high: np.ndarray, style: str = "s0") -> None:
        self.line(np.append(x, x[::-1]), np.append(low, high[::-1]), f"band {style}")

    def dots(self, x: ArrayLike, y: ArrayLike, style: str) -> None:
        for across, up in self._points(x, y):
            self.svg.append(tag("circle", cx=across, cy=up, r=3.5, class_=style))


def interval_rows(
    description: str, labels: Sequence[str], heights: np.ndarray, x: Axis, neutral: float
) -> Element:
    """Return a row for each label, with a dot and a whisker for each series. The names are HTML, so long ones wrap.

    `heights` has shape (n_labels, n_series, 3): each value, and the two ends of its interval.
    """

    def across(value: float) -> str:
        return f"{x.position(value, 0, 100):.1f}%"

    def upright(value: float, style: str) -> Element:
        return tag("line", x1=across(value), x2=across(value), y1=0, y2="100%", class_=style)

    rows, ticks = [], x.ticks()
    if len(ticks) > 3:  # The names take half the width, so every other tick goes.
        nearest = int(np.argmin([abs(tick - neutral) for tick in ticks]))
        ticks = dict(list(ticks.items())[nearest % 2 :: 2])
    for label, series in zip(labels, heights, strict=True):
        svg = tag("svg", *(upright(tick, "grid") for tick in ticks), upright(neutral, "guide"), role="img")
        svg.set("aria-label", ", ".join(f"{middle:.3g}" for middle in series[:, 0]))
        for number, (middle, low, high) in enumerate(series):
            y, style = f"{100 * (number + 1) / (len(series) + 1):.0f}%", f"s{number}"
            svg.append(tag("line", x1=across(low), x2=across(high), y1=y, y2=y, class_=f"whisker {style}"))
            svg.append(tag("circle", cx=across(middle), cy=y, r=3.5, class_=style))
        rows += [tag("dt", label), tag("dd", svg)]
    numbers = (tag("text", words, x=across(tick), y=14, class_="middle") for tick, words in ticks.items())
    axis = tag("dd", _ornament(*numbers))
    return tag("dl", *rows, tag("dt", x.title), axis, class_="levels", aria_label=description)


def bars(shares: Mapping[str, float], margins: Mapping[str, float]) -> Element:
    """Return a list of bars. The names are HTML, so that long ones wrap."""
    longest, rows = max(shares.values()) or 1, []
    for name, share in shares.items():
        bar = tag("rect", width=f"{100 * share / longest:.1f}%", height=12, rx=2)
        rows += [tag("dt", name), tag("dd", _ornament(bar), share_text(share, margins.get(name)))]
    return tag("dl", *rows, class_="bars")


def legend(names: Sequence[str]) -> Element | None:
    """Return the key to several series, or None for a single one."""
    lines = (tag("polyline", points="0,6 26,6", class_=f"s{number}") for number in range(len(names)))
    keys = (tag("li", _ornament(line), name) for line, name in zip(lines, names, strict=True))
    return tag("ul", *keys, class_="legend") if len(names) > 1 else None
