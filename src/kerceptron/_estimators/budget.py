"""A kernel learner whose size is fixed, for endless streams."""

from typing import Any

import numpy as np

from kerceptron import _arguments
from kerceptron._engine import Matrix, formulas
from kerceptron._errors import require_memory
from kerceptron._estimators.base import generator_from
from kerceptron._estimators.batch import Batch, unit_weights
from kerceptron._estimators.kernel_model import KernelModel
from kerceptron._estimators.online import OnlineClassifier
from kerceptron._solvers.budget import BudgetLearner
from kerceptron._solvers.mistakes import output_count
from kerceptron._solvers.monitor import Monitor
from kerceptron._solvers.support import Support
from kerceptron.kernels._inputs import cast
from kerceptron.kernels._standard import FormulaKernel

_STRIDE = 1024


class BudgetPerceptron(KernelModel, OnlineClassifier):
    """An online kernel learner that never holds more than `budget` support vectors.

    A row whose right class leads by less than 1 becomes a support vector, with the step that restores that
    margin (passive-aggressive). When there are too many, those that matter least are removed, and their
    weights are projected onto the rest. It predicts with an average that favours recent rows.

    Parameters
    ----------
    budget : the most support vectors. Memory, and the time for each step, grow with its square.
    C : the largest step. Lower it for noisy labels.
    max_iter : the passes that `fit` makes.
    shuffle : whether `fit` takes the rows in a random order. `partial_fit` never does.
    half_life : the rows after which a step counts half, to follow drift. None forgets nothing.
    kernel, gamma, degree, coef0 : as in `KernelPerceptron`, but never "precomputed".

    The other arguments are those of `Perceptron`.

    Attributes
    ----------
    support_, support_vectors_ : the kept rows' places in the stream, and the rows.
    dual_coef_, intercept_ : a line of weights and a bias for each output.
    kernel_, n_iter_, n_rows_seen_, stop_reason_ : as in `KernelPerceptron`.

    Examples
    --------
    >>> from sklearn.datasets import make_moons
    >>> X, y = make_moons(3000, noise=0.05, random_state=0)
    >>> model = BudgetPerceptron(budget=20)
    >>> for start in range(0, 2000, 100):
    ...     model = model.partial_fit(X[start : start + 100], y[start : start + 100])
    >>> len(model.support_) <= 20, model.score(X[2000:], y[2000:])
    (True, 1.0)
    """

    _support: Support

    def __init__(
        self,
        *,
        budget: int = 500,
        C: float = 10,
        max_iter: int = 1,
        shuffle: bool = True,
        half_life: float | None = None,
        kernel: Any = "rbf",
        gamma: float | str = "scale",
        degree: float = 3,
        coef0: float = 0,
        class_weight: Any = None,
        random_state: Any = 0,
        n_jobs: int | None = None,
        verbose: bool | int = False,
        max_time: float | None = None,
        probability: bool = False,
    ) -> None:
        self.budget, self.C, self.max_iter, self.shuffle, self.half_life = (
            budget,
            C,
            max_iter,
            shuffle,
            half_life,
        )
        self.kernel, self.gamma, self.degree, self.coef0 = kernel, gamma, degree, coef0
        self.class_weight, self.random_state, self.n_jobs = class_weight, random_state, n_jobs
        self.verbose, self.max_time, self.probability = verbose, max_time, probability

    @property
    def dual_coef_(self) -> np.ndarray:
        return self._support.average()[0]

    def _check_arguments(self) -> None:
        super()._check_arguments()
        if self._is_precomputed:
            raise ValueError(
                "BudgetPerceptron cannot use a precomputed kernel: it must compare its support vectors with "
                "rows that are yet to come. Pass the rows and a kernel."
            )
        budget = _arguments.whole("budget", self.budget, at_least=1)
        require_memory(6 * 8 * budget**2, "The kernel matrix of this budget", "Lower the budget.")
        _arguments.number("C", self.C, above=0)
        _arguments.whole("max_iter", self.max_iter, at_least=1)
        _arguments.flag("shuffle", self.shuffle)
        if self.half_life is not None:
            _arguments.number("half_life", self.half_life, at_least=1)

    def _start(self, batch: Batch) -> None:
        self._start_stream(batch.X)
        needs_bias = isinstance(self.kernel_, FormulaKernel) and self.kernel_._steps[0] is formulas.dot
        self._publish(
            Support.empty(self.support_vectors_, output_count(len(self.classes_)), float(needs_bias))
        )

    def _fit(self, batch: Batch, monitor: Monitor) -> None:
        self._start(batch)
        self._go_on(
            batch, generator_from(self.random_state) if self.shuffle else None, self.max_iter, monitor
        )

    def _learn(self, batch: Batch, monitor: Monitor) -> None:
        if self._settle_gamma(batch.X):
            self._support = self._support.without_inverse()
        self._go_on(batch, None, 1, monitor)

    def _go_on(
        self, batch: Batch, shuffler: np.random.Generator | None, epochs: int, monitor: Monitor
    ) -> None:
        learner = BudgetLearner(self.kernel_, self._support, self.budget, float(self.C), self.half_life)
        count, margins = len(batch), batch.weights
        if margins is None:
            margins = unit_weights(1) if count == 1 else np.ones(count)
        columns = (
            cast(batch.X, np.float64),
            batch.labels,
            margins,
            batch.numbers,
        )
        self.n_iter_, self.stop_reason_ = 0, "max_iter"
        while self.n_iter_ < epochs and self.stop_reason_ == "max_iter":
            steps_before = learner.steps_taken
            if count == 1:
                learner.visit(*columns)
            elif not _visit_in_strides(learner, columns, shuffler, monitor.within(self.n_iter_, epochs)):
                self.stop_reason_ = "max_time"
            if learner.steps_taken == steps_before and self.stop_reason_ == "max_iter":
                self.stop_reason_ = "converged"
            self.n_iter_ += 1
        self._publish(learner.support)

    def _publish(self, support: Support) -> None:
        self._support, self.support_, self.support_vectors_ = support, support.numbers, support.rows
        self.intercept_ = support.average()[1] if support.offset else support.bias

    def _regroup(self, mixing: np.ndarray) -> None:
        self._publish(self._support.regrouped(mixing))

    def _scores(self, X: Matrix) -> np.ndarray:
        return self._kernel_sums(X, self.dual_coef_) + self.intercept_

    def _reduce_to(self, budget: int, kept: np.ndarray, dual: np.ndarray, intercept: np.ndarray) -> None:
        old, self.budget = self._support, budget
        bias = intercept - old.offset * dual.sum(axis=1)
        self._publish(
            Support(
                old.rows[kept], old.numbers[kept], dual, np.zeros_like(dual), bias, old.offset, old.rows_seen
            )
        )


def _visit_in_strides(
    learner: BudgetLearner,
    columns: tuple[Matrix, ...],
    shuffler: np.random.Generator | None,
    monitor: Monitor,
) -> bool:
    """One pass. False if the time ran out."""
    count = len(columns[1])
    order = shuffler.permutation(count) if shuffler else None
    for start in range(0, count, _STRIDE):
        if learner.steps_taken and monitor.out_of_time():
            return False
        rows = slice(start, start + _STRIDE) if order is None else order[start : start + _STRIDE]
        learner.visit(*(column[rows] for column in columns))
        monitor.report(start / count, f"{learner.steps_taken:,} steps")
    return True
