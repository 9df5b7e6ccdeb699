"""Fuzz model files that have a valid checksum: each is refused by name, or works within its arrays' bounds.

pip install atheris
PYTHONPATH=. python fuzz/model_metadata.py -max_total_time=300 -rss_limit_mb=2048 -timeout=60 -max_len=64
"""

import copy
import os
import sys
import tempfile
import warnings
from contextlib import suppress
from importlib import import_module
from pathlib import Path

import atheris
import numpy as np

os.environ["NUMBA_BOUNDSCHECK"] = "1"
# Numba cannot compile instrumented functions, so the learners are imported first.
models = import_module("tests.io.model_files.models")

with atheris.instrument_imports(include=["kerceptron"]):
    from kerceptron import load, save
    from kerceptron._io.model_files import container
    from tests.io.model_files.tampering import RECORDED, seal, slots

SCRATCH = tempfile.TemporaryDirectory()
FILES = [container.read(path) for path in RECORDED]
# The current version has no recorded files until it is released.
for kind in models.KINDS:
    save(models.fitted(kind), current := Path(SCRATCH.name, "current.model"))
    FILES.append(container.read(current))
ODD = [
    None,
    True,
    False,
    0,
    1,
    2,
    3,
    -1,
    0.5,
    1e308,
    2**61,
    10**400,
    float("nan"),
    "",
    "precomputed",
    "vote",
    "ovo",
]
ODD += [
    [],
    [[]],
    {},
    {"float": "inf"},
    {"list": []},
    {"weights": []},
    {"decimal": "sNaN"},
    {"kind": "precomputed"},
    "datetime64[xx]",
    "U0",
    "T",
]
DONORS = [holder[key] for _, model, _ in FILES for holder, key in slots(model)]


def pick(data: atheris.FuzzedDataProvider, options):
    return options[data.ConsumeIntInRange(0, len(options) - 1)]


def change_field(data: atheris.FuzzedDataProvider, model: dict, tensors: dict) -> None:
    holder, key = pick(data, list(slots(model)))
    if (options := pick(data, [ODD, ODD, DONORS, None])) is None:
        del holder[key]
    else:
        holder[key] = copy.deepcopy(pick(data, options))


def change_entry(data: atheris.FuzzedDataProvider, model: dict, tensors: dict) -> None:
    if tensors and (tensor := pick(data, list(tensors.values()))).size:
        extremes = [1e308, 1e-308, np.nan] if tensor.dtype.kind == "f" else [np.iinfo(tensor.dtype).max]
        tensor.flat[pick(data, range(tensor.size))] = pick(data, [*range(-1, 12), *extremes])


def change_index(data: atheris.FuzzedDataProvider, model: dict, tensors: dict) -> None:
    """To just outside the values in use, where a missing check would show."""
    if indices := [tensor for tensor in tensors.values() if tensor.dtype.kind == "i" and tensor.size]:
        tensor = pick(data, indices)
        tensor.flat[pick(data, range(tensor.size))] = pick(data, [-1, tensor.max() + 1, 1000])


def change_length(data: atheris.FuzzedDataProvider, model: dict, tensors: dict) -> None:
    """Of every axis that has some length, so that many shapes still agree."""
    lengths = sorted({length for tensor in tensors.values() for length in tensor.shape} | {1})
    old, new = pick(data, lengths), pick(data, range(8))
    for name, tensor in tensors.items():
        tensors[name] = np.resize(tensor, [new if length == old else length for length in tensor.shape])


def check(raw: bytes) -> None:
    data, path = atheris.FuzzedDataProvider(raw), Path(SCRATCH.name, "fuzz.model")
    version, model, tensors = copy.deepcopy(pick(data, FILES))
    for _ in range(data.ConsumeIntInRange(1, 3)):
        pick(data, [change_field, change_index, change_entry, change_length])(data, model, tensors)
    try:
        loaded = load(seal(path, model, tensors, version))
    except ValueError as error:
        # A fault names its place. Only a migration, which runs before the schema, cannot.
        place = "model" if version == container.FORMAT_VERSION else ""
        if not str(error).startswith(f"{path} is not a valid model file: {place}"):
            raise
        return
    save(loaded, path)
    with suppress(ValueError):
        models.answers(loaded)
    with suppress(ValueError):
        if hasattr(loaded, "partial_fit"):
            loaded.partial_fit(*models.rows(20, classes=pick(data, [2, 3, 4])))
        elif getattr(loaded, "warm_start", False):
            loaded.fit(*models.rows())


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    atheris.Setup(sys.argv, check)
    atheris.Fuzz()
