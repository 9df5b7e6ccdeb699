"""The table of `effects()`, column by column, as a chart draws it."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

import numpy as np

INTERCEPT, MISSING = "(intercept)", "(missing)"


@dataclass(frozen=True, eq=False)
class Effect:
    """One column's lines.

    Attributes
    ----------
    kind : "number", "date" or "category".
    values : the knots, with dates in days since 1970, or the levels' names.
    heights : the effect and its band's two ends, of shape (n_values, n_classes, 3). They are relativities under
        a log link. A number or two classes count as one class.
    gap : the line of a number's or a date's missing value, if training had any.
    left_out : how many levels are not among `values`.
    """

    column: str
    kind: str
    values: np.ndarray
    heights: np.ndarray
    rows: np.ndarray
    gap: "Effect | None" = None
    left_out: int = 0

    def __getitem__(self, lines: np.ndarray) -> "Effect":
        return replace(self, values=self.values[lines], heights=self.heights[lines], rows=self.rows[lines])

    def commonest(self, most: int, fewest_rows: int = 0) -> "Effect":
        """Return the commonest levels, from the highest effect down."""
        count = min(most, int(np.sum(self.rows.round() >= fewest_rows)))
        chosen = np.argsort(-self.rows, kind="stable")[:count]
        order = np.argsort(-self.heights[chosen, 0, 0], kind="stable")
        return replace(self[chosen[order]], left_out=len(self.values) - len(chosen))

    def pooled(self, runs: np.ndarray) -> "Effect":
        """Return the curve with one point, their mean, for the knots of each run."""
        rows = np.bincount(runs, self.rows)

        def means(line: np.ndarray) -> np.ndarray:
            return np.bincount(runs, line * self.rows) / rows

        heights = np.apply_along_axis(means, 0, self.heights)
        return replace(self, values=means(self.values), heights=heights, rows=rows)

    def between(self, low: float, high: float) -> "Effect":
        """Return the part of a curve from `low` to `high`."""
        knots = np.unique(self.values.clip(low, high))
        heights = np.apply_along_axis(lambda line: np.interp(knots, self.values, line), 0, self.heights)
        return replace(self, values=knots, heights=heights)


def effects_by_column(table: Mapping[str, np.ndarray]) -> Iterator[Effect]:
    """Yield the effect of each column, and of each of a date's cycles, without the intercept."""
    count = len(classes_in(table)) or 1
    heights = np.column_stack([table["effect"], table["lower"], table["upper"]])
    heights = np.where(np.isnan(heights), heights[:, :1], heights)  # A compressed model has no band.
    heights = (np.exp(heights) if "relativity" in table else heights).reshape(count, -1, 3).swapaxes(0, 1)
    columns, values, rows = (table[key][: len(heights)] for key in ("column", "value", "rows"))
    for name in dict.fromkeys(columns[1:]):
        lines = 1 + np.flatnonzero(columns[1:] == name)
        is_gap = np.array([value is None for value in values[lines]])
        named = np.where(is_gap, MISSING, values[lines])
        found = Effect(name, "category", named, heights[lines], rows[lines])
        if not found.rows[~is_gap].any() or isinstance(first := values[lines[~is_gap][0]], str):
            yield found
            continue
        # The outermost knots lie beyond the training rows, and only say how the line goes on.
        seen = np.flatnonzero(~is_gap & (found.rows > 0))
        curve, is_date = found[np.arange(seen[0], seen[-1] + 1)], isinstance(first, np.datetime64)
        if len(seen) <= 2 and not is_date and not (curve.rows % 1).any():  # No row lies between no and yes.
            flag = found[found.rows > 0]
            names = [value if isinstance(value, str) else f"{value:g}" for value in flag.values]
            yield replace(flag, values=np.array(names, object))
            continue
        knots = np.array(list(curve.values))
        knots = (knots - np.datetime64(0, "s")) / np.timedelta64(1, "D") if is_date else knots.astype(float)
        gap = found[is_gap] if is_gap.any() else None
        yield replace(curve, kind="date" if is_date else "number", values=knots, gap=gap)


def classes_in(table: Mapping[str, np.ndarray]) -> list[str]:
    """Return the classes that have lines of their own, as more than two do."""
    return list(map(str, dict.fromkeys(table.get("class", ()))))
