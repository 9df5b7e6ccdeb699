"""From a document of format version 2 to one of version 3, in which a learned function is a sum of terms."""

import sys

import numpy as np

from kerceptron._io.model_files.migration.documents import Document, Tensors, added, objects
from kerceptron._runtime.saved import Array, Store, require


def upgrade(old: Document, tensors: Tensors) -> Document:
    for solution in objects(old):
        if "details" in solution and (function := solution["function"])["kind"] == "learned":
            ridge, spread = function.pop("ridge"), function.pop("spread")
            function |= {
                "kernel_term": {**ridge, "kind": "expansion"},
                "additive_terms": [],
                "interval": None if spread is None else {"spread": spread, **_interval(solution, tensors)},
            }
    return old


def _interval(solution: Document, tensors: Tensors) -> Document:
    """Return the fields of an interval that is the same on both sides, and that only numbers widen."""
    link, kinds = solution["function"]["link"], solution["function"]["lift"]["kinds"]
    details = dict(solution["details"])
    coverages = Array("", "").read(details.pop("coverages"), Store(tensors), "coverages")
    require(len(coverages) == 2, "coverages", "must have two rows")
    solution["details"] = list(map(list, details.items()))
    reach = (link["high"] - link["low"]) * tensors[details["relevance"]] * np.equal(kinds, "number")
    arrays = {
        "sizes": np.array([[0.0], [1.0]]),
        "multiples": coverages[[0, 1, 1]],
        "new_level": np.zeros(len(kinds)),
        "reach": reach,
        "growth": np.zeros(len(kinds)),
    }
    limits = {"farthest": 1.0, "low": -sys.float_info.max, "high": sys.float_info.max}
    return {name: added(tensors, array) for name, array in arrays.items()} | limits
