"""A stored model, as the migrations handle it."""

from typing import Any

import numpy as np

Document = dict[str, Any]
Tensors = dict[str, np.ndarray]


def added(tensors: Tensors, array: np.ndarray) -> str:
    """Store an array that the older version did not have, and return its name."""
    number = len(tensors)
    while (name := f"added {number}") in tensors:
        number += 1
    tensors[name] = array
    return name
