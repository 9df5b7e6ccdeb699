"""What the support vector classifiers share: a machine for each pair of classes."""

from typing import Annotated

import numpy as np

from kerceptron._core.classifier import Classifier
from kerceptron._core.declared import Flag, declares_arguments, one_of
from kerceptron._core.estimator import Seed, fitted_state
from kerceptron._core.state import FromState
from kerceptron.svm._svm_mixin import SVMMixin


@declares_arguments
class PairwiseSVM(SVMMixin, Classifier):
    """A subclass's `_machine` is an `AllPairs`.

    decision_function_shape : "ovr" gives a score for each class, and "ovo" one for each pair.
    break_ties : whether the top "ovr" score decides among classes with equally many wins, or else the first.
    dual_coef_ : the support vectors' signed weights, of shape (n_classes - 1, n_support).
    intercept_ : one for each pair of classes.
    """

    decision_function_shape: Annotated[str, one_of("ovr", "ovo")] = "ovr"
    break_ties: Flag = False
    random_state: Seed = None

    class_weight_ = FromState("task.weights")

    @property  # type: ignore[misc]
    def probability(self) -> bool:
        """The argument. scikit-learn 1.9's default, "deprecated", means False, and comes with its `get_params()`."""
        given = self.__dict__["probability"]
        return False if isinstance(given, str) and given == "deprecated" else given

    @probability.setter
    def probability(self, given: bool) -> None:
        self.__dict__["probability"] = given

    @property
    def probA_(self) -> np.ndarray:
        """With `probB_`, the sigmoid `1 / (1 + exp(A z + B))` that the calibration implies for each pair."""
        calibration = fitted_state(self).task.calibration
        return np.full(len(self.intercept_), -calibration.slope) if calibration else np.empty(0)

    @property
    def probB_(self) -> np.ndarray:
        """See `probA_`."""
        if (calibration := fitted_state(self).task.calibration) is None:
            return np.empty(0)
        first, second = np.triu_indices(len(self.classes_), 1)
        return np.asarray(calibration.offsets[second] - calibration.offsets[first])
