"""The support vector machines that find their own C and gamma by cross-validation."""

from typing import Any

import numpy as np

from kerceptron._core.batch import Batch
from kerceptron._core.state import Solution
from kerceptron._runtime import arguments
from kerceptron._runtime.monitor import Monitor
from kerceptron.svm._pairwise_svm import PairwiseSVM
from kerceptron.svm._search.mixin import SearchMixin
from kerceptron.svm._single_svm import SVMRegressor
from kerceptron.svm._svm_mixin import row_weights


class SVCCV(SearchMixin, PairwiseSVM):
    """`SVC` with the C and gamma that cross-validate best, refitted on all the rows.

    Without a grid, it walks from C=3 and gamma="scale" to better and better neighbours, by a smoothed count of
    errors on roughly solved folds, and drops most neighbours after one fold. Past about 5,000 rows it walks on a
    sample first, and then on the last folds, which hold out 3,000 rows. The best score among the cells decides.

    Parameters
    ----------
    Cs, gammas : lists of the values to try, or None to find them. With both given, every cell is scored on every
        fold, as by `GridSearchCV`. Only a kernel that is given by name, and has a gamma, takes `gammas`.
    cv : a number of stratified folds, a splitter of scikit-learn's, or a list of (train, test) row numbers.
        With a number, each class needs two rows, or one for each fold if `scoring` is given.
    scoring : the name of a score, or a callable `(model, X, y)`. None is accuracy. It gets the rows' weights.
        A model file holds no code, so it keeps None in place of a callable, a splitter or a list of splits.
    cache_size : megabytes for the kernel matrices that all folds share. Where two do not fit, each fold at work
        has this much for its own cache.
    max_time : seconds for all. The search stops after half of them, and the best cell so far is fitted.
    kernel, degree, coef0, shrinking, probability, tol, class_weight, verbose, max_iter : as in `SVC`.
    decision_function_shape, break_ties, random_state, n_jobs : as in `SVC`.

    Attributes
    ----------
    C_, gamma_, best_params_, best_score_ : the chosen cell.
    cv_results_ : each cell that was tried. A dropped cell has NaN for the folds that it missed, and its
        `mean_test_score` is the best one, less its shortfall on the other folds.

    The other attributes are those of `SVC`.

    Examples
    --------
    >>> from sklearn.datasets import make_circles
    >>> X, y = make_circles(200, noise=0.05, factor=0.5, random_state=0)
    >>> model = SVCCV(Cs=[1, 10], gammas=[0.001, 1]).fit(X, y)
    >>> model.C_, model.gamma_, model.best_score_
    (1.0, 1.0, 1.0)
    """

    def __init__(
        self,
        Cs: Any = None,
        gammas: Any = None,
        cv: Any = 5,
        scoring: Any = None,
        *,
        kernel: Any = "rbf",
        degree: float = 3,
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
        n_jobs: int | None = None,
        max_time: float | None = None,
    ) -> None:
        self.Cs, self.gammas, self.cv, self.scoring = Cs, gammas, cv, scoring
        self.kernel, self.degree, self.coef0, self.class_weight = kernel, degree, coef0, class_weight
        self.tol, self.shrinking, self.cache_size, self.max_iter = tol, shrinking, cache_size, max_iter
        self.decision_function_shape, self.break_ties = decision_function_shape, break_ties
        self.probability, self.random_state = probability, random_state
        self.n_jobs, self.verbose, self.max_time = n_jobs, verbose, max_time

    def _solve(self, batch: Batch, monitor: Monitor) -> Solution:
        return self._solve_pairs(batch, self.C * row_weights(batch), monitor)


class SVRCV(SearchMixin, SVMRegressor):
    """`SVR` with the C, gamma and epsilon that cross-validate best, refitted on all the rows.

    It searches as `SVCCV` does, by squared error, and suits C and epsilon to the targets' own scale.

    Parameters
    ----------
    Cs, gammas, cv, cache_size, max_time : as in `SVCCV`.
    scoring : the name of a score, or a callable `(model, X, y)`. None is R². It gets the rows' weights.
    epsilon : a number, a list of those to try, or None to find it. Beside a given grid, None is `SVR`'s 0.1.
    tol : as in `SVR`. Unless `Cs` is given, it is a share of the targets' standard deviation.
    kernel, degree, coef0, shrinking, verbose, max_iter, n_jobs : as in `SVR`.

    Attributes
    ----------
    C_, gamma_, epsilon_, best_params_, best_score_, cv_results_ : as in `SVCCV`.

    The other attributes are those of `SVR`.

    Examples
    --------
    >>> import numpy as np
    >>> X = np.random.default_rng(0).uniform(0, 6, (200, 1))
    >>> SVRCV().fit(X, 1000 * np.sin(X[:, 0])).predict([[np.pi / 2]]).round(-1).tolist()
    [1000.0]
    """

    def __init__(
        self,
        Cs: Any = None,
        gammas: Any = None,
        cv: Any = 5,
        scoring: Any = None,
        *,
        epsilon: Any = None,
        kernel: Any = "rbf",
        degree: float = 3,
        coef0: float = 0.0,
        shrinking: bool = True,
        tol: float = 1e-3,
        cache_size: float = 200,
        verbose: bool | int = False,
        max_iter: int = -1,
        n_jobs: int | None = None,
        max_time: float | None = None,
    ) -> None:
        self.Cs, self.gammas, self.cv, self.scoring, self.epsilon = Cs, gammas, cv, scoring, epsilon
        self.kernel, self.degree, self.coef0 = kernel, degree, coef0
        self.tol, self.shrinking, self.cache_size, self.max_iter = tol, shrinking, cache_size, max_iter
        self.n_jobs, self.verbose, self.max_time = n_jobs, verbose, max_time

    @property
    def epsilon_(self) -> float:
        """The chosen epsilon."""
        return self.best_params_["epsilon"]

    def _grid(self) -> dict[str, list[float] | None]:
        axes = super()._grid()
        epsilon = 0.1 if self.epsilon is None and all(axes.values()) else self.epsilon
        if epsilon is None:
            return axes | {"epsilon": None}
        if np.iterable(epsilon):
            return axes | {"epsilon": arguments.grid("epsilon", epsilon, or_zero=True)}
        return axes | {"epsilon": [arguments.number("epsilon", epsilon, at_least=0)]}

    def _tube(self) -> dict[str, float]:
        return {"epsilon": self.epsilon}
