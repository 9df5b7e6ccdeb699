"""Checked training rows, with their labels and weights."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any

import numpy as np
from sklearn.utils.validation import validate_data

from kerceptron import _arguments
from kerceptron._engine import Matrix
from kerceptron._estimators import labels as labelling
from kerceptron.kernels._inputs import FLOATS, canonical, is_ready


@dataclass
class Batch:
    X: Matrix
    labels: np.ndarray  # Places in `classes`.
    classes: np.ndarray
    class_weights: np.ndarray
    sample_weights: np.ndarray | None
    numbers: np.ndarray  # The caller's own row numbers, which skip the rows of zero weight.
    rows_given: int

    def __len__(self) -> int:
        return len(self.labels)

    @property
    def weights(self) -> np.ndarray | None:
        """Of each row, from both kinds of weight. None stands for all ones."""
        if set(self.class_weights.tolist()) <= {1}:
            return self.sample_weights
        by_class = self.class_weights[self.labels]
        return by_class if self.sample_weights is None else by_class * self.sample_weights

    def take(self, rows: np.ndarray | slice) -> "Batch":
        sample_weights = None if self.sample_weights is None else self.sample_weights[rows]
        return replace(
            self,
            X=self.X[rows],
            labels=self.labels[rows],
            sample_weights=sample_weights,
            numbers=self.numbers[rows],
        )


@lru_cache(8)
def unit_weights(count: int) -> np.ndarray:
    """Shared, so never to be written to or kept on a model."""
    return np.ones(count)


def checked_rows(estimator: Any, X: Any, *, reset: bool) -> Matrix:
    """X in the engine's layout, after scikit-learn's checks of its width and its column names."""
    if not hasattr(estimator, "feature_names_in_") and is_ready(X):
        if reset:
            estimator.n_features_in_ = X.shape[1]
        if X.shape[1] == estimator.n_features_in_:
            return canonical(X)
    return canonical(validate_data(estimator, X, reset=reset, accept_sparse="csr", dtype=FLOATS))


def check_class_weight(class_weight: Any) -> None:
    if class_weight is None:
        return
    if isinstance(class_weight, Mapping):
        for label, weight in class_weight.items():
            _arguments.number(f"class_weight[{label!r}]", weight, at_least=0)
    else:
        _arguments.choice("class_weight (unless None or a dict)", class_weight, ("balanced",))


def class_weights(class_weight: Any, classes: np.ndarray, labels: np.ndarray) -> np.ndarray:
    if class_weight == "balanced":
        return len(labels) / (len(classes) * np.bincount(labels))
    if not class_weight:
        return np.ones(len(classes))
    return np.array([class_weight.get(key, 1.0) for key in _keys_for(classes, class_weight)], np.float64)


def _keys_for(classes: np.ndarray, class_weight: Mapping) -> list:
    """A NumPy date and its Python twin are different keys, and a user may have written either."""
    return [own if own in class_weight else twin for own, twin in zip(classes, classes.tolist(), strict=True)]


def check_weighted_classes_exist(class_weight: Any, classes: np.ndarray) -> None:
    """A misspelt key would be ignored in silence. A fold may lack a class, so keys alone prove nothing."""
    if isinstance(class_weight, Mapping):
        known = set(_keys_for(classes, class_weight))
        if (unknown := [key for key in class_weight if key not in known]) and not known <= set(class_weight):
            raise ValueError(
                f"class_weight names {unknown}, which are not among the classes {classes.tolist()}."
            )


def _checked_weights(sample_weight: Any, count: int) -> np.ndarray:
    weights = np.asarray(sample_weight, np.float64)
    if weights.shape not in ((), (count,)):
        raise ValueError(f"sample_weight has shape {weights.shape}, but there are {count} rows.")
    if not (np.isfinite(weights) & (weights >= 0)).all():
        raise ValueError("sample_weight must be finite and not negative.")
    return np.full(count, weights)


def make_batch(X: Matrix, y: Any, sample_weight: Any, class_weight: Any, *, all_classes: bool) -> Batch:
    """Rows and classes of zero weight are left out. `all_classes` says that no more are to come."""
    classes, labels = labelling.encode(labelling.as_labels(y))
    if len(labels) != X.shape[0]:
        raise ValueError(f"X and y have inconsistent numbers of samples: {X.shape[0]} and {len(labels)}.")
    if all_classes:
        check_weighted_classes_exist(class_weight, classes)
    sample_weights = None if sample_weight is None else _checked_weights(sample_weight, len(labels))
    batch = Batch(
        X,
        labels,
        classes,
        class_weights(class_weight, classes, labels),
        sample_weights,
        np.arange(len(labels)),
        len(labels),
    )
    if (weights := batch.weights) is None or weights.all():
        return batch
    batch = batch.take(np.flatnonzero(weights))
    present, labels = np.unique(batch.labels, return_inverse=True)
    classes = classes[present]
    return replace(
        batch, labels=labels, classes=classes, class_weights=class_weights(class_weight, classes, labels)
    )
