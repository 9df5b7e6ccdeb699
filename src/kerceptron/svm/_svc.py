"""Support vector classification: the perceptron with the widest margin, by a cost C or a share nu of violations."""

import warnings
from typing import Annotated

import numpy as np

from kerceptron._core.batch import Batch
from kerceptron._core.classifier import Classes, Classifier
from kerceptron._core.declared import Flag, declares_arguments, one_of
from kerceptron._core.estimator import Seed, fitted_state
from kerceptron._core.state import Fitted, FromState, Solution
from kerceptron._runtime.monitor import Monitor
from kerceptron.svm._smo.all_pairs import AllPairs
from kerceptron.svm._svm_mixin import SVMMixin, check_c, check_nu, limits_of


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


@declares_arguments
class MaxMarginPerceptron(PairwiseSVM):
    """The soft-margin SVM, with the arguments and fitted attributes of `sklearn.svm.SVC`.

    Its default of `break_ties=True` is the only difference from `svm.SVC`.

    Parameters
    ----------
    C : the cost of a margin violation, times the row's weight. A larger C fits the training rows closer.

    Examples
    --------
    >>> model = MaxMarginPerceptron(kernel="linear", C=100).fit([[1], [2], [4]], ["no", "no", "yes"])
    >>> model.support_.tolist(), model.coef_.tolist(), model.intercept_.tolist()
    ([1, 2], [[1.0]], [-3.0])
    """

    C: Annotated[float, check_c] = 1.0
    break_ties: Flag = True

    def _machine(self, batch: Batch) -> AllPairs:
        return AllPairs(batch, float(self.C) * batch.weights_or_ones, limits_of(self))


@declares_arguments
class SVC(MaxMarginPerceptron):
    """C-support vector classification, in place of `sklearn.svm.SVC`.

    It is `MaxMarginPerceptron` with scikit-learn's default of `break_ties=False`.

    Parameters
    ----------
    C : the cost of a margin violation, times the row's weight. A larger C fits the training rows closer.

    Examples
    --------
    A kernel may compare anything. This one counts the letters that two words share.

    >>> def shared_letters(A, B):
    ...     return [[len(set(a) & set(b)) for b in B] for a in A]
    >>> model = SVC(kernel=shared_letters).fit(["pizza", "piazza", "fjord", "fjell"], ["it", "it", "no", "no"])
    >>> model.predict(["pazzia", "fjor"]).tolist()
    ['it', 'no']
    """

    break_ties: Flag = False


def _largest_nu(batch: Batch) -> float:
    """Return the largest feasible nu. Each class must supply half of a pair's support vectors, by weight."""
    sizes = np.bincount(batch.y, batch.sample_weights_or_ones)
    return float(2 * sizes.min() / (sizes.min() + sizes.max()))


@declares_arguments
class NuSVC(PairwiseSVM):
    """Nu-support vector classification, in place of `sklearn.svm.NuSVC`.

    Parameters
    ----------
    nu : in (0, 1]. In each pair of classes, at most this share of the rows violate the margin, and at least
        this share are support vectors. It cannot exceed twice the smaller class's share.
    class_weight : has no effect on the fit, as in scikit-learn, and warns. Pass `sample_weight` to `fit`.

    Examples
    --------
    >>> NuSVC().fit([[-2], [-1], [1], [2]], [1, 1, 2, 2]).predict([[-0.8]]).tolist()
    [1]
    """

    nu: Annotated[float, check_nu] = 0.5

    def _fit_task(self, batch: Batch, monitor: Monitor) -> tuple[Solution, Classes]:
        if self.nu > (largest := _largest_nu(batch)) * (1 + 1e-12):
            raise ValueError(
                f"The specified nu is infeasible: {self.nu} is above {largest:.4g}, which is twice the smallest "
                "class's share of its pair with the largest. Lower nu, or give the small classes more sample_weight."
            )
        if len(set(batch.class_weights.tolist())) > 1:
            warnings.warn(
                "class_weight has no effect on NuSVC, here as in scikit-learn. Pass sample_weight to fit, from "
                "sklearn.utils.compute_sample_weight, say.",
                stacklevel=6,
            )
        return super()._fit_task(batch, monitor)

    def _machine(self, batch: Batch) -> AllPairs:
        # A calibration fold may allow less than all the rows do.
        nu = min(float(self.nu), _largest_nu(batch))
        return AllPairs(batch, batch.sample_weights_or_ones, limits_of(self), nu)

    def _convergence_warning(self, fitted: Fitted, batch: Batch) -> str:
        if warning := super()._convergence_warning(fitted, batch):
            return warning
        sizes = np.bincount(batch.y, batch.sample_weights_or_ones)
        first, second = np.triu_indices(len(sizes), 1)
        tolerances = self.tol * np.minimum(1, self.nu * (sizes[first] + sizes[second]) / 2)
        if len(lost := np.flatnonzero(fitted.solution.details["margins"] <= tolerances)) == 0:
            return ""
        one, other = batch.classes[[first[lost[0]], second[lost[0]]]].tolist()
        return (
            f"found no margin wider than tol between the classes {one!r} and {other!r}, so its scores are mostly "
            f"noise. They overlap more than nu={self.nu} allows: raise nu, or lower tol."
        )
