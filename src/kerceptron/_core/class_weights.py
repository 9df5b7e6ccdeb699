"""The `class_weight` argument."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from kerceptron._runtime import arguments


def check_class_weight(name: str, class_weight: Any) -> None:
    if isinstance(class_weight, Mapping):
        for label, weight in class_weight.items():
            arguments.number(f"{name}[{label!r}]", weight, at_least=0)
    else:
        arguments.choice(f"{name} (unless None or a dict)", class_weight, ("balanced",))


def class_weights(class_weight: Any, classes: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """Return each class's weight, given how many rows it has."""
    if class_weight == "balanced":
        return np.asarray(counts.sum() / (len(classes) * counts))
    if not class_weight:
        return np.ones(len(classes))
    return np.array([class_weight.get(key, 1.0) for key in _keys_for(classes, class_weight)], np.float64)


def _keys_for(classes: np.ndarray, class_weight: Mapping) -> list:
    """Return each class's key. A NumPy date may be written as Python's, and as in scikit-learn "1" as 1."""
    digits = {str(key): key for key in class_weight if isinstance(key, (int, np.integer))}
    return [
        label if label in class_weight else digits.get(twin, twin)
        for label, twin in zip(classes, classes.tolist(), strict=True)
    ]


def check_weighted_classes_exist(class_weight: Any, classes: np.ndarray) -> None:
    """Refuse a misspelt key: one that names no class while some class has no key. A fold may just lack a class."""
    if isinstance(class_weight, Mapping):
        known = set(_keys_for(classes, class_weight))
        if (unknown := [key for key in class_weight if key not in known]) and not known <= set(class_weight):
            raise ValueError(
                f"class_weight names {unknown}, which are not among the classes {classes.tolist()}."
            )
