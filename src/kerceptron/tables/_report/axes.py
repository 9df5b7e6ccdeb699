"""An axis: its range, its round ticks and their labels."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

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
