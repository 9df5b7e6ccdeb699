"""The kernel perceptron."""

import copy
from dataclasses import replace
from typing import Any

import numpy as np

from kerceptron._engine import Matrix
from kerceptron._estimators.base import generator_from
from kerceptron._estimators.batch import Batch
from kerceptron._estimators.calibration import Calibration
from kerceptron._estimators.kernel_model import KernelModel
from kerceptron._estimators.mistake_driven import MistakeDriven
from kerceptron._solvers.kernel_perceptron import DualLearner
from kerceptron._solvers.mistakes import Weights, output_count
from kerceptron._solvers.monitor import Monitor
from kerceptron.kernels._inputs import cast, stack

# Rows times classes, from which to carry a calibration over.
_CALIBRATION_PAIRS = 20_000


class KernelPerceptron(KernelModel, MistakeDriven):
    """The perceptron after the kernel trick: `z = Σ αᵢ yᵢ k(xᵢ, x) + b`, where αᵢ counts the mistakes on row i.

    Parameters
    ----------
    kernel : "rbf", "linear", "poly", "sigmoid", "laplacian", "chi2", "precomputed", a kernel object, or a
        callable that takes two tables and returns their matrix.
    gamma : a number, "auto" (1 / features) or "scale", a width that suits the kernel's own distance.
    degree, coef0 : of the polynomial and sigmoid kernels. A kernel object carries its own numbers.

    The other arguments are those of `Perceptron`.

    Attributes
    ----------
    support_, support_vectors_ : the numbers of the missed rows, and the rows.
    dual_coef_, intercept_ : the predictor's `αᵢ yᵢ` and `b`. The vote shows the average.
    kernel_ : the kernel object in use, with gamma as a number.

    The other attributes are those of `Perceptron`.

    Examples
    --------
    >>> xor = [[0, 0], [0, 1], [1, 0], [1, 1]], [0, 1, 1, 0]
    >>> KernelPerceptron().fit(*xor).score(*xor)
    1.0
    """

    dual_coef_: np.ndarray

    def __init__(
        self,
        *,
        kernel: Any = "rbf",
        gamma: float | str = "scale",
        degree: float = 3,
        coef0: float = 0,
        predictor: str = "auto",
        margin: float = 0,
        eta0: float = 1,
        fit_intercept: bool = True,
        multi_class: str = "ovr",
        max_iter: int = 1000,
        shuffle: bool = True,
        class_weight: Any = None,
        random_state: Any = 0,
        n_jobs: int | None = None,
        verbose: bool | int = False,
        max_time: float | None = None,
        probability: bool = False,
    ) -> None:
        self.kernel, self.gamma, self.degree, self.coef0 = kernel, gamma, degree, coef0
        self.predictor, self.margin, self.eta0, self.fit_intercept = predictor, margin, eta0, fit_intercept
        self.multi_class, self.max_iter, self.shuffle = multi_class, max_iter, shuffle
        self.class_weight, self.random_state, self.n_jobs = class_weight, random_state, n_jobs
        self.verbose, self.max_time, self.probability = verbose, max_time, probability

    def _check_stream_arguments(self) -> None:
        super()._check_stream_arguments()
        if self._is_precomputed:
            raise ValueError(
                "partial_fit cannot use a precomputed kernel: a batch's matrix does not compare it with "
                "earlier batches. Pass the rows and a kernel."
            )

    def _fit(self, batch: Batch, monitor: Monitor) -> None:
        # In a given order there is one right sequence of mistakes, which rounding must not change.
        X = self._choose_precision(batch.X, allowed_error=1e-4 if self.shuffle else 0)
        self._start_with(Weights.zeros(output_count(len(self.classes_)), 0))
        shuffler = generator_from(self.random_state) if self.shuffle else None
        self._keep_support(batch, self._go_on(batch, X, None, shuffler, self.max_iter, monitor))
        self._choose_predictor(separated=self.stop_reason_ == "converged")

    def _start(self, batch: Batch) -> None:
        self._start_stream(batch.X)
        self._start_with(Weights.zeros(output_count(len(self.classes_)), 0))

    def _learn(self, batch: Batch, monitor: Monitor) -> None:
        self._precision, X = "float64", cast(batch.X, np.float64)
        self._settle_gamma(X)
        missed = self._go_on(batch, X, self._kernel_sums(X, self._weights.w), None, 1, monitor)
        if len(missed):
            self.support_ = np.concatenate([self.support_, batch.numbers[missed]])
            self.support_vectors_ = stack([self.support_vectors_, X[missed]])
        self._choose_predictor(separated=False)

    def _go_on(
        self,
        batch: Batch,
        X: Matrix,
        earlier: np.ndarray | None,
        shuffler: np.random.Generator | None,
        epochs: int,
        monitor: Monitor,
    ) -> np.ndarray:
        """Learn, append weights for the rows that were missed, and return those rows."""
        old = self._weights
        shape = (len(old.b), len(batch))
        new = Weights(np.zeros(shape), old.b.copy(), np.zeros(shape), old.b_lag.copy(), old.rows_seen)
        learner = DualLearner(self.kernel_, X, batch.labels, self._rule(), new, batch.weights, earlier)
        run = self._run(learner, shuffler, epochs, monitor)
        new = self._weights
        missed = np.flatnonzero(new.w.any(axis=0))
        self._record_votes(run, missed, old.w.shape[1])
        w, w_lag = np.hstack([old.w, new.w[:, missed]]), np.hstack([old.w_lag, new.w_lag[:, missed]])
        self._weights = Weights(w, new.b, w_lag, new.b_lag, new.rows_seen)
        return missed

    def _publish(self, w: np.ndarray) -> None:
        self.dual_coef_ = w

    def _scores(self, X: Matrix) -> np.ndarray:
        if (voters := self._voters) is None:
            return self._kernel_sums(X, self.dual_coef_) + self.intercept_
        return self._against_support(
            X, lambda rows, support: self._votes(voters, self.kernel_, rows, support, 0.0)
        )

    def _drop_votes(self) -> None:
        if self._voters is None:
            return
        votes = copy.copy(self)
        self._voters, self.predictor = None, "average"
        if (old := self._calibration) is None:
            return
        # Shares of votes and averaged scores are on different scales.
        rows = self.support_vectors_[:: -(-len(self.support_) * len(self.classes_) // _CALIBRATION_PAIRS)]
        wanted = old.probabilities(votes._in_chunks(rows, votes._evidence), None)
        self._calibration = new = Calibration.imitating(self._in_chunks(rows, self._evidence), wanted)
        if self._held_out:
            self._held_out = replace(self._held_out, evidence=self._held_out.evidence * old.slope / new.slope)

    def _reduce_to(self, budget: int, kept: np.ndarray, dual: np.ndarray, intercept: np.ndarray) -> None:
        self.support_, self.support_vectors_ = self.support_[kept], self.support_vectors_[kept]
        self._weights = Weights(
            dual, intercept, np.zeros_like(dual), np.zeros_like(intercept), self._weights.rows_seen
        )
        self._choose_predictor(separated=True)
