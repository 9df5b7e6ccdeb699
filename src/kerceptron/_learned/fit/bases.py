"""The shapes that one feature's additive effect is made of."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from kerceptron._learned.lift.knots import with_steps
from kerceptron._learned.model.interpolation import along, pieces_of

# A number that recurs this often may have an effect of its own, as a code or a round figure can.
LEAST_REPEATS, MOST_REPEATED_VALUES = 10, 256
# The first cosines of a curve share one variance, and the quicker ones another.
COARSE_COSINES = 3
# The kinds of coefficient that may not be negative.
MONOTONE_KINDS = ("slope", "rise")


def indicators(codes: np.ndarray, count: int) -> sparse.csr_array:
    """Return a sparse 0/1 column for each code from 0 to `count`. Other codes get none."""
    is_known = (codes >= 0) & (codes < count)
    starts = np.append(0, is_known.cumsum())
    return sparse.csr_array((np.ones(starts[-1]), codes[is_known], starts), shape=(len(codes), count))


def hats(knots: np.ndarray, values: np.ndarray) -> sparse.csr_array:
    """Return the matrix that interpolates from the knots to these values."""
    left, share = pieces_of(knots, values)
    entries = np.column_stack([1 - share, share]).ravel(), (left[:, None] + [0, 1]).ravel()
    return sparse.csr_array((*entries, 2 * np.arange(len(values) + 1)), shape=(len(values), len(knots)))


@dataclass(frozen=True, eq=False)
class NumberBasis:
    """A line, a curve, and a spike at each value that recurs.

    Attributes
    ----------
    ends : where the line stops rising. It may reach beyond the knots.
    centre, scale : what standardises the line.
    shapes, kinds : the curve's basis functions at its knots, as columns, and the kind of each.
    spikes : the values that recur, between the nearest other values, in shape (3, n_spikes).
    direction : 1 or -1 if every shape goes that way and takes no negative coefficient, or else 0.
    """

    feature: int
    ends: tuple[float, float]
    centre: float
    scale: float
    knots: np.ndarray
    shapes: np.ndarray
    kinds: list[str]
    spikes: np.ndarray
    direction: int = 0

    def line(self, values: np.ndarray) -> np.ndarray:
        return np.asarray((np.clip(values, *self.ends) - self.centre) / self.scale)

    def spike_codes(self, values: np.ndarray) -> np.ndarray:
        """Return each value's position among the spikes, or -1."""
        places = self.spikes[1].searchsorted(values)
        return np.where(np.append(self.spikes[1], np.nan)[places] == values, places, -1)

    def curve(
        self, line: np.ndarray, shapes: np.ndarray, spikes: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return the knots and the heights of the effect that has these coefficients."""
        knots = np.unique(np.concatenate([self.ends, self.knots, self.spikes.ravel()]))
        heights = np.outer(self.line(knots), line) + along(self.knots, self.shapes @ shapes, knots)
        heights[knots.searchsorted(self.spikes[1])] += spikes
        # Rounding must not turn a constrained curve. A draw of its error has steps of both signs, and may turn.
        if self.direction and (shapes >= 0).all():
            heights = self.direction * np.maximum.accumulate(self.direction * heights)
        return knots, heights


def number_basis(
    feature: int, values: np.ndarray, pieces: int, steps: np.ndarray | None = None, reach: float = 0.0
) -> NumberBasis:
    """Return a basis with a sharp step after each value in `steps`, and a curve of up to so many `pieces`.

    Without `steps` it is smooth, and has no spikes either. The line goes on for `reach` ranges on each side, but
    not below 0 if no value is.
    """
    distinct, counts = np.unique(values[np.isfinite(values)], return_counts=True)
    low, high = float(distinct[0]), float(distinct[-1])
    # A rare flag's effect is no larger than a common one's, so it is not standardised.
    if len(distinct) == 2:
        centre = float(np.average(distinct, weights=counts))
        return NumberBasis(
            feature, (low, high), centre, (high - low) / 2, distinct, np.empty((2, 0)), [], np.empty((3, 0))
        )

    shares = (distinct - low) / (high - low)
    mean = np.average(shares, weights=counts)
    deviation = np.sqrt(np.average((shares - mean) ** 2, weights=counts))
    smooth = _curve_knots(distinct, counts, pieces)
    has_spikes = steps is not None and 2 < len(smooth) < len(distinct)
    knots, steps = with_steps(smooth, distinct, np.empty(0) if steps is None else steps)
    # These are the principal components of a random walk from knot to knot.
    waves = np.arange(1, len(smooth) if len(smooth) > 2 else 1)
    places = (np.interp(knots, smooth, np.arange(len(smooth))) + 0.5) / len(smooth)
    shapes = np.hstack([np.cos(np.pi * np.outer(places, waves)) / waves, (knots[:, None] > steps) - 0.5])
    kinds = ["coarse" if wave <= COARSE_COSINES else "fine" for wave in waves] + ["step"] * len(steps)

    recurring = np.argsort(-counts, kind="stable")[
        : min(MOST_REPEATED_VALUES, np.sum(counts >= LEAST_REPEATS))
    ]
    recurring = np.sort(recurring) if has_spikes else recurring[:0]
    spikes = distinct.take(recurring + np.array([[-1], [0], [1]]), mode="clip")
    span = high - low
    ends = max(low - reach * span, 0.0 if low >= 0 else -np.inf), high + reach * span
    return NumberBasis(feature, ends, low + mean * span, deviation * span, knots, shapes, kinds, spikes)


def monotone_basis(
    feature: int, values: np.ndarray, steps: np.ndarray, pieces: int, direction: int
) -> NumberBasis:
    """Return a basis of ramps in one direction: over each piece, and over all by value and by rank."""
    free = number_basis(feature, values, pieces, steps)
    knots, places = free.knots, np.arange(len(free.knots))
    slopes = np.column_stack([(knots - free.centre) / free.scale, 3 * places / places[-1] - 1.5])
    shapes = direction * np.hstack([slopes, (places[:, None] > places[:-1]) - 0.5])
    kinds = [MONOTONE_KINDS[0]] * 2 + [MONOTONE_KINDS[1]] * (len(knots) - 1)
    return replace(
        free, scale=np.inf, shapes=shapes, kinds=kinds, spikes=np.empty((3, 0)), direction=direction
    )


def _curve_knots(distinct: np.ndarray, counts: np.ndarray, pieces: int) -> np.ndarray:
    """Return knots that lie closer in the tails, and of which one common value cannot take many."""
    if len(distinct) <= pieces + 1:
        return distinct
    even = np.linspace(0, 1, max(1, pieces) + 1)
    shares, mass = (even + 1 - np.cos(np.pi * even)) / 3, np.sqrt(counts).cumsum()
    return np.unique(distinct[mass.searchsorted(shares * mass[-1]).clip(max=len(mass) - 1)])
