"""A user's X, checked as scikit-learn checks it, against the columns that a model was fitted on."""

from functools import cache
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator
from sklearn.utils import validation

from kerceptron._core.state import Inputs
from kerceptron.kernels._engine import Matrix
from kerceptron.kernels._inputs import FLOATS, canonical, is_ready


@cache
def _with_interchange_names(frame: Any) -> type:
    """Return a subclass that gives its names as the interchange protocol does, which Polars 2 has dropped."""
    methods = {"__dataframe__": lambda self: self, "column_names": lambda self: self.columns}
    return type(frame.__name__, (frame,), methods)


def validate_data(estimator: Any, X: Any, **options: Any) -> Any:
    # scikit-learn 1.6 looks for names only there. Without them, columns in another order would go unnoticed.
    if hasattr(type(X), "get_columns") and not hasattr(X, "__dataframe__"):
        X = _with_interchange_names(X.__class__)(X)
    return validation.validate_data(estimator, X, **options)


@cache
def _stand_in(name: str) -> type:
    """Return an empty estimator class of this name. scikit-learn's validation writes to one, and names its class."""
    return type(name, (BaseEstimator,), {})


def validated_table(owner: str, X: Any, inputs: Inputs | None, **options: Any) -> tuple[Any, Inputs]:
    """Return X after scikit-learn's `validate_data`, and its columns, which must match `inputs` if that is given."""
    seen = _stand_in(owner)()
    if inputs is not None:
        seen.n_features_in_ = inputs.count
        if inputs.names is not None:
            seen.feature_names_in_ = inputs.names
    X = validate_data(seen, X, reset=inputs is None, **options)
    return X, inputs or Inputs(X.shape[1], getattr(seen, "feature_names_in_", None))


def _is_ready_csr(X: Any) -> bool:
    """Return whether X is finite CSR floats. scikit-learn's own check costs more than predicting one row."""
    is_table = type(X) in (sparse.csr_matrix, sparse.csr_array) and X.ndim == 2 and 0 not in X.shape
    return is_table and X.dtype in FLOATS and bool(np.isfinite(X.data).all())


def validated_matrix(owner: str, X: Any, inputs: Inputs | None) -> tuple[Matrix, Inputs]:
    """Return X in the engine's layout, and its columns, which must match `inputs` if that is given."""
    ready = is_ready(X) or _is_ready_csr(X)
    if not (ready and (inputs is None or (inputs.names is None and inputs.count == X.shape[1]))):
        X, inputs = validated_table(owner, X, inputs, accept_sparse="csr", dtype=FLOATS)
    return canonical(X), inputs or Inputs(X.shape[1])
