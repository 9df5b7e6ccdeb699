"""The support vector classifier whose argument is the share of rows that may violate the margin."""

import warnings
from typing import Annotated

import numpy as np

from kerceptron._core.batch import Batch
from kerceptron._core.classifier import Classes
from kerceptron._core.declared import declares_arguments
from kerceptron._core.state import Fitted, Solution
from kerceptron._runtime.monitor import Monitor
from kerceptron.svm._pairwise_svm import PairwiseSVM
from kerceptron.svm._smo.all_pairs import AllPairs
from kerceptron.svm._svm_mixin import check_nu, limits_of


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
