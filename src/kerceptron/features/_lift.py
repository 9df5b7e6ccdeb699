"""The lift that turns circles into planes."""

from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator, OneToOneFeatureMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from kerceptron._core.validation import validate_data
from kerceptron._runtime.config import CarriesSettings
from kerceptron.kernels import Linear
from kerceptron.kernels._inputs import FLOATS


class Lift(CarriesSettings, TransformerMixin, BaseEstimator):
    """Append the squared norm: `(x1, x2) -> (x1, x2, x1² + x2²)`, for any number of features.

    A plane there is a circle here. The lift's own kernel is `x·z + |x|²|z|²`. It takes no arguments.

    >>> Lift().fit_transform([[3, 4]]).tolist()
    [[3.0, 4.0, 25.0]]
    """

    def fit(self, X: Any, y: Any = None) -> Self:
        """Note the columns; there is nothing to learn."""
        validate_data(self, X, accept_sparse="csr", dtype=FLOATS)
        return self

    def transform(self, X: Any) -> Any:
        """Return X with one more column. Sparse rows stay sparse."""
        X = validate_data(self, X, reset=False, accept_sparse="csr", dtype=FLOATS)
        norms = Linear().diagonal(X)[:, None]
        if sparse.issparse(X):
            return sparse.hstack([X, type(X)(norms)], format="csr")
        return np.hstack([X, norms])

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """Return the input's names, then "squared_norm"."""
        check_is_fitted(self, "n_features_in_")
        return np.append(OneToOneFeatureMixin.get_feature_names_out(self, input_features), "squared_norm")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse, tags.requires_fit = True, False
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags
