"""The support vector machines that find their own C and gamma by cross-validation."""

from typing import Any

import numpy as np

from kerceptron._core.declared import declares_arguments
from kerceptron._runtime import arguments
from kerceptron.svm._search.mixin import SearchMixin
from kerceptron.svm._svc import PairwiseSVM
from kerceptron.svm._svr import SVMRegressor


@declares_arguments
class SVCCV(SearchMixin, PairwiseSVM):
    """`SVC` with the C and gamma that cross-validate best, refitted on all the rows.

    Without a grid, it walks from C=3 and gamma="scale" to better and better neighbours, by a smoothed count of
    errors on roughly solved folds, and drops most neighbours after one fold. Past about 5,000 rows it walks on a
    sample first, and then on the last folds, which hold out 3,000 rows. The best score among the cells decides.

    Parameters
    ----------
    scoring : the name of a score, or a callable `(model, X, y)`. None is accuracy. It gets the rows' weights.
        A model file holds no code, so it keeps None in place of a callable, a splitter or a list of splits.

    Examples
    --------
    >>> from sklearn.datasets import make_circles
    >>> X, y = make_circles(200, noise=0.05, factor=0.5, random_state=0)
    >>> model = SVCCV(Cs=[1, 10], gammas=[0.001, 1]).fit(X, y)
    >>> model.C_, model.gamma_, model.best_score_
    (1.0, 1.0, 1.0)
    """


@declares_arguments
class SVRCV(SearchMixin, SVMRegressor):
    """`SVR` with the C, gamma and epsilon that cross-validate best, refitted on all the rows.

    It searches as `SVCCV` does, by squared error, and suits C and epsilon to the targets' own scale.

    Parameters
    ----------
    scoring : the name of a score, or a callable `(model, X, y)`. None is R². It gets the rows' weights.
    epsilon : a number, a list of those to try, or None to find it. Beside a given grid, None is `SVR`'s 0.1.
    tol : as in `SVR`. Unless `Cs` is given, it is a share of the targets' standard deviation.

    Attributes
    ----------
    epsilon_ : the chosen epsilon.

    Examples
    --------
    >>> import numpy as np
    >>> X = np.random.default_rng(0).uniform(0, 6, (200, 1))
    >>> SVRCV().fit(X, 1000 * np.sin(X[:, 0])).predict([[np.pi / 2]]).round(-1).tolist()
    [1000.0]
    """

    epsilon: Any = None

    @property
    def epsilon_(self) -> float:
        return self.best_params_["epsilon"]

    def _grid(self) -> dict[str, list[float] | None]:
        axes = super()._grid()
        epsilon = 0.1 if self.epsilon is None and all(axes.values()) else self.epsilon
        if epsilon is None:
            return axes | {"epsilon": None}
        if np.iterable(epsilon):
            return axes | {"epsilon": arguments.grid("epsilon", epsilon, or_zero=True)}
        return axes | {"epsilon": [arguments.number("epsilon", epsilon, at_least=0)]}
