"""What the support vector classifiers share: a machine for each pair of classes."""

from typing import Annotated

import numpy as np

from kerceptron._core.batch import Batch
from kerceptron._core.classifier import Classifier
from kerceptron._core.declared import Flag, declares_arguments, one_of
from kerceptron._core.estimator import Seed, fitted_state
from kerceptron._core.functions.expansion import as_vectors, choose_precision
from kerceptron._core.functions.pairwise import PairwiseExpansion
from kerceptron._core.state import FromState, Solution
from kerceptron._runtime.monitor import Monitor
from kerceptron.kernels._inputs import cast
from kerceptron.svm._smo.all_pairs import AllPairs
from kerceptron.svm._svm_mixin import SVMMixin, limits_of


@declares_arguments
class PairwiseSVM(SVMMixin, Classifier):
    """A subclass's `_solve` gives `_solve_pairs` the bound on each row's weight.

    decision_function_shape : "ovr" gives a score for each class, and "ovo" one for each pair.
    break_ties : whether the top "ovr" score decides among classes with equally many wins, or else the first.
    """

    decision_function_shape: Annotated[str, one_of("ovr", "ovo")] = "ovr"
    break_ties: Flag = False
    random_state: Seed = None

    class_weight_ = FromState("task.weights")
    n_support_ = FromState("solution.function.counts")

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

    def _solve_pairs(self, batch: Batch, bounds: np.ndarray, monitor: Monitor, nu: float = 0.0) -> Solution:
        order, limits, kernel = np.argsort(batch.y, kind="stable"), limits_of(self), batch.fixed_kernel
        precision = choose_precision(kernel, batch.X, limits.allowed_error(bounds.max(), len(batch)))
        X, start = cast(batch.X, precision), self._first_dual(batch, order)
        pairs = AllPairs(kernel, X, order, np.bincount(batch.y), bounds[order], start, limits, nu)
        reason = pairs.solve(monitor)
        function = pairwise_expansion(batch, order, pairs.dual, pairs.biases, precision)
        return Solution(function, reason, pairs.steps, details={"margins": pairs.margins} if nu else {})

    def _first_dual(self, batch: Batch, order: np.ndarray) -> np.ndarray:
        """Return zeros; or the last solution, if its support vectors are still there with the same labels."""
        classes = len(batch.classes)
        dual = np.zeros((classes - 1, len(batch)))
        if (rows := self._earlier_rows(batch)) is not None:
            last = fitted_state(self).function
            usable = (
                isinstance(last, PairwiseExpansion) and not last.compressed and len(last.counts) == classes
            )
            if usable and (batch.y[rows] == np.repeat(np.arange(classes), self.n_support_)).all():
                dual[:, np.argsort(order)[rows]] = _sign(classes) * last.dual  # type: ignore[attr-defined]
        return dual


def _sign(classes: int) -> float:
    """Return -1 for two classes, whose lone score is positive for the second. A pair's is for its first."""
    return -1.0 if classes == 2 else 1.0


def pairwise_expansion(
    batch: Batch, order: np.ndarray, dual: np.ndarray, biases: np.ndarray, precision: str
) -> PairwiseExpansion:
    """Return the function of the rows with a weight. `order` lists the batch's rows class by class, as `dual` does."""
    used, classes = np.flatnonzero(dual.any(axis=0)), len(batch.classes)
    rows, sign = order[used], _sign(classes)
    counts = np.bincount(batch.y[rows], minlength=classes).astype(np.int32)
    support, vectors = batch.numbers[rows].astype(np.int32), as_vectors(batch.X[rows])
    return PairwiseExpansion(
        batch.fixed_kernel, support, vectors, sign * dual[:, used], sign * biases, precision, counts=counts
    )
