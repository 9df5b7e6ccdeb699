"""The perceptron with the widest margin, which is the soft-margin support vector machine."""

from typing import Any

import numpy as np
from scipy import sparse

from kerceptron import _arguments
from kerceptron._engine import Matrix
from kerceptron._estimators.batch import Batch
from kerceptron._estimators.kernel_model import KernelModel
from kerceptron._functions import one_against_one
from kerceptron._solvers.monitor import Monitor
from kerceptron._solvers.smo.all_pairs import AllPairs, Limits
from kerceptron.kernels import Linear


class MaxMarginPerceptron(KernelModel):
    """The soft-margin SVM, with the arguments and fitted attributes of `sklearn.svm.SVC`.

    Parameters
    ----------
    C : the cost of a margin violation, times the row's weight. A larger C fits the training rows closer.
    kernel, degree, gamma, coef0 : as in `KernelPerceptron`.
    shrinking : whether to set aside rows that are unlikely to move. The optimum is the same either way.
    tol : the largest violation of the optimality conditions to accept.
    cache_size : the most megabytes of kernel values to keep, over all threads.
    max_iter : the most pair steps for each pair of classes. -1 is a limit that only a hopeless fit reaches.
    decision_function_shape : "ovr" gives a score for each class, and "ovo" one for each pair.
    break_ties : whether the top "ovr" score decides among classes with equally many wins, or else the first.
    warm_start : whether to start from the last solution, as along a path of C on the same rows.

    The other arguments are those of `Perceptron`.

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

    _scores_have_units = True
    # Dense, with the signs of `dual_coef_`.
    _dual: np.ndarray
    # After `compress`, every pair weighs every support vector, and `_dual` has a line for each pair.
    _is_compressed = False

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
        self.random_state, self.warm_start, self.n_jobs, self.max_time = (
            random_state,
            warm_start,
            n_jobs,
            max_time,
        )

    @property
    def dual_coef_(self) -> Matrix:
        """As in SVC, it is sparse when the training rows were."""
        return sparse.csr_matrix(self._dual) if sparse.issparse(self.support_vectors_) else self._dual

    @property
    def fit_status_(self) -> int:
        return int(self.stop_reason_ != "converged")

    @property
    def probA_(self) -> np.ndarray:
        """With `probB_`, the sigmoid `1 / (1 + exp(A z + B))` that the calibration implies for each pair."""
        return (
            np.full(len(self.intercept_), -self._calibration.slope)
            if self._calibration
            else self.intercept_[:0]
        )

    @property
    def probB_(self) -> np.ndarray:
        if self._calibration is None:
            return self.intercept_[:0]
        first, second = np.triu_indices(len(self.classes_), 1)
        return np.asarray(self._calibration.offsets[second] - self._calibration.offsets[first])

    def _check_arguments(self) -> None:
        super()._check_arguments()
        if np.inf != self.C:
            _arguments.number("C", self.C, above=0)
        _arguments.choice("decision_function_shape", self.decision_function_shape, ("ovr", "ovo"))
        _arguments.flag("break_ties", self.break_ties)
        _arguments.flag("warm_start", self.warm_start)
        self._limits()

    def _limits(self) -> Limits:
        most_steps = _arguments.whole("max_iter", self.max_iter, at_least=-1)
        return Limits(
            tolerance=_arguments.number("tol", self.tol, above=0),
            most_steps=None if most_steps == -1 else most_steps,
            cache_bytes=_arguments.number("cache_size", self.cache_size, above=0) * 2**20,
            shrinking=_arguments.flag("shrinking", self.shrinking),
        )

    def _begin(self, batch: Batch) -> None:
        super()._begin(batch)
        self.class_weight_, self.shape_fit_ = batch.class_weights, (batch.rows_given, self.n_features_in_)

    def _fit(self, batch: Batch, monitor: Monitor) -> None:
        order, counts, weights = (
            np.argsort(batch.labels, kind="stable"),
            np.bincount(batch.labels),
            batch.weights,
        )
        bounds = np.full(len(batch), float(self.C)) if weights is None else self.C * weights[order]
        limits = self._limits()
        X = self._choose_precision(batch.X, limits.allowed_error(bounds.max(), len(batch)))
        pairs = AllPairs(self.kernel_, X, order, counts, bounds, self._first_dual(batch, order), limits)
        self.stop_reason_ = pairs.solve(monitor)
        self._keep_solution(batch, order, pairs.dual, pairs.biases, pairs.steps)

    def _keep_solution(
        self, batch: Batch, order: np.ndarray, dual: np.ndarray, biases: np.ndarray, steps: np.ndarray
    ) -> None:
        """`order` lists the batch's rows class by class, and `dual` is in the layout of `one_against_one`."""
        support = np.flatnonzero(dual.any(axis=0))
        self._keep_support(batch, order[support])
        self.support_ = self.support_.astype(np.int32)
        self.n_support_ = np.bincount(batch.labels[order[support]], minlength=len(batch.classes)).astype(
            np.int32
        )
        self._dual, self.intercept_ = self._sign * dual[:, support], self._sign * biases
        self.n_iter_, self._is_compressed = steps, False

    @property
    def _sign(self) -> float:
        """A pair's score is positive for its first class, but a lone score is positive for the second."""
        return -1.0 if len(self.classes_) == 2 else 1.0

    def _first_dual(self, batch: Batch, order: np.ndarray) -> np.ndarray:
        """Zeros; or the last solution, if its support vectors are still there with the same labels."""
        dual = np.zeros((len(self.classes_) - 1, len(batch)))
        solved = self.__sklearn_is_fitted__() and not self._is_compressed
        if self.warm_start and solved and len(self.n_support_) == len(self.classes_):
            rows = np.minimum(batch.numbers.searchsorted(self.support_), len(batch) - 1)
            labels = np.repeat(np.arange(len(self.classes_)), self.n_support_)
            if (batch.numbers[rows] == self.support_).all() and (batch.labels[rows] == labels).all():
                dual[:, np.argsort(order)[rows]] = self._sign * self._dual
        return dual

    def _trouble(self, batch: Batch) -> str:
        if self.stop_reason_ in ("max_iter", "no_improvement"):
            limit = "raise max_iter or tol" if self.stop_reason_ == "max_iter" else "raise tol"
            return (
                f"has not converged to tol={self.tol} after {self.n_iter_.max():,} steps. Scale the features "
                f"(with StandardScaler, say), lower C, or {limit}."
            )
        return super()._trouble(batch)

    def _feature_weights(self) -> Matrix:
        weights = self._dual if self._is_compressed else one_against_one.by_pair(self._dual, self.n_support_)
        return (
            sparse.csr_matrix(weights) if sparse.issparse(self.support_vectors_) else weights
        ) @ self.support_vectors_

    def _scores(self, X: Matrix) -> np.ndarray:
        # Collapsing a linear model to a weight for each feature costs about as much as scoring a few rows.
        if isinstance(self.kernel_, Linear):
            sums = X @ self.coef_.T
            return np.asarray(sums.toarray() if sparse.issparse(sums) else sums) + self.intercept_
        if self._is_compressed:
            return self._kernel_sums(X, self._dual) + self.intercept_
        sums = self._against_support(
            X,
            lambda rows, support: one_against_one.pair_sums(
                self.kernel_, rows, support, self._dual, self.n_support_
            ),
        )
        sums += self.intercept_
        return sums

    def _decisions(self, scores: np.ndarray) -> np.ndarray:
        if len(self.classes_) == 2 or self.decision_function_shape == "ovo":
            return scores
        return one_against_one.against_rest(scores, len(self.classes_))

    def _labels(self, scores: np.ndarray) -> np.ndarray:
        classes = len(self.classes_)
        if classes > 2:
            scores = (
                one_against_one.against_rest(scores, classes)
                if self.break_ties
                else one_against_one.standings(scores, classes)[0]
            )
        return super()._labels(scores)

    def _evidence(self, scores: np.ndarray) -> np.ndarray:
        """A class's worst score against another says far more of its chances than its count of wins."""
        if len(self.classes_) == 2:
            return super()._evidence(scores)
        return np.asarray(one_against_one.standings(scores, len(self.classes_))[2] / 2)

    def _reduce_to(self, budget: int, kept: np.ndarray, dual: np.ndarray, intercept: np.ndarray) -> None:
        labels = np.repeat(np.arange(len(self.classes_)), self.n_support_)
        self.n_support_ = np.bincount(labels[kept], minlength=len(self.classes_)).astype(np.int32)
        self.support_, self.support_vectors_ = self.support_[kept], self.support_vectors_[kept]
        self._dual, self.intercept_, self._is_compressed = dual, intercept, True
