"""Support vector regression, with a tube of a given width or one that finds its own."""

from typing import Annotated, Any

from sklearn.base import MultiOutputMixin
from sklearn.utils import column_or_1d

from kerceptron._core.batch import Batch
from kerceptron._core.declared import NotNegative, Positive, declares_arguments
from kerceptron._core.regressor import Regressor
from kerceptron.kernels._engine import Matrix
from kerceptron.svm._smo.single import Regression
from kerceptron.svm._svm_mixin import SVMMixin, check_c, check_nu, limits_of


class SVMRegressor(MultiOutputMixin, SVMMixin, Regressor):
    """Several targets are fitted in turn, and share their support vectors.

    dual_coef_, intercept_ : of shapes (n_targets, n_support) and (n_targets,).
    """

    def _make_batch(self, X: Matrix, y: Any, sample_weight: Any) -> Batch:
        batch = super()._make_batch(X, y, sample_weight)
        if not batch.flat_targets and batch.y.shape[1] == 1:
            column_or_1d(batch.y, warn=True)  # As in scikit-learn, a single column gives flat predictions.
            batch.flat_targets = True
        return batch


@declares_arguments
class SVR(SVMRegressor):
    """Epsilon-support vector regression, in place of `sklearn.svm.SVR`. y may have several columns.

    Parameters
    ----------
    C : the cost of each unit of error beyond the tube, times the row's weight.
    epsilon : the tube's half-width, in the target's units. A smaller error costs nothing.

    Examples
    --------
    >>> model = SVR(kernel="linear", C=100, epsilon=0.5).fit([[0], [1], [2]], [0, 2, 4])
    >>> model.support_.tolist(), model.coef_.tolist(), model.intercept_.tolist()
    ([0, 2], [[1.5]], [0.5])
    """

    C: Annotated[float, check_c] = 1.0
    epsilon: NotNegative = 0.1

    def _machine(self, batch: Batch) -> Regression:
        bounds = float(self.C) * batch.weights_or_ones
        return Regression(batch, bounds, limits_of(self), epsilon=float(self.epsilon))


@declares_arguments
class NuSVR(SVMRegressor):
    """Nu-support vector regression, in place of `sklearn.svm.NuSVR`. y may have several columns.

    Parameters
    ----------
    nu : in (0, 1]. At most this share of the rows lie outside the tube, and at least this share are support
        vectors.
    C : the cost of each unit of error beyond the tube, times the row's weight.

    Examples
    --------
    >>> NuSVR(kernel="linear", C=100).fit([[0], [1], [2]], [0, 2, 4]).predict([[3]]).round(2).tolist()
    [6.0]
    """

    nu: Annotated[float, check_nu] = 0.5
    C: Positive = 1.0  # The weights add up to a multiple of it, so it must be finite.

    def _machine(self, batch: Batch) -> Regression:
        return Regression(batch, float(self.C) * batch.weights_or_ones, limits_of(self), float(self.nu))
