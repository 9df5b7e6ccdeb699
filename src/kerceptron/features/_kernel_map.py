"""What the approximate feature maps share."""

from typing import Any

from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from kerceptron._core.declared import check_arguments
from kerceptron._core.kernel_mixin import kernel_tags
from kerceptron._core.validation import validate_data
from kerceptron._runtime.config import CarriesSettings
from kerceptron.kernels._engine import Matrix
from kerceptron.kernels._inputs import FLOATS, canonical


class KernelMap(CarriesSettings, ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
    def _rows(self, X: Any, *, reset: bool) -> Matrix:
        if reset:
            check_arguments(self)
        else:
            check_is_fitted(self, "kernel_")
        return canonical(validate_data(self, X, reset=reset, accept_sparse="csr", dtype=FLOATS))

    def __sklearn_tags__(self) -> Any:
        tags = kernel_tags(super().__sklearn_tags__(), self)
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags
