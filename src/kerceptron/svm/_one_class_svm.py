"""The support vector machine that finds unusual rows."""

from typing import Annotated

import numpy as np

from kerceptron._core.batch import Batch
from kerceptron._core.declared import declares_arguments
from kerceptron._core.outlier import OutlierDetector
from kerceptron._runtime.monitor import Monitor
from kerceptron.kernels._engine import Matrix
from kerceptron.svm._single_svm import SingleSVM
from kerceptron.svm._smo.single import DualSolution, solve_one_class
from kerceptron.svm._svm_mixin import check_nu, limits_of


@declares_arguments
class OneClassSVM(SingleSVM, OutlierDetector):
    """Unsupervised outlier detection, in place of `sklearn.svm.OneClassSVM`.

    Parameters
    ----------
    nu : in (0, 1]. At most this share of the training rows are outliers, and at least this share are support
        vectors.

    Attributes
    ----------
    offset_ : `score_samples` less this is `decision_function`.

    The other attributes are those of `SVR`.

    Examples
    --------
    >>> OneClassSVM(gamma=0.5).fit([[0], [0.4], [0.5], [0.6], [1]]).predict([[0.5], [5]]).tolist()
    [1, -1]
    """

    nu: Annotated[float, check_nu] = 0.5

    def _solve_duals(
        self, batch: Batch, X: Matrix, bounds: np.ndarray, starts: np.ndarray, monitor: Monitor
    ) -> list[DualSolution]:
        return [solve_one_class(batch.fixed_kernel, X, bounds, self.nu, starts[0], limits_of(self), monitor)]
