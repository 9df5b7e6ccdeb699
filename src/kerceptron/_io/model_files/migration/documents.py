"""A stored model, as the migrations handle it."""

from collections.abc import Iterator
from typing import Any
from uuid import uuid4

import numpy as np

Document = dict[str, Any]
Tensors = dict[str, np.ndarray]


def objects(stored: Any) -> Iterator[Document]:
    """Yield every JSON object in a document, each after its parts."""
    if isinstance(stored, dict | list):
        for part in list(stored.values() if isinstance(stored, dict) else stored):
            yield from objects(part)
    if isinstance(stored, dict):
        yield stored


def added(tensors: Tensors, array: np.ndarray) -> str:
    """Store an array that the older version did not have, and return its name."""
    tensors[name := f"added {uuid4()}"] = array
    return name
