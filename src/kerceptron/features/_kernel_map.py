"""What the feature maps share."""

from typing import Any

from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from kerceptron._core.declared import check_arguments
from kerceptron._core.kernel_mixin import kernel_tags
from kerceptron._core.state import Inputs
from kerceptron._core.validation import validated_matrix
from kerceptron._runtime.config import CarriesSettings
from kerceptron.kernels._engine import Matrix


def keep_inputs(transformer: Any, inputs: Inputs) -> None:
    """Record the columns once a fit has succeeded. Sooner, a failed one would let in rows of the wrong width."""
    transformer.n_features_in_, transformer.feature_names_in_ = inputs.count, inputs.names
    if inputs.names is None:
        del transformer.feature_names_in_


def kept_inputs(transformer: Any) -> Inputs:
    check_is_fitted(transformer)
    return Inputs(transformer.n_features_in_, getattr(transformer, "feature_names_in_", None))


class KernelMap(CarriesSettings, ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
    def _rows(self, X: Any, *, to_fit: bool = False) -> tuple[Matrix, Inputs]:
        if to_fit:
            check_arguments(self)
        return validated_matrix(type(self).__name__, X, None if to_fit else kept_inputs(self))

    def __sklearn_tags__(self) -> Any:
        tags = kernel_tags(super().__sklearn_tags__(), self)
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags
