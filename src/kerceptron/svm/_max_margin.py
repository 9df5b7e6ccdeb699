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
    C : the cost of a margin violation, times the row's weight. A larger C fits the training rows closer.
    kernel : "rbf", "linear", "poly", "sigmoid", "laplacian", "chi2", "precomputed", a kernel object, or a
        callable that takes two collections of rows, of any type, and returns their matrix.
    gamma : a number, "auto" (1 / features) or "scale", a width that suits the kernel's own distance.
    degree, coef0 : of the polynomial and sigmoid kernels. A kernel object carries its own numbers.
    tol : the largest violation of the optimality (KKT) conditions to accept.
    shrinking : whether to set aside rows that are unlikely to move. The optimum is the same either way.
    cache_size : the most megabytes of kernel values to keep, over all threads.
    max_iter : the most SMO steps for each pair of classes. -1 is a limit that only a hopeless fit reaches.
    class_weight : None, "balanced" or a dict from label to weight.
    decision_function_shape : "ovr" gives a score for each class, and "ovo" one for each pair.
    break_ties : whether the top "ovr" score decides among classes with equally many wins, or else the first.
    probability : whether to calibrate `predict_proba` on held-out rows, which costs up to five more fits.
    random_state : seeds the calibration folds.
    warm_start : whether to start from the last solution, as along a path of C on the same rows.
    n_jobs : threads. None takes them from `set_config`, which defaults to all cores.
    verbose : whether to show a progress bar.
    max_time : seconds after which to stop with the model so far.

    Attributes
    ----------
    support_, support_vectors_ : the training rows that the model keeps, by number and by value.
    dual_coef_ : their signed weights, of shape (n_classes - 1, n_support).
    intercept_ : one for each pair of classes.
    kernel_ : the kernel object in use, with gamma as a number.
    stop_reason_ : "converged", "no_improvement" (rounding hides any further gain), "max_iter" or "max_time".

    The other attributes are scikit-learn's too, with its shapes and signs.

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
