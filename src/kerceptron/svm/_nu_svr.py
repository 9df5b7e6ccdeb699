"""Support vector regression that finds the width of its own tube."""

from typing import Any

from kerceptron._runtime import arguments
from kerceptron.svm._single_svm import SVMRegressor
from kerceptron.svm._svm_mixin import check_nu


class NuSVR(SVMRegressor):
    """Nu-support vector regression, in place of `sklearn.svm.NuSVR`. y may have several columns.

    Parameters
    ----------
    nu : in (0, 1]. At most this share of the rows lie outside the tube, and at least this share are support
        vectors.
    C : the cost of each unit of error beyond the tube, times the row's weight.
    kernel, gamma, degree, coef0, tol, shrinking, cache_size, max_iter : as in `SVR`.
    warm_start, n_jobs, verbose, max_time : as in `SVR`.

    The fitted attributes are those of `SVR`.

    Examples
    --------
    >>> NuSVR(kernel="linear", C=100).fit([[0], [1], [2]], [0, 2, 4]).predict([[3]]).round(2).tolist()
    [6.0]
    """

    def __init__(
        self,
        *,
        nu: float = 0.5,
        C: float = 1.0,
        kernel: Any = "rbf",
        degree: float = 3,
        gamma: float | str = "scale",
        coef0: float = 0.0,
        shrinking: bool = True,
        tol: float = 1e-3,
        cache_size: float = 200,
        verbose: bool | int = False,
        max_iter: int = -1,
        warm_start: bool = False,
        n_jobs: int | None = None,
        max_time: float | None = None,
    ) -> None:
        self.nu, self.C = nu, C
        self.kernel, self.degree, self.gamma, self.coef0 = kernel, degree, gamma, coef0
        self.tol, self.shrinking, self.cache_size, self.max_iter = tol, shrinking, cache_size, max_iter
        self.warm_start, self.n_jobs, self.verbose, self.max_time = warm_start, n_jobs, verbose, max_time

    def _check_arguments(self) -> None:
        super()._check_arguments()
        check_nu(self.nu)
        # The weights add up to a multiple of it, so it must be finite.
        arguments.number("C", self.C, above=0)

    def _tube(self) -> dict[str, float]:
        return {"nu": float(self.nu)}
