"""From a document of an earlier format version to one of the current version, one version at a time."""

from typing import Any

import numpy as np

from kerceptron._io.model_files.migration import from_1, from_2, from_3
from kerceptron._io.model_files.migration.documents import Tensors

_STEPS = (from_1.upgrade, from_2.upgrade, from_3.upgrade)


def upgrade(version: int, model: Any, tensors: Tensors) -> Any:
    """Return the model's document in the current version. Arrays that it lacked are added to `tensors`."""
    try:
        with np.errstate(all="ignore"):
            for step in _STEPS[version - 1 :]:
                model = step(model, tensors)
    except (LookupError, TypeError, AttributeError, ArithmeticError) as error:
        raise ValueError(f"a field is missing or of the wrong type ({error!r}).") from None
    return model
