"""The perceptron with the widest margin, which is the soft-margin support vector machine."""

from typing import Any

from kerceptron._core.batch import Batch
from kerceptron._core.state import Solution
from kerceptron._runtime.monitor import Monitor
from kerceptron.svm._pairwise_svm import PairwiseSVM
from kerceptron.svm._svm_mixin import check_c, row_weights


class MaxMarginPerceptron(PairwiseSVM):
    """The soft-margin SVM, with the arguments and fitted attributes of `sklearn.svm.SVC`.

    Parameters
    ----------
    break_ties : whether the top "ovr" score decides among classes with equally many wins, or else the first.
        Its default is the only difference from `svm.SVC`, which has the same fitted attributes.
    C, kernel, gamma, degree, coef0, tol, shrinking, cache_size, max_iter, class_weight : as in `svm.SVC`.
    decision_function_shape, probability, random_state, warm_start, n_jobs, verbose, max_time : as in `svm.SVC`.

    Examples
    --------
    >>> model = MaxMarginPerceptron(kernel="linear", C=100).fit([[1], [2], [4]], ["no", "no", "yes"])
    >>> model.support_.tolist(), model.coef_.tolist(), model.intercept_.tolist()
    ([1, 2], [[1.0]], [-3.0])
    """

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

    def _check_arguments(self) -> None:
        super()._check_arguments()
        check_c(self.C)

    def _solve(self, batch: Batch, monitor: Monitor) -> Solution:
        return self._solve_pairs(batch, float(self.C) * row_weights(batch), monitor)
