"""The support vector classifier, with scikit-learn's defaults."""

from typing import Any

from kerceptron.svm._max_margin import MaxMarginPerceptron


class SVC(MaxMarginPerceptron):
    """C-support vector classification, in place of `sklearn.svm.SVC`.

    It is `MaxMarginPerceptron` with scikit-learn's default of `break_ties=False`.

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
    A kernel may compare anything. This one counts the letters that two words share.

    >>> def shared_letters(A, B):
    ...     return [[len(set(a) & set(b)) for b in B] for a in A]
    >>> model = SVC(kernel=shared_letters).fit(["pizza", "piazza", "fjord", "fjell"], ["it", "it", "no", "no"])
    >>> model.predict(["pazzia", "fjor"]).tolist()
    ['it', 'no']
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
        break_ties: bool = False,
        random_state: Any = None,
        warm_start: bool = False,
        n_jobs: int | None = None,
        max_time: float | None = None,
    ) -> None:
        self.kernel, self.degree, self.gamma, self.coef0 = kernel, degree, gamma, coef0
        self.tol, self.shrinking, self.cache_size, self.max_iter = tol, shrinking, cache_size, max_iter
        self.warm_start, self.n_jobs, self.verbose, self.max_time = warm_start, n_jobs, verbose, max_time
        self.decision_function_shape, self.break_ties = decision_function_shape, break_ties
        self.probability, self.random_state = probability, random_state
        self.C, self.class_weight = C, class_weight
