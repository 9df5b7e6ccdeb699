"""The kernel perceptron."""

from dataclasses import replace

import numpy as np

from kerceptron._core.batch import Batch
from kerceptron._core.declared import declares_arguments
from kerceptron._core.functions.expansion import KernelExpansion, as_vectors, choose_precision
from kerceptron._core.kernel_mixin import KernelMixin
from kerceptron._core.labels import output_count
from kerceptron._core.state import Solution
from kerceptron._perceptrons.epochs import Training, run_epochs
from kerceptron._perceptrons.kernel_rule import DualLearner
from kerceptron._perceptrons.learner import Weights
from kerceptron._perceptrons.mistake_driven import MistakeDriven, PerceptronMemory, rule_of, solution_of
from kerceptron._runtime.monitor import Monitor
from kerceptron.kernels._inputs import cast, stack


@declares_arguments
class KernelPerceptron(KernelMixin, MistakeDriven):
    """The perceptron after the kernel trick: `z = Σ αᵢ yᵢ k(xᵢ, x) + b`, where αᵢ counts the mistakes on row i.

    Parameters
    ----------
    kernel : "rbf", "linear", "poly", "sigmoid", "laplacian", "chi2", "precomputed", a kernel object, or a
        callable that takes two tables and returns their matrix.

    Attributes
    ----------
    support_, support_vectors_ : the numbers of the missed rows, and the rows.
    dual_coef_, intercept_ : the predictor's `αᵢ yᵢ` and `b`. The vote shows the average.

    Examples
    --------
    >>> xor = [[0, 0], [0, 1], [1, 0], [1, 1]], [0, 1, 1, 0]
    >>> KernelPerceptron().fit(*xor).score(*xor)
    1.0
    """

    def _start(self, batch: Batch) -> Solution:
        weights = Weights.zeros(output_count(len(batch.classes)), 0)
        support, vectors = np.empty(0, np.intp), as_vectors(batch.X[:0])
        empty = KernelExpansion(batch.fixed_kernel, support, vectors, weights.w, weights.b)
        return solution_of(self, empty, Training(weights, 0, 0, "max_iter"), self._first_voters(weights))

    def _learn(self, start: Solution, batch: Batch, monitor: Monitor, *, streaming: bool) -> Solution:
        kernel, old, before = batch.fixed_kernel, start.memory.weights, start.function.expansion
        assert before is not None
        # In a given order there is one right sequence of mistakes, which rounding must not change.
        precision = choose_precision(kernel, batch.X, 1e-4 if self.shuffle and not streaming else 0)
        X, shape, earlier = cast(batch.X, precision), (len(old.b), len(batch)), None
        if len(before.support):
            unbiased = KernelExpansion(kernel, before.support, before.vectors, old.w, np.zeros_like(old.b))
            earlier = unbiased.scores(X)
        new = Weights(np.zeros(shape), old.b.copy(), np.zeros(shape), old.b_lag.copy(), old.rows_seen)
        learner = DualLearner(X, batch.y, rule_of(self), new, batch.weights, kernel=kernel, earlier=earlier)
        run = run_epochs(learner, *self._passes(streaming), self.predictor, monitor, start.memory.mistakes)

        new, support, vectors = run.weights, before.support, before.vectors
        if len(missed := np.flatnonzero(new.w.any(axis=0))):
            support = np.concatenate([support, batch.numbers[missed]])
            vectors = stack([vectors, as_vectors(batch.X[missed])])
        w, w_lag = np.hstack([old.w, new.w[:, missed]]), np.hstack([old.w_lag, new.w_lag[:, missed]])
        voters = self._voters_after(start, run, missed, len(before.support))
        run = replace(run, weights=Weights(w, new.b, w_lag, new.b_lag, new.rows_seen))
        like = KernelExpansion(kernel, support, vectors, w, new.b, precision)
        return solution_of(self, like, run, voters, streaming=streaming)

    def _after_compress(self, solution: Solution, budget: int) -> Solution:
        small, memory = solution.function.expansion, solution.memory
        assert small is not None
        if self.predictor == "vote":
            self.predictor = "average"
        weights = Weights.settled(small.dual.copy(), small.intercept.copy(), memory.weights.rows_seen)
        return replace(solution, memory=PerceptronMemory(weights, memory.mistakes))
