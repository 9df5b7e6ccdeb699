"""Kernel ridge on a bounded number of centres, fitted to all the rows in time proportional to their number.

It minimises `‖S (C x + intercept - Y)‖² + alpha x' K x`, where C holds the kernel between rows and centres,
and K that among centres. Conjugate gradients solve the normal equations. The same equations for a sample of
the rows precondition them, so a few passes suffice.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from kerceptron._core.batch import Batch, Elsewhere
from kerceptron._ridge.cholesky import BLOCK, Cholesky
from kerceptron._ridge.conjugate_gradients import conjugate_gradients, dots
from kerceptron._ridge.exact import stopgap_fit
from kerceptron._ridge.system import RidgeFit, System
from kerceptron._runtime.errors import require_memory
from kerceptron._runtime.monitor import Monitor, OutOfTimeError
from kerceptron._runtime.threads import serial_blas
from kerceptron.kernels._engine.rows import blocks

SAMPLE_ROWS_PER_CENTRE = 4
_CHUNK_ROWS = 4096
_MOST_STEPS = 100
# The fit ends once further steps could lower each output's loss by only about this share.
_TOLERANCE = 1e-3
# A penalty on the weights' own size, against the kernel's diagonal. It keeps close centres from taking huge
# weights that cancel, which float32 could not score.
_JITTER = 1e-4

Step = Callable[[System, Monitor], np.ndarray]


@dataclass(frozen=True, eq=False)
class _Pass:
    """Sums over some rows, which add up over the parts of a table. Targets count as `(Y - offset) / peaks`."""

    centres: System
    offset: np.ndarray
    peaks: np.ndarray

    def squares(self, system: System, monitor: Monitor) -> np.ndarray:
        """Return each output's weighted sum of squares, and then the sum of the weights."""
        targets = (system.Y - self.offset) / self.peaks
        return np.append(dots(targets, targets * system.roots[:, None] ** 2), system.roots @ system.roots)

    def project(self, system: System, monitor: Monitor, unknowns: np.ndarray | None = None) -> np.ndarray:
        """Return the design's transpose times the weighted scores of `unknowns`, or else the weighted targets."""
        prepared, dtype = self.centres.prepare(slice(None)), system.X.dtype
        shape = len(self.peaks), self.centres.count + 1

        def chunk_total(chunk: slice) -> np.ndarray:
            total = np.zeros(shape)
            for start in range(chunk.start, chunk.stop, BLOCK):
                monitor.check_time()
                rows = slice(start, start + BLOCK)
                values = prepared.matrix(system.X[rows])
                if unknowns is None:
                    pulls = (system.Y[rows] - self.offset) / self.peaks
                else:
                    pulls = values @ unknowns[:-1].astype(dtype) + unknowns[-1]
                pulls = pulls * system.roots[rows, None] ** 2
                total[:, :-1] += pulls.T.astype(dtype) @ values
                total[:, -1] += pulls.sum(axis=0) * system.fit_intercept
            return total

        chunks = blocks(system.count, _CHUNK_ROWS)
        # In groups, so that the chunks' totals never take much memory.
        groups = (sum(system.map(chunk_total, chunks[part])) for part in blocks(len(chunks), 64))
        return np.asarray(sum(groups, np.zeros(shape))).T


def _sum_elsewhere(step: Step, centres: System, part: Batch) -> np.ndarray:
    with serial_blas():
        return step(centres.on_other_rows(part.X, part.y, part.sample_weights_or_ones), Monitor())


