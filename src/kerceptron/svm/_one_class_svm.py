"""The support vector machine that finds unusual rows."""

from typing import Annotated

from kerceptron._core.batch import Batch
from kerceptron._core.declared import declares_arguments
from kerceptron._core.outlier import OutlierDetector
from kerceptron.svm._smo.single import OneClass
from kerceptron.svm._svm_mixin import SVMMixin, check_nu, limits_of


@declares_arguments
class OneClassSVM(SVMMixin, OutlierDetector):
    """Unsupervised outlier detection, in place of `sklearn.svm.OneClassSVM`.

    Parameters
    ----------
    nu : in (0, 1]. At most this share of the training rows are outliers, and at least this share are support
        vectors.

    Attributes
    ----------
    offset_ : `score_samples` less this is `decision_function`.
    dual_coef_, intercept_ : of shapes (1, n_support) and (1,).

    Examples
    --------
    >>> OneClassSVM(gamma=0.5).fit([[0], [0.4], [0.5], [0.6], [1]]).predict([[0.5], [5]]).tolist()
    [1, -1]
    """

    nu: Annotated[float, check_nu] = 0.5

    def _machine(self, batch: Batch) -> OneClass:
        return OneClass(batch, batch.weights_or_ones, limits_of(self), float(self.nu))
