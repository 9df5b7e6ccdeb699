"""The compile and cache policy for every Numba function."""

import hashlib
import os
import pickle
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache, wraps
from pathlib import Path
from typing import Any

import numba
import numpy as np
from numba.core.caching import (
    CompileResultCacheImpl,
    FunctionCache,
    IndexDataCacheFile,
    UserProvidedCacheLocator,
)
from numba.core.registry import CPUDispatcher

from kerceptron._allowance import is_uncompiled, spend

# Rough nanoseconds for each value of the largest array that a compiled loop is given, when Python runs it.
_PYTHON_COST = 1500


@cache
def _source_digest(folder: Path) -> str:
    return hashlib.sha256(b"".join(path.read_bytes() for path in sorted(folder.glob("*.py")))).hexdigest()


@cache
def _announce() -> None:
    print("Kerceptron is compiling for this CPU. That takes a few seconds, once.", file=sys.stderr)


class _CheckedFile(IndexDataCacheFile):
    """One compiled function, after a checksum of its code, its source and Numba's version.

    A file that is stale or damaged counts as absent. Loading damaged machine code could crash the process.
    """

    def __init__(self, folder: str, name: str, source_digest: str) -> None:
        super().__init__(folder, name, source_digest)
        self._path, self._stamp = Path(folder, f"{name}.nbc"), f"{numba.__version__} {source_digest}".encode()

    def _checksum(self, code: bytes) -> bytes:
        return hashlib.sha256(self._stamp + code).hexdigest().encode()

    def load(self, key: Any) -> Any:
        checksum, _, code = self._path.read_bytes().partition(b"\n")
        return pickle.loads(code) if checksum == self._checksum(code) else None

    def save(self, key: Any, data: Any) -> None:
        code = self._dump(data)
        with self._open_for_write(self._path) as file:
            file.write(self._checksum(code) + b"\n" + code)


class _GivenFolder(UserProvidedCacheLocator):
    """NUMBA_CACHE_DIR, even where it can only be read, as in a container image. Numba would pass over it."""

    def ensure_cache_path(self) -> None:
        Path(self.get_cache_path()).mkdir(parents=True, exist_ok=True)


class _Locators(CompileResultCacheImpl):
    _locator_classes = (_GivenFolder, *CompileResultCacheImpl._locator_classes)


class _Cache(FunctionCache):
    """Numba's cache, mended in three ways.

    Numba watches only the function's own file, where this watches its whole folder. It numbers the
    signatures in one index, so two cold processes can swap each other's code, where this gives each
    its own file. And a damaged file, or a disk that is full or read-only, costs a compile and not an error.
    """

    _impl_class = _Locators

    def _select(self, signature: Any, codegen: Any) -> None:
        variant = repr((signature, codegen.magic_tuple(), numba.config.BOUNDSCHECK))
        name = f"{self._impl.filename_base}.{hashlib.sha256(variant.encode()).hexdigest()[:16]}"
        folder = Path(self._py_func.__code__.co_filename).parent
        self._cache_file = _CheckedFile(self._cache_path, name, _source_digest(folder))

    def _index_key(self, signature: Any, codegen: Any) -> str:
        return "the only entry"

    def load_overload(self, signature: Any, context: Any) -> Any:
        self._select(tuple(signature), context.codegen())
        with suppress(OSError):
            if (found := super().load_overload(signature, context)) is not None:
                return found
        _announce()
        return None

    def save_overload(self, signature: Any, result: Any) -> None:
        self._select(tuple(signature), result.codegen)
        with suppress(OSError):
            super().save_overload(signature, result)


class _NoCache(numba.core.caching.NullCache):
    def load_overload(self, signature: Any, context: Any) -> None:
        _announce()


@contextmanager
def _keeping_interrupts() -> Iterator[None]:
    """LLVM calls back into Python through ctypes, which would print a Ctrl-C that lands there and go on."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    usual_hook = sys.unraisablehook
    interrupts: list[Any] = []

    def hook(ignored: Any) -> None:
        (interrupts.append if ignored.exc_type is KeyboardInterrupt else usual_hook)(ignored)

    sys.unraisablehook = hook
    try:
        yield
    finally:
        sys.unraisablehook = usual_hook
        if interrupts:
            raise KeyboardInterrupt


def _interpreted(function: Callable[..., Any]) -> Callable[..., Any]:
    """Under NUMBA_DISABLE_JIT, plain loops run as Python. Those that emit machine instructions cannot."""

    @wraps(function)
    def run(*arguments: Any, **keywords: Any) -> Any:
        try:
            with np.errstate(all="ignore"):  # As in compiled code.
                return function(*arguments, **keywords)
        except NotImplementedError as error:
            raise ValueError(
                f"NUMBA_DISABLE_JIT is set, and {function.__module__}.{function.__name__} runs only when "
                "compiled, as kernel values and the perceptron's loop do. Unset NUMBA_DISABLE_JIT."
            ) from error

    return run


class _WithPlainForm(CPUDispatcher):
    """Calls `plain` while the allowance lasts. Calls from other compiled code never come here."""

    plain: Callable[..., Any]

    def __call__(self, *arguments: Any) -> Any:
        if is_uncompiled():
            size = max(getattr(argument, "size", 1) for argument in arguments)
            if self.plain is not self.py_func or spend(_PYTHON_COST * size):
                with np.errstate(all="ignore"):  # As in compiled code.
                    return self.plain(*arguments)
        return super().__call__(*arguments)


def compiled(
    *, variant: str = "", reorder_sums: bool = False, plain: Callable[..., Any] | bool = False
) -> Callable[[Callable[..., Any]], Any]:
    """Compile a serial function that releases the GIL; `_threads` runs several at once.

    Numba's own `parallel=True` aborts after a fork or under two Python threads. A closure must name
    what it closes over in `variant`. `reorder_sums` lets a reduction use vector registers. `plain`
    stands in for the function within an `allowance`: a NumPy form of it, or True for its own code as Python.
    """

    def decorate(function: Callable[..., Any]) -> Any:
        if numba.config.DISABLE_JIT:
            return _interpreted(function)
        if variant:
            function.__qualname__ = f"{function.__name__}_{variant}"
        fastmath = {"reassoc", "contract"} if reorder_sums else False
        dispatcher = numba.njit(function, nogil=True, error_model="numpy", fastmath=fastmath)
        try:
            dispatcher._cache = _Cache(function)
        except RuntimeError:  # Numba found no folder that it may write to.
            dispatcher._cache = _NoCache()
        dispatcher.compile = _keeping_interrupts()(dispatcher.compile)
        if plain:
            dispatcher.__class__, dispatcher.plain = _WithPlainForm, function if plain is True else plain
        return dispatcher

    return decorate


def cache_folder(function: Any) -> Path | None:
    """Return the folder that keeps a compiled function's code, or None if it cannot be written anywhere."""
    cache = getattr(function, "_cache", None)
    return (
        Path(cache.cache_path) if isinstance(cache, _Cache) and os.access(cache.cache_path, os.W_OK) else None
    )


def read_only(array: np.ndarray) -> np.ndarray:
    """A contiguous, read-only view: one type for Numba, whatever kind of array the caller holds."""
    view = np.ascontiguousarray(array).view()
    view.setflags(write=False)
    return view
