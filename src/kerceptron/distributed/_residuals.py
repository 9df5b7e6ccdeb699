"""A worker's side of the widest margin: the residuals of its own rows, for every pair of classes.

`svm._smo` states the problem, whose gradient is the residual `y - Kw`. Weights and residuals are laid out
as `dual` in `one_against_one`.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from kerceptron._core.batch import Batch
from kerceptron._core.functions.one_against_one import class_pairs, class_ranges
from kerceptron._runtime.sizes import Sized
from kerceptron.distributed._parts import class_counts
from kerceptron.kernels import Kernel
from kerceptron.kernels import _validated as validated
from kerceptron.kernels._inputs import cast, same_layout
from kerceptron.svm._smo.kkt import extremes, next_working_set, snap_to_bounds


@dataclass(frozen=True)
class SVMSettings:
    """What stays fixed through a fit."""

    kernel: Kernel
    C: float
    precision: str

    def bounds(self, rows: Batch, members: np.ndarray, first: int) -> tuple[np.ndarray, np.ndarray]:
        """Return the least and greatest weight of these rows, in a pair whose positive class is `first`."""
        labels = rows.y[members]
        bounds = self.C * rows.class_weights[labels]
        if rows.sample_weights is not None:
            bounds *= rows.sample_weights[members]
        return np.where(labels == first, 0, -bounds), np.where(labels == first, bounds, 0)


def dual_rows_in_pair(labels: np.ndarray, first: int, second: int) -> np.ndarray:
    """Return, for each label of these two classes, the row of `dual` that holds its weight in their pair."""
    return np.where(labels == first, second - 1, first)


def _by_class(rows: Batch) -> Iterator[np.ndarray]:
    """Yield the positions of each class's rows."""
    order = np.argsort(rows.y, kind="stable")
    return (order[members] for members in class_ranges(class_counts(rows)))


@dataclass(frozen=True)
class Moves:
    """Rows in rising order of their numbers, with their new weights and how far those moved."""

    rows: Batch
    dual: np.ndarray
    steps: np.ndarray


@dataclass(frozen=True)
class State(Sized):
    """A part's residuals and weights, and which weights the last round moved."""

    residual: np.ndarray
    dual: np.ndarray
    moved: np.ndarray


@dataclass(frozen=True)
class Candidates:
    """A part's share of one pair's working set, as places in an offer's rows, and its share of the bias."""

    places: np.ndarray
    residual: np.ndarray
    top: float
    bottom: float
    free_total: float
    free_count: int


@dataclass(frozen=True)
class Offer:
    """A row travels once, however many pairs want it."""

    rows: Batch
    by_pair: dict[int, Candidates]


def _subtract(settings: SVMSettings, part: Batch, moves: Moves, residual: np.ndarray) -> None:
    """Subtract from `residual`, in place, what the moves add to the scores of a part's rows."""
    X, moved = same_layout(cast(part.X, settings.precision), cast(moves.rows.X, settings.precision))
    movers = list(_by_class(moves.rows))
    for label, members in enumerate(_by_class(part)):
        if len(members) == 0:
            continue
        rows, sums = X[members], np.zeros((len(residual), len(members)))
        for other, theirs in enumerate(movers):
            # A row's own class takes part in all its pairs, and any other class in just one.
            if other == label:
                targets, steps = slice(None), moves.steps[:, theirs]
            else:
                # A class's rows of `dual` face the other classes in order, and skip itself.
                facing_other = other - 1 if other > label else other
                facing_own = label - 1 if label > other else label
                targets, steps = slice(facing_other, facing_other + 1), moves.steps[facing_own, theirs][None]
            if len(used := np.flatnonzero(steps.any(axis=0))):
                weights = np.ascontiguousarray(steps[:, used].T)
                sums[targets] += validated.apply(settings.kernel, rows, moved[theirs[used]], weights).T
        residual[:, members] -= sums


def advance(settings: SVMSettings, part: Batch, state: State | None, moves: Moves) -> State:
    """Return a part's state after the moves. With no `state`, they start from weights of zero."""
    if state is None:
        residual = np.where(np.arange(len(part.classes) - 1)[:, None] >= part.y, 1.0, -1.0)
        dual = np.zeros_like(residual)
    else:
        residual, dual = state.residual.copy(), state.dual.copy()
    _subtract(settings, part, moves, residual)
    in_moves = np.flatnonzero(np.isin(part.numbers, moves.rows.numbers))
    places, moved = moves.rows.numbers.searchsorted(part.numbers[in_moves]), np.zeros(dual.shape, bool)
    dual[:, in_moves], moved[:, in_moves] = moves.dual[:, places], moves.steps[:, places] != 0
    return State(residual, dual, moved)


def offer(settings: SVMSettings, sizes: dict[int, int], part: Batch, state: State) -> Offer:
    """Return a part's worst KKT violators: up to `sizes[pair]` rows for each pair that is still at work."""
    pairs, groups, chosen, found = class_pairs(len(part.classes)), list(_by_class(part)), {}, {}
    for pair, size in sizes.items():
        first, second = pairs[pair]
        members = np.concatenate([groups[first], groups[second]])
        cells = dual_rows_in_pair(part.y[members], first, second), members
        residual, w = state.residual[cells], state.dual[cells]
        lower, upper = settings.bounds(part, members, first)
        w = snap_to_bounds(w, lower, upper)
        # The classes come one after the other, and the rows carried over should not favour the first.
        moved = np.flatnonzero(state.moved[cells])
        moved = moved[np.argsort(members[moved])]
        rows, free = next_working_set(residual, w, lower, upper, moved, size), (lower < w) & (w < upper)
        chosen[pair] = members[rows]
        found[pair] = (residual[rows], *extremes(residual, w, lower, upper), residual[free].sum(), free.sum())
    wanted = np.unique(np.concatenate(list(chosen.values())))
    by_pair = {pair: Candidates(wanted.searchsorted(rows), *found[pair]) for pair, rows in chosen.items()}
    return Offer(part.take(wanted), by_pair)
