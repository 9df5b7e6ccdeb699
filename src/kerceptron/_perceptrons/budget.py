"""A kernel learner whose size is fixed, for endless streams."""

from dataclasses import replace
from functools import partial
from typing import Annotated

import numpy as np

from kerceptron._core.batch import Batch
from kerceptron._core.declared import Count, Positive, declares_arguments, one_of
from kerceptron._core.functions.expansion import KernelExpansion, as_vectors
from kerceptron._core.kernel_mixin import KernelMixin, is_precomputed
from kerceptron._core.labels import output_count
from kerceptron._core.state import Solution
from kerceptron._perceptrons.budget_rule import BudgetLearner
from kerceptron._perceptrons.epochs import ENDLESS_PATIENCE, EpochCounter
from kerceptron._perceptrons.online import OnlineClassifier
from kerceptron._perceptrons.support import Support
from kerceptron._runtime import arguments
from kerceptron._runtime.errors import require_memory
from kerceptron._runtime.monitor import Monitor
from kerceptron.kernels import Kernel
from kerceptron.kernels import _validated as validated
from kerceptron.kernels._engine import formulas


@declares_arguments
class BudgetPerceptron(KernelMixin, OnlineClassifier):
    """An online kernel learner that never holds more than `budget` support vectors.

    A row whose right class leads by less than 1 becomes a support vector, with the step that restores that
    margin (passive-aggressive). When there are too many, those that matter least are removed, and their
    weights are projected onto the rest.

    Parameters
    ----------
    budget : the most support vectors. Memory, and the time for each step, grow with its square.
    C : the largest step. Lower it for noisy labels.
    max_iter : the passes that `fit` makes.
    half_life : the rows after which a step counts half, to follow drift. None forgets nothing.
    predictor : "average" predicts with a mean of the weights that favours recent rows. "last" predicts with
        the current weights, which wins where each label tends to repeat the one before.
    kernel : "rbf", "linear", "poly", "sigmoid", "laplacian", "chi2", a kernel object, or a
        callable that takes two tables and returns their matrix.

    Attributes
    ----------
    support_, support_vectors_ : the kept rows' places in the stream, and the rows.
    dual_coef_, intercept_ : a row of weights and a bias for each output.
    n_iter_, n_rows_seen_ : passes; rows given.
    stop_reason_ : "converged", "max_iter" or "max_time".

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

    budget: Count = 500
    C: Positive = 10
    max_iter: Count = 1
    half_life: Annotated[float | None, partial(arguments.number, at_least=1)] = None
    predictor: Annotated[str, one_of("average", "last")] = "average"

    def _check_arguments(self) -> None:
        super()._check_arguments()
        if is_precomputed(self):
            raise ValueError(
                "BudgetPerceptron cannot use a precomputed kernel: it must compare its support vectors with "
                "rows that are yet to come. Pass the rows and a kernel."
            )
        require_memory(6 * 8 * int(self.budget) ** 2, "The kernel matrix of this budget", "Lower the budget.")

    def _start(self, batch: Batch) -> Solution:
        formula = validated.formula_of(batch.fixed_kernel)
        needs_bias = formula is not None and formula.metric is formulas.dot
        support = Support.empty(as_vectors(batch.X[:0]), output_count(len(batch.classes)), float(needs_bias))
        return solution_of(self, batch.fixed_kernel, support, "max_iter", 0)

    def _learn(self, start: Solution, batch: Batch, monitor: Monitor, *, streaming: bool) -> Solution:
        kernel, support, (epochs, shuffler) = batch.fixed_kernel, start.memory, self._passes(streaming)
        if kernel is not getattr(start.function, "kernel", None):
            support = support.without_inverse()
        learner = BudgetLearner(kernel, support, self.budget, float(self.C), self.half_life)
        counter, reason = EpochCounter(len(batch), epochs, ENDLESS_PATIENCE), ""
        while not reason:
            order = shuffler.permutation(len(batch)) if shuffler else None
            watch = monitor if epochs == 1 else monitor.within(counter.epochs, epochs)
            whole = learner.run(batch, order, watch)
            reason = counter.end_epoch(learner.steps_taken - counter.mistakes, whole=whole, monitor=monitor)
        return solution_of(self, kernel, learner.support, reason, counter.epochs)

    def _regroup(self, solution: Solution, mixing: np.ndarray) -> Solution:
        return solution_of(self, self.kernel_, solution.memory.regrouped(mixing), solution.stop_reason, 0)

    def _after_compress(self, solution: Solution, budget: int) -> Solution:
        small, old, self.budget = solution.function.expansion, solution.memory, budget
        assert small is not None
        bias = small.intercept - old.offset * small.dual.sum(axis=1)
        lag = np.zeros_like(small.dual)
        memory = Support(small.vectors, small.support, small.dual, lag, bias, old.offset, old.rows_seen)
        return replace(solution, memory=memory)


def solution_of(
    estimator: BudgetPerceptron, kernel: Kernel, support: Support, stop_reason: str, epochs: int
) -> Solution:
    """Return the solution that predicts with the support's average, or with its last weights."""
    w = support.w - support.lag if estimator.predictor == "average" else support.w
    function = KernelExpansion(kernel, support.numbers, support.rows, w, support.intercept(w))
    return Solution(function, stop_reason, epochs, support)