class _NormalEquations:
    """The centres are the system's leading rows. The unknowns are their weights, then the intercept."""

    def __init__(self, system: System, sums: _Pass, elsewhere: Elsewhere | None, monitor: Monitor) -> None:
        self._system, self._sums, self._elsewhere, self._monitor = system, sums, elsewhere, monitor
        self._centres = centres = sums.centres.count
        self._prepared = sums.centres.prepare(slice(None))
        self._penalty = np.zeros((centres + 1, centres + 1))

        def fill(rows: slice) -> None:
            self._penalty[rows, :-1] = self._prepared.matrix(system.X[rows])

        system.map(fill, blocks(centres, BLOCK))
        self._penalty.flat[:: centres + 2] *= 1 + _JITTER
        self._penalty *= system.alpha

    def over_all_rows(self, step: Step) -> np.ndarray:
        self._monitor.check_time()
        part_sum = partial(_sum_elsewhere, step, self._sums.centres)
        others = self._elsewhere.sums(part_sum) if self._elsewhere else ()
        return np.asarray(sum(others, step(self._system, self._monitor)))

    def multiply(self, unknowns: np.ndarray) -> np.ndarray:
        projected = self.over_all_rows(partial(self._sums.project, unknowns=unknowns))
        return np.asarray(projected + self._penalty @ unknowns)

    def sampled(self, total_weight: float) -> Cholesky:
        """Return the factor of the equations as the leading rows estimate them."""
        system = self._system
        sample = min(system.count, SAMPLE_ROWS_PER_CENTRE * self._centres)
        roots = system.roots[:sample] * np.sqrt(total_weight) / np.linalg.norm(system.roots[:sample])
        design = np.empty((sample, self._centres + 1))
        design[:, -1] = roots * system.fit_intercept

        def fill(rows: slice) -> None:
            design[rows, :-1] = self._prepared.matrix(system.X[rows]) * roots[rows, None]

        def entries(rows: slice, columns: slice) -> np.ndarray:
            self._monitor.check_time()
            block = design[:, rows].T @ design[:, columns] + self._penalty[rows, columns]
            if rows == columns:  # Safely definite, even with repeated centres, no ridge or no intercept.
                np.fill_diagonal(block, np.where(block.diagonal() > 0, block.diagonal() * (1 + 1e-10), 1))
            return np.asarray(block)

        system.map(fill, blocks(sample, BLOCK))
        bar = replace(self._monitor.within(0, 5), deadline=np.inf)
        return Cholesky(system, entries, self._centres + 1, np.float64, bar)


def solve_on_centres(system: System, centres: int, monitor: Monitor, elsewhere: Elsewhere | None) -> RidgeFit:
    """Return the best fit to all the rows whose support is `centres` random ones.

    The kernel must be positive semi-definite. With rows `elsewhere`, the system must be a fair sample of the whole.
    """
    centres = min(centres, system.count)
    size = 8 * (SAMPLE_ROWS_PER_CENTRE + 1.5) * centres**2
    require_memory(size, f"A fit on {centres:,} centres", "Use fewer.")
    peaks = np.abs(system.Y - system.offset()).max(axis=0)
    sums = _Pass(system.head(centres), system.offset(), np.where(peaks > 0, peaks, 1))
    unknowns, steps, reason = None, 0, "max_iter"
    try:
        equations = _NormalEquations(system, sums, elsewhere, monitor)
        total, [weight] = np.split(equations.over_all_rows(sums.squares), [-1])
        factor, sides = equations.sampled(weight), equations.over_all_rows(sums.project)
        for unknowns, _, excess in conjugate_gradients(equations.multiply, factor.solve, sides):
            loss = np.maximum(total - dots(unknowns, sides), 1e-6 * total)
            steps += 1
            monitor.report(1 - 0.8 ** (steps + 1), f"pass {steps}")
            if (excess <= _TOLERANCE * loss).all():
                reason = "converged"
            if reason == "converged" or steps == _MOST_STEPS:
                break
    except OutOfTimeError:
        reason = "max_time"
    if unknowns is None:
        return stopgap_fit(system)
    unknowns = unknowns * sums.peaks
    return RidgeFit(system.numbers[:centres], unknowns[:-1], unknowns[-1] + system.offset(), reason, steps)
