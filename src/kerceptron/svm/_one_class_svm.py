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
    kernel, gamma, degree, coef0, tol, shrinking, cache_size, max_iter : as in `SVR`.
    warm_start, n_jobs, verbose, max_time : as in `SVR`.

    Attributes
    ----------
    offset_ : `score_samples` less this is `decision_function`.

    The other attributes are those of `SVR`.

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
