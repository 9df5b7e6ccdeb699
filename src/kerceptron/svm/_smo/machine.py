"""What the solvers of every kind of machine share: its rows, its weights, and the function that they amount to."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass, replace

import numpy as np

from kerceptron._core.batch import Batch
from kerceptron._core.functions.base import Function
from kerceptron._core.functions.expansion import KernelExpansion, as_vectors, choose_precision
from kerceptron._runtime.monitor import Monitor
from kerceptron.kernels._inputs import cast
from kerceptron.svm._smo.problem import DualProblem
from kerceptron.svm._smo.quickest_form import quickest_form
from kerceptron.svm._smo.solver import Limits, Solver


@dataclass
class Machine(ABC):
    """One fit on a batch. `bounds` is C times each row's weight. A `nu` other than 0 selects the nu form.

    Attributes
    ----------
    dual : the start, and then the solution, with a column for each row.
    biases, margins, steps : one for each output.
    """

    batch: Batch
    bounds: np.ndarray
    limits: Limits
    nu: float = 0.0

    def __post_init__(self) -> None:
        batch, allowed_error = self.batch, self.limits.allowed_error(self.bounds.max(), len(self.batch))
        self.precision = choose_precision(batch.fixed_kernel, batch.X, allowed_error)
        self.kernel, self.X = quickest_form(batch.fixed_kernel, cast(batch.X, self.precision), allowed_error)
        self.dual = zero_dual(batch)
        outputs = math.comb(len(batch.classes), 2) or len(self.dual)
        self.biases, self.margins = np.zeros((2, outputs))
        self.steps = np.zeros(outputs, np.int64)

    @abstractmethod
    def solve(self, monitor: Monitor) -> str:
        """Improve `dual`, and fill in each output's bias and steps. Return the stop reason."""

    def _solve_output(self, output: int, problem: DualProblem, monitor: Monitor, total: float = 1.0) -> str:
        """Go on with one output's started problem, and return the stop reason. `total` is the sum that nu fixes."""
        # With a tiny nu the whole gradient is tiny, and any start would pass.
        limits = replace(self.limits, tolerance=self.limits.tolerance * total) if total < 1 else self.limits
        solver = Solver(limits, limits.steps_for(len(problem.w)) - int(self.steps[output]), monitor)
        self.biases[output], self.margins[output] = solver.solve(problem)
        self.steps[output] += solver.steps
        return solver.stop_reason

    def start_from(self, earlier: Function, rows: np.ndarray) -> None:
        """Start from the weights of a function whose support vectors are these `rows`, if they suit this problem."""
        if isinstance(earlier, KernelExpansion) and len(earlier.dual) == len(self.dual):
            self.dual[:, rows] = earlier.dual

    def function(self) -> KernelExpansion:
        return single_expansion(self.batch, self.dual, self.biases, self.precision)


def zero_dual(batch: Batch) -> np.ndarray:
    """Return zeros for each row: one for each target, or for each other class in the layout of `one_against_one`."""
    outputs = len(batch.classes) - 1 if len(batch.classes) else batch.y.size // len(batch)
    return np.zeros((outputs, len(batch)))


def single_expansion(batch: Batch, dual: np.ndarray, biases: np.ndarray, precision: str) -> KernelExpansion:
    """Return the function of the rows with a weight. `dual` has shape (n_outputs, n_samples)."""
    rows = np.flatnonzero(dual.any(axis=0))
    support, vectors = batch.numbers[rows].astype(np.int32), as_vectors(batch.X[rows])
    return KernelExpansion(batch.fixed_kernel, support, vectors, dual.take(rows, axis=1), biases, precision)
