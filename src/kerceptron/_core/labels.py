"""Labels of any type, as numbers from 0 up, and how those map to a function's scores."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from sklearn.utils import column_or_1d


def as_labels(y: Any, name: str = "y") -> np.ndarray:
    """Return y as an array with one axis, or raise if it holds no labels of classes."""
    if y is None:
        raise ValueError("A classifier requires y to be passed, but the target y is None.")
    labels = np.asarray(y)
    is_text_list = labels.dtype.kind == "U" and isinstance(y, list)
    if is_text_list and not all(isinstance(label, (str, list)) for label in y):
        labels = np.array(y, object)  # NumPy would turn a 1, a None or a NaN among strings into a string.
    if labels.ndim == 2 and labels.shape[1] == 1:
        labels = column_or_1d(labels, warn=True)
    if labels.ndim != 1:
        raise ValueError(
            f"{name} should be a 1d array with one label for each row; its shape is {labels.shape}."
        )
    if labels.dtype.kind in "fc":
        if not np.isfinite(labels).all():
            raise ValueError(f"Input {name} contains NaN or infinity, which is no label.")
        if labels.dtype.kind == "c" or (labels != np.floor(labels)).any():
            raise ValueError(
                f"Unknown label type: continuous. {name} holds fractions, as a regression target does. "
                "If they do name classes, pass them as strings."
            )
    return labels


def _is_missing(label: Any) -> bool:
    # pandas' NA compares as NA, which is neither true nor false.
    return label is None or not isinstance(same := label == label, (bool, np.bool_)) or not same


def _sorted_objects(labels: Iterable[Any]) -> np.ndarray:
    distinct = list(dict.fromkeys(labels))
    if any(map(_is_missing, distinct)):
        raise ValueError(
            "Input y contains a missing label (None or NaN). Drop those rows, or name their class."
        )
    try:
        distinct.sort()
    except TypeError:
        distinct.sort(key=repr)
    return np.fromiter(distinct, object, len(distinct))


def encode(labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the sorted classes, and each label's position among them."""
    if labels.dtype == object:
        classes = _sorted_objects(labels)
        return classes, places(classes, labels)
    if labels.dtype.kind == "i" and len(labels) > 1000 and int(labels.max()) - int(labels.min()) < 2**16:
        low = int(labels.min())
        offsets = labels.astype(np.intp) - low  # Counting beats sorting.
        present = np.bincount(offsets) > 0
        return (np.flatnonzero(present) + low).astype(labels.dtype), (np.cumsum(present) - 1)[offsets]
    classes = np.unique(labels)
    return classes, classes.searchsorted(labels)


def places(classes: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Return each label's position among `classes`, or -1."""
    if classes.dtype.kind in "mM" and labels.dtype.kind == classes.dtype.kind:
        # The same date in another unit becomes another Python object.
        unit = np.promote_types(classes.dtype, labels.dtype)
        classes, labels = classes.astype(unit), labels.astype(unit)
    place_of = {label: place for place, label in enumerate(classes.tolist())}
    return np.array([place_of.get(label, -1) for label in labels.tolist()], np.intp)


def _kinds(labels: np.ndarray) -> set[str]:
    """Return the kinds of label here. NumPy would convert one kind to another, or fail to, in joining them."""
    if labels.dtype.kind in "mM":
        return {labels.dtype.kind}
    return {"U" if isinstance(label, str) else "S" if isinstance(label, bytes) else "" for label in labels}


def union(known: np.ndarray, new: np.ndarray) -> np.ndarray:
    """Return the sorted classes of both arrays, which must be of one type."""
    if (places(known, new) >= 0).all():
        return known
    if len(_kinds(known) | _kinds(new)) > 1:
        raise ValueError(
            f"The labels {new.tolist()[:5]} are of another type than the classes so far, {known.tolist()[:5]}."
        )
    both = np.concatenate([known, new])
    return _sorted_objects(both) if both.dtype == object else np.unique(both)


def output_count(classes: int) -> int:
    """Return the number of scores: one for each class, but a single one for two, positive for the second."""
    return classes if classes > 2 else 1


def first_label(outputs: int) -> int:
    """Return the label for which output 0 should be positive."""
    return 1 if outputs == 1 else 0


def predicted_labels(scores: np.ndarray) -> np.ndarray:
    """Return the label of each row of scores. A lone score of exactly 0 is positive."""
    return (scores[:, 0] >= 0).astype(np.intp) if scores.shape[1] == 1 else scores.argmax(axis=1)
