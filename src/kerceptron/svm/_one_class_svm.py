"""The support vector machine that finds unusual rows."""

from typing import Any

import numpy as np

from kerceptron._core.batch import Batch
from kerceptron._core.outlier import OutlierDetector
from kerceptron._runtime.monitor import Monitor
from kerceptron.kernels._engine import Matrix
from kerceptron.svm._single_svm import SingleSVM
from kerceptron.svm._smo.single import DualSolution, solve_one_class
from kerceptron.svm._svm_mixin import check_nu, limits_of


class OneClassSVM(SingleSVM, OutlierDetector):
    """Unsupervised outlier detection, in place of `sklearn.svm.OneClassSVM`.

    Parameters
    ----------
    nu : in (0, 1]. At most this share of the training rows are outliers, and at least this share are support
        vectors.
    kernel : "rbf", "linear", "poly", "sigmoid", "laplacian", "chi2", "precomputed", a kernel object, or a
        callable that takes two collections of rows, of any type, and returns their matrix.
    gamma : a number, "auto" (1 / features) or "scale", a width that suits the kernel's own distance.
    degree, coef0 : of the polynomial and sigmoid kernels. A kernel object carries its own numbers.
    tol : the largest violation of the optimality (KKT) conditions to accept.
    shrinking : whether to set aside rows that are unlikely to move. The optimum is the same either way.
    cache_size : the most megabytes of kernel values to keep, over all threads.
    max_iter : the most SMO steps. -1 is a limit that only a hopeless fit reaches.
    warm_start : whether to start from the last solution, as along a path of nu on the same rows.
    n_jobs : threads. None takes them from `set_config`, which defaults to all cores.
    verbose : whether to show a progress bar.
    max_time : seconds after which to stop with the model so far.

    Attributes
    ----------
    support_, support_vectors_ : the training rows that the model keeps, by number and by value.
    dual_coef_, intercept_ : of shapes (1, n_support) and (1,).
    offset_ : `score_samples` less this is `decision_function`.
    kernel_ : the kernel object in use, with gamma as a number.
    stop_reason_ : "converged", "no_improvement" (rounding hides any further gain), "max_iter" or "max_time".

    The other attributes are scikit-learn's too, with its shapes and signs.

    Examples
    --------
    >>> OneClassSVM(gamma=0.5).fit([[0], [0.4], [0.5], [0.6], [1]]).predict([[0.5], [5]]).tolist()
    [1, -1]
    """

    def __init__(
        self,
        *,
        kernel: Any = "rbf",
        degree: float = 3,
        gamma: float | str = "scale",
        coef0: float = 0.0,
        tol: float = 1e-3,
        nu: float = 0.5,
        shrinking: bool = True,
        cache_size: float = 200,
        verbose: bool | int = False,
        max_iter: int = -1,
        warm_start: bool = False,
        n_jobs: int | None = None,
        max_time: float | None = None,
    ) -> None:
        self.nu = nu
        self.kernel, self.degree, self.gamma, self.coef0 = kernel, degree, gamma, coef0
        self.tol, self.shrinking, self.cache_size, self.max_iter = tol, shrinking, cache_size, max_iter
        self.warm_start, self.n_jobs, self.verbose, self.max_time = warm_start, n_jobs, verbose, max_time

    def _check_arguments(self) -> None:
        super()._check_arguments()
        check_nu(self.nu)

    def _solve_duals(
        self, batch: Batch, X: Matrix, bounds: np.ndarray, starts: np.ndarray, monitor: Monitor
    ) -> list[DualSolution]:
        return [solve_one_class(batch.fixed_kernel, X, bounds, self.nu, starts[0], limits_of(self), monitor)]
