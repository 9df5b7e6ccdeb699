"""The perceptron with the widest margin, which is the soft-margin support vector machine."""

from typing import Any

import numpy as np
from scipy import sparse

from kerceptron import _arguments
from kerceptron._engine import Matrix
from kerceptron._estimators.base import fitted_state
from kerceptron._estimators.batch import Batch
from kerceptron._estimators.classifier import Classifier
from kerceptron._estimators.kernel_mixin import KernelMixin
from kerceptron._estimators.state import Fitted, FromState, Solution
from kerceptron._functions.expansion import as_vectors, choose_precision
from kerceptron._functions.pairwise import PairwiseExpansion
from kerceptron._solvers.monitor import Monitor
from kerceptron._solvers.smo.all_pairs import AllPairs, Limits
from kerceptron.kernels._inputs import cast


class MaxMarginPerceptron(KernelMixin, Classifier):
    """The soft-margin SVM, with the arguments and fitted attributes of `sklearn.svm.SVC`.

    Parameters
    ----------
    C : the cost of a margin violation, times the row's weight. A larger C fits the training rows closer.
    kernel : "rbf", "linear", "poly", "sigmoid", "laplacian", "chi2", "precomputed", a kernel object, or a
        callable that takes two tables and returns their matrix.
    gamma : a number, "auto" (1 / features) or "scale", a width that suits the kernel's own distance.
    degree, coef0 : of the polynomial and sigmoid kernels. A kernel object carries its own numbers.
    shrinking : whether to set aside rows that are unlikely to move. The optimum is the same either way.
    tol : the largest violation of the optimality conditions to accept.
    cache_size : the most megabytes of kernel values to keep, over all threads.
    max_iter : the most SMO steps for each pair of classes. -1 is a limit that only a hopeless fit reaches.
    decision_function_shape : "ovr" gives a score for each class, and "ovo" one for each pair.
    break_ties : whether the top "ovr" score decides among classes with equally many wins, or else the first.
    warm_start : whether to start from the last solution, as along a path of C on the same rows.
    class_weight : None, "balanced" or a dict from label to weight.
    random_state : seeds the calibration folds.
    n_jobs : threads. None takes them from `set_config`, which defaults to all cores.
    verbose : whether to show a progress bar.
    max_time : seconds after which to stop with the model so far.
    probability : whether to calibrate `predict_proba` on held-out rows, which costs up to five more fits.

    Attributes
    ----------
    kernel_ : the kernel object in use, with gamma as a number.
    stop_reason_ : "converged", "no_improvement" (rounding hides any further gain), "max_iter" or "max_time".

    The other attributes are SVC's, with its shapes and signs.

    Examples
    --------
    >>> model = MaxMarginPerceptron(kernel="linear", C=100).fit([[1], [2], [4]], ["no", "no", "yes"])
    >>> model.support_.tolist(), model.coef_.tolist(), model.intercept_.tolist()
    ([1, 2], [[1.0]], [-3.0])
    """

    class_weight_ = FromState("task.weights")
    n_support_ = FromState("solution.function.counts")

    def __init__(
        self,
        *,
        C: float = 1.0,
        kernel: Any = "rbf",
        degree: float = 3,
        gamma: float | str = "scale",
        coef0: float = 0.0,
        shrinking: bool = True,
        probability: bool = False,
        tol: float = 1e-3,
        cache_size: float = 200,
        class_weight: Any = None,
        verbose: bool | int = False,
        max_iter: int = -1,
        decision_function_shape: str = "ovr",
        break_ties: bool = True,
        random_state: Any = None,
        warm_start: bool = False,
        n_jobs: int | None = None,
        max_time: float | None = None,
    ) -> None:
        self.C, self.kernel, self.degree, self.gamma, self.coef0 = C, kernel, degree, gamma, coef0
        self.shrinking, self.probability, self.tol, self.cache_size = shrinking, probability, tol, cache_size
        self.class_weight, self.verbose, self.max_iter = class_weight, verbose, max_iter
        self.decision_function_shape, self.break_ties = decision_function_shape, break_ties
        self.random_state, self.warm_start = random_state, warm_start
        self.n_jobs, self.max_time = n_jobs, max_time

    @property
    def dual_coef_(self) -> Matrix:  # type: ignore[override]
        """The support vectors' weights. As in SVC, they are sparse when the training rows were."""
        dual = super().dual_coef_
        return sparse.csr_matrix(dual) if sparse.issparse(self.support_vectors_) else dual

    @property
    def fit_status_(self) -> int:
        """0 if the fit converged, and 1 if not."""
        return int(self.stop_reason_ != "converged")

    @property
    def shape_fit_(self) -> tuple[int, ...]:
        """The shape of the training rows."""
        return fitted_state(self).n_rows, self.n_features_in_

    @property
    def probA_(self) -> np.ndarray:
        """With `probB_`, the sigmoid `1 / (1 + exp(A z + B))` that the calibration implies for each pair."""
        calibration = fitted_state(self).task.calibration
        return np.full(len(self.intercept_), -calibration.slope) if calibration else np.empty(0)

    @property
    def probB_(self) -> np.ndarray:
        if (calibration := fitted_state(self).task.calibration) is None:
            return np.empty(0)
        first, second = np.triu_indices(len(self.classes_), 1)
        return np.asarray(calibration.offsets[second] - calibration.offsets[first])

    def _check_arguments(self) -> None:
        super()._check_arguments()
        if np.inf != self.C:
            _arguments.number("C", self.C, above=0)
        _arguments.choice("decision_function_shape", self.decision_function_shape, ("ovr", "ovo"))
        _arguments.flag("break_ties", self.break_ties)
        _arguments.flag("warm_start", self.warm_start)
        limits_of(self)

    def _solve(self, batch: Batch, monitor: Monitor) -> Solution:
        order, weights, limits = np.argsort(batch.y, kind="stable"), batch.weights, limits_of(self)
        bounds = np.full(len(batch), float(self.C)) if weights is None else self.C * weights[order]
        kernel, start = batch.fixed_kernel, self._first_dual(batch, order)
        precision = choose_precision(kernel, batch.X, limits.allowed_error(bounds.max(), len(batch)))
        pairs = AllPairs(kernel, cast(batch.X, precision), order, np.bincount(batch.y), bounds, start, limits)
        reason = pairs.solve(monitor)
        return Solution(
            pairwise_expansion(batch, order, pairs.dual, pairs.biases, precision), reason, pairs.steps
        )

    def _first_dual(self, batch: Batch, order: np.ndarray) -> np.ndarray:
        """Return zeros; or the last solution, if its support vectors are still there with the same labels."""
        classes, last = (
            len(batch.classes),
            self._fitted.function if self.warm_start and self._fitted else None,
        )
        dual = np.zeros((classes - 1, len(batch)))
        if isinstance(last, PairwiseExpansion) and not last.compressed and len(last.counts) == classes:
            rows = np.minimum(batch.numbers.searchsorted(last.support), len(batch) - 1)
            labels = np.repeat(np.arange(classes), last.counts)
            if (batch.numbers[rows] == last.support).all() and (batch.y[rows] == labels).all():
                dual[:, np.argsort(order)[rows]] = _sign(classes) * last.dual
        return dual

    def _convergence_warning(self, fitted: Fitted, batch: Batch) -> str:
        if (reason := fitted.solution.stop_reason) in ("max_iter", "no_improvement"):
            limit = "raise max_iter or tol" if reason == "max_iter" else "raise tol"
            return (
                f"has not converged to tol={self.tol} after {np.max(fitted.solution.n_iter):,} steps. Scale the "
                f"features (with StandardScaler, say), lower C, or {limit}."
            )
        return super()._convergence_warning(fitted, batch)


