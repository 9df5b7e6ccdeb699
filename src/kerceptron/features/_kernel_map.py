"""What the feature maps share."""

from typing import Any

from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from kerceptron._core.declared import check_arguments
from kerceptron._core.estimator import validated_table
from kerceptron._core.kernel_mixin import kernel_tags
from kerceptron._core.state import Inputs
from kerceptron._runtime.config import CarriesSettings
from kerceptron.kernels._engine import Matrix
from kerceptron.kernels._inputs import FLOATS, canonical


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
        known = None if to_fit else kept_inputs(self)
        X, inputs = validated_table(type(self).__name__, X, known, accept_sparse="csr", dtype=FLOATS)
        return canonical(X), inputs

    def __sklearn_tags__(self) -> Any:
        tags = kernel_tags(super().__sklearn_tags__(), self)
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags
