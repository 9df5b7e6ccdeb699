"""The search for kernel ridge's alpha and gamma, by each row's error under a fit to all the others."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from itertools import product

import numpy as np

from kerceptron._core.functions.expansion import choose_precision
from kerceptron._ridge.exact import solve_exactly
from kerceptron._ridge.system import System
from kerceptron._runtime.monitor import Monitor
from kerceptron.kernels import Kernel
from kerceptron.kernels._inputs import cast

# A cell is an alpha and a gamma. The search moves among places, each of which counts steps along the two.
Cell = tuple[float, float]
Place = tuple[int, int]

# A pilot search on a quarter of the rows, or on this many, costs little and shows where the best cell lies.
_PILOT_ROWS = 256
# A wider kernel needs less penalty, so the valley of good cells runs along the diagonal moves.
_MOVES = ((1, 0), (-1, 0), (0, 1), (0, -1), (1, 1), (-1, -1), (2, 1), (-2, -1))
_LEAST_GAIN = 1e-3
# Kernel values whose rounding is under this share of alpha move the error by well under 0.1%.
_ROUNDING_PER_ALPHA = 1e-4


@dataclass(frozen=True)
class Axis:
    """The `values` of one argument, with the positions to try `first`, and of the value that is the `usual` choice."""

    values: Sequence[float]
    first: range
    usual: int = 0
    stride: int = 1  # The positions that one move spans.

    @classmethod
    def given(cls, values: Sequence[float]) -> "Axis":
        return cls(values, range(len(values)))


# As multiples of the kernel's mean diagonal. Under the least, float64 could not tell alpha from 0.
OPEN_ALPHAS = Axis(np.logspace(-9, 5, 29).tolist(), range(8, 21, 4), usual=16)
# As multiples of gamma="scale".
OPEN_GAMMAS = Axis((2.0 ** (np.arange(-40, 41) / 2)).tolist(), range(28, 65, 6), usual=40, stride=2)


@dataclass
class Search:
    """Each place that was tried has its cell in `cells`, and its weighted mean squared error in `errors`."""

    system: System
    kernel_at: Callable[[float], Kernel]
    alphas: Axis
    gammas: Axis
    monitor: Monitor
    cells: dict[Place, Cell] = field(default_factory=dict)
    errors: dict[Place, float] = field(default_factory=dict)

    @property
    def best(self) -> Place:
        return min(self.errors, key=self.errors.__getitem__)

    def run(self) -> None:
        """Try every cell of a given grid. Else walk downhill, from the best cell for a few of the rows."""
        starts = list(product(self.alphas.first, self.gammas.first))
        is_open = len(starts) < len(self.alphas.values) * len(self.gammas.values)
        if is_open and self.system.count > _PILOT_ROWS:
            few = self.system.head(max(_PILOT_ROWS, self.system.count // 4))
            pilot = replace(self, system=few, monitor=Monitor(), cells={}, errors={})
            pilot.run()
            # Few rows favour a wide kernel, whose valley may be a second one, so the usual cell is tried too.
            starts = [pilot.best, (self.alphas.usual, self.gammas.usual)]
        for place in starts:
            self._error(place)
        self._walk()
        # The error can rise so steeply with gamma that a move steps over its least, so look halfway to the runner-up.
        alpha, gamma = self.best
        if rivals := [place for place in self.errors if abs(place[1] - gamma) == 2 == self.gammas.stride]:
            rival = min(rivals, key=self.errors.__getitem__)
            for either in (alpha, rival[0]):
                self._error((either, (gamma + rival[1]) // 2))

    def _walk(self) -> None:
        at, moves = self.best, [(alphas, gammas * self.gammas.stride) for alphas, gammas in _MOVES]
        while True:
            to_beat = (1 - _LEAST_GAIN) * self.errors[at]
            downhill = (move for move in moves if self._error((at[0] + move[0], at[1] + move[1])) < to_beat)
            if (step := next(downhill, None)) is None:
                return
            at = at[0] + step[0], at[1] + step[1]
            moves.sort(key=lambda move: move != step)  # What worked last is tried first.

    def _error(self, place: Place) -> float:
        """Return a place's error: infinity off the axes, or once the time is up. The very first is always scored."""
        is_inside = 0 <= place[0] < len(self.alphas.values) and 0 <= place[1] < len(self.gammas.values)
        if is_inside and place not in self.errors and not (self.errors and self.monitor.out_of_time()):
            alpha, gamma = self.alphas.values[place[0]], self.gammas.values[place[1]]
            system = replace(self.system, kernel=self.kernel_at(gamma))
            if self.alphas is OPEN_ALPHAS:
                alpha *= system.unit * (float(np.abs(system.diagonal()).mean()) or 1)
            self.cells[place] = alpha, gamma
            self.errors[place] = _leave_one_out_error(replace(system, alpha=alpha / system.unit))
            self.monitor.report(1 - 0.9 ** len(self.errors), f"{len(self.errors)} cells")
        return self.errors.get(place, np.inf)


def _leave_one_out_error(system: System) -> float:
    precision = choose_precision(system.kernel, system.X, _ROUNDING_PER_ALPHA * system.alpha)
    fit = solve_exactly(replace(system, X=cast(system.X, precision)), Monitor(), leave_one_out=True)
    assert fit.held_out_errors is not None
    with np.errstate(over="ignore", invalid="ignore"):
        error = np.average(np.square(fit.held_out_errors).mean(axis=1), weights=system.roots**2)
    return float(error) if np.isfinite(error) else np.inf