def limits_of(estimator: MaxMarginPerceptron) -> Limits:
    most_steps = _arguments.whole("max_iter", estimator.max_iter, at_least=-1)
    return Limits(
        tolerance=_arguments.number("tol", estimator.tol, above=0),
        most_steps=None if most_steps == -1 else most_steps,
        cache_bytes=_arguments.number("cache_size", estimator.cache_size, above=0) * 2**20,
        shrinking=_arguments.flag("shrinking", estimator.shrinking),
    )


def _sign(classes: int) -> float:
    """A pair's score is positive for its first class, but a lone score is positive for the second."""
    return -1.0 if classes == 2 else 1.0


def pairwise_expansion(
    batch: Batch, order: np.ndarray, dual: np.ndarray, biases: np.ndarray, precision: str
) -> PairwiseExpansion:
    """`order` lists the batch's rows class by class, and `dual` is in the layout of `one_against_one`."""
    used, classes = np.flatnonzero(dual.any(axis=0)), len(batch.classes)
    rows, sign = order[used], _sign(classes)
    counts = np.bincount(batch.y[rows], minlength=classes).astype(np.int32)
    support, vectors = batch.numbers[rows].astype(np.int32), as_vectors(batch.X[rows])
    return PairwiseExpansion(
        batch.fixed_kernel, support, vectors, sign * dual[:, used], sign * biases, precision, counts=counts
    )
