"""A dual problem with its current weights and gradient. The package's docstring gives its form."""

from dataclasses import dataclass

import numpy as np

from kerceptron.svm._smo import kkt
from kerceptron.svm._smo.gram import Gram, RepeatedGram
from kerceptron.svm._smo.starts import fill_to_total, rescale


@dataclass
class DualProblem:
    """The weights before `split` keep their sum, and so do the rest. With `split=0` there is one sum.

    `is_cold` says that the weights, though not zeros, are an arbitrary start that has not moved yet.
    """

    gram: Gram | RepeatedGram
    gradient: np.ndarray
    w: np.ndarray
    lower: np.ndarray
    upper: np.ndarray
    split: int = 0
    is_cold: bool = False

    @property
    def groups(self) -> list[slice]:
        """The ranges of weights that each keep their sum."""
        split, count = self.split, len(self.w)
        return [slice(0, split), slice(split, count)] if 0 < split < count else [slice(0, count)]

    def arrays(self, rows: np.ndarray | slice) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
        """Return the gradient, weights, lower bounds and upper bounds of these rows."""
        return self.gradient[rows], self.w[rows], self.lower[rows], self.upper[rows]

    def among(self, rows: np.ndarray) -> "DualProblem":
        """Return the same problem with all other weights fixed. `rows` must be in rising order."""
        split = int(rows.searchsorted(self.split))
        return DualProblem(self.gram.among(rows), *self.arrays(rows), split, self.is_cold)

    def move(self, rows: np.ndarray, w: np.ndarray) -> np.ndarray:
        """Give these rows new weights, update the whole gradient, and return the rows that moved."""
        changed = np.flatnonzero(w != self.w[rows])
        moved = rows[changed]
        if len(moved):
            self.gradient -= self.gram.times(moved, w[changed] - self.w[moved])
            self.w[moved], self.is_cold = w[changed], False
        return moved

    def start_from(self, w: np.ndarray) -> None:
        """Go from zeros to weights that sum to zero, such as another solution's, scaled to suit these bounds."""
        if len(rows := np.flatnonzero(w)):
            self.w[:] = w
            rescale(self.gradient, self.w, self.lower, self.upper, self.gram.times(rows, w[rows]))

    def start_with_totals(self, w: np.ndarray, totals: list[float]) -> None:
        """Go from zeros to weights like `w`, whose groups sum to `totals`."""
        w = w.copy()
        for group, total in zip(self.groups, totals, strict=True):
            fill_to_total(w[group], (self.upper if total > 0 else self.lower)[group], total)
        self.move(np.arange(len(w)), w)

    def extremes(self) -> list[tuple[float, float]]:
        """Return `kkt.extremes` for each group."""
        return [kkt.extremes(*self.arrays(group)) for group in self.groups]

    def contenders(self, extremes: list[tuple[float, float]]) -> np.ndarray:
        """Return a mask of the weights that have a partner with which a step would gain."""
        marks = np.empty(len(self.w), bool)
        for group, (top, bottom) in zip(self.groups, extremes, strict=True):
            kkt.mark_contenders(*self.arrays(group), top, bottom, marks[group])
        return marks

    def working_set(self, moved: np.ndarray, size: int) -> np.ndarray:
        """Return up to `size` rows to improve next, in rising order, shared evenly among the groups."""
        groups, chosen = self.groups, []
        for group in groups:
            in_group = moved[(group.start <= moved) & (moved < group.stop)] - group.start
            chosen.append(
                group.start + kkt.next_working_set(*self.arrays(group), in_group, size // len(groups))
            )
        return np.concatenate(chosen)

    def bias_and_margin(self) -> tuple[float, float]:
        """Return the intercept, and how far the two groups' biases lie from it: the edges of a margin or tube."""
        biases = [kkt.bias(*self.arrays(group)) for group in self.groups]
        return float(sum(biases) / len(biases)), float(biases[-1] - biases[0]) / 2
