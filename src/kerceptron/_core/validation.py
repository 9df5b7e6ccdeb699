"""scikit-learn's `validate_data`, made to see the column names of every Polars frame."""

from functools import cache
from typing import Any

from sklearn.utils import validation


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
