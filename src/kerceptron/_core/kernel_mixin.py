"""The arguments and fitted attributes of an estimator whose kernel the user chooses."""

from typing import Any

from kerceptron._core.declared import declares_arguments
from kerceptron._core.estimator import EstimatorMixin
from kerceptron._core.state import FromExpansion, FromState
from kerceptron.kernels import Chi2, Kernel, Linear
from kerceptron.kernels._engine import Matrix
from kerceptron.kernels._resolve import resolve_kernel


def is_precomputed(estimator: object) -> bool:
    return isinstance(kernel := getattr(estimator, "kernel", None), str) and kernel == "precomputed"


def needs_non_negative(kernel: object) -> bool:
    """Return whether this value of the `kernel` argument refuses negative features."""
    return isinstance(kernel, Chi2) or (isinstance(kernel, str) and kernel == "chi2")


def kernel_tags(tags: Any, estimator: Any) -> Any:
    """Return scikit-learn's tags, with the input that the estimator's `kernel` takes."""
    tags.input_tags.pairwise = is_precomputed(estimator)
    tags.input_tags.sparse = not tags.input_tags.pairwise
    tags.input_tags.positive_only = needs_non_negative(estimator.kernel)
    return tags


@declares_arguments
class KernelMixin(EstimatorMixin):
    """It goes before the task's class among the bases.

    gamma : a number, "auto" (1 / features) or "scale", a width that suits the kernel's own distance.
    degree, coef0 : of the polynomial and sigmoid kernels. A kernel object carries its own numbers.
    support_, support_vectors_ : the training rows that the model keeps, by number and by value.
    kernel_ : the kernel object in use, with gamma as a number.
    """

    kernel: Any = "rbf"
    gamma: float | str | None = "scale"
    degree: float = 3
    coef0: float = 0.0

    kernel_ = FromExpansion("solution.function.expansion.kernel")
    support_ = FromState("solution.function.expansion.support")
    support_vectors_ = FromExpansion("solution.function.expansion.vectors")
    dual_coef_ = FromExpansion("solution.weighted_sum.dual")
    intercept_ = FromState("solution.weighted_sum.intercept")
    agreement_ = FromState("agreement")

    @property
    def coef_(self) -> Matrix:
        """The weight of each feature, of shape (n_outputs, n_features), which only the linear kernel has."""
        expansion = self._fitted and self._fitted.function.expansion
        if not expansion or not isinstance(expansion.kernel, Linear):
            raise AttributeError("coef_ is only available when using a linear kernel, once it is fitted.")
        return expansion.coef.copy()  # The model may score with the original.

    def _kernel(self, X: Matrix | None) -> Kernel:
        return resolve_kernel(self.kernel, self.gamma, self.degree, self.coef0, X)

    def __sklearn_tags__(self) -> Any:
        return kernel_tags(super().__sklearn_tags__(), self)
