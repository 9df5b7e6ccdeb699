"""Filling the compile cache ahead of use, by running each kernel and learner on made-up rows."""

import warnings
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import product
from pathlib import Path

import numpy as np
from scipy import sparse
from sklearn.base import is_classifier
from sklearn.utils import get_tags

from kerceptron._core.registry import ESTIMATORS
from kerceptron._data.words import listing
from kerceptron._ridge.solver import EXACT_ROWS
from kerceptron._runtime.compile import cache_folder
from kerceptron.kernels._engine.cpu import CPU_NAME
from kerceptron.kernels._engine.rows import add_weighted_rows
from kerceptron.kernels._resolve import resolve_kernel
from kerceptron.kernels._standard import BY_NAME
from kerceptron.svm._search.matrices import Matrices
from kerceptron.svm._smo.newton import take_newton_steps
from kerceptron.svm._svm_mixin import SVMMixin

_FLOATS = (np.float32, np.float64)
_LAYOUTS = (np.asarray, sparse.csr_array)
# Few rows are learned in float64. Many bring float32, working sets, shrinking and conjugate gradients.
_FEW, _MANY = 200, EXACT_ROWS + 200


def compile_ahead(learners: Sequence[str], kernels: Sequence[str], degrees: Sequence[int]) -> Iterator[str]:
    """Compile these learners and kernels, or all where none are named. Yield each name as it starts."""
    for flag, names, known in (("--learner", learners, ESTIMATORS), ("--kernel", kernels, BY_NAME)):
        if unknown := [name for name in names if name not in known]:
            raise ValueError(f"{flag} takes {listing(known, len(known))}, and not {unknown[0]!r}.")
    _cache_folder()
    steps = {name: partial(_kernel, name, degrees) for name in kernels or BY_NAME}
    steps |= {name: partial(_learner, name) for name in learners or ESTIMATORS}
    for name, step in steps.items():
        yield name
        with warnings.catch_warnings(action="ignore"):  # Most fits are cut short.
            step()


def cache_notice() -> str:
    """Return where the compiled code is, and which machines it serves."""
    return (
        f"The compiled code is under {_cache_folder()}. It is for this kind of CPU ({CPU_NAME}), and "
        "another kind compiles again. One cache serves every CPU of an architecture, more slowly, if "
        "NUMBA_CPU_NAME=generic is set both now and when it is used."
    )


def _cache_folder() -> Path:
    """Return the folder above all compiled code. Numba keeps one folder for each of the package's."""
    if (engine := cache_folder(add_weighted_rows)) is None:
        raise ValueError(
            "Compiled code cannot be kept. Set NUMBA_CACHE_DIR to a writable folder, and unset NUMBA_DISABLE_JIT. "
            "If both are so, this version of Numba has changed its cache: install an earlier one."
        )
    return Path(__file__).parents[2] if engine.name == "__pycache__" else engine.parent


def _rows(count: int, features: int = 8) -> np.ndarray:
    """Return rows that every kernel takes."""
    return np.random.default_rng(0).random((count, features))


def _kernel(name: str, degrees: Sequence[int]) -> None:
    sizes = 8, 256  # Many wide rows go to BLAS.
    for degree, layout, dtype, size in product(degrees if name == "poly" else [3], _LAYOUTS, _FLOATS, sizes):
        kernel = resolve_kernel(name, "scale", degree, 0, layout(_rows(10)))
        X = layout(_rows(size, size).astype(dtype))
        kernel(X, X.copy())
        kernel.apply(X, X, np.ones(size))
        # A search takes a kernel's two steps apart, and chooses its precision by the number of rows.
        Matrices(kernel, layout(_rows(1000 if dtype is np.float32 else size, size)), np.inf).of(kernel)


def _learner(name: str) -> None:
    """Compile a learner by fitting it with RBF, which serves for every kernel: solvers see only kernel values."""
    entry = ESTIMATORS[name]
    kind = entry.load()
    layouts = _LAYOUTS if get_tags(kind()).input_tags.sparse else (np.asarray,)
    tables = [(layout(_rows(_FEW).astype(dtype)), 4) for dtype, layout in product(_FLOATS, layouts)]
    if name == "perceptron":  # Wide sparse rows have loops of their own.
        tables.append((sparse.eye_array(_FEW, 10**5, format="csr"), 2))
    if entry.many_rows:
        tables += [(_rows(_MANY), 2), (_rows(1200), 4)]
    if issubclass(kind, SVMMixin):  # Only ill-conditioned problems reach these steps.
        take_newton_steps(np.eye(3), np.arange(3.0), np.zeros(3), -np.ones(3), np.ones(3), 0, 1)
    for arguments, (X, classes) in product(entry.warm_ups, tables):
        model, y = kind(**arguments), np.digitize(_rows(X.shape[0])[:, 0], np.arange(1, classes) / classes)
        model.fit(X, y if is_classifier(model) else y.astype(float))
        for rows in (X[:1], X[:_FEW]):
            model.predict(rows)
        if hasattr(model, "partial_fit"):
            model.partial_fit(X[:_FEW], y[:_FEW]).predict(X[:_FEW])
