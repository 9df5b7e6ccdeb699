"""The compile and cache policy for every Numba function."""

import os
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from functools import cache, partial
from pathlib import Path
from typing import Any, NoReturn

import numba
import numpy as np


@cache
def _announce(how_often: str = "once") -> None:
    print(f"Kerceptron is compiling for this CPU. That takes a few seconds, {how_often}.", file=sys.stderr)


def _compile(numbas_compile: Callable[..., Any], *arguments: Any, is_cached: bool, **keywords: Any) -> Any:
    """Call a Numba function's `compile` method, keeping Ctrl-C, and saying when there is no cache.

    LLVM calls back into Python through ctypes, which would print a Ctrl-C that lands there and go on.
    """
    if not is_cached:
        _announce("in every process, since the compiled code cannot be kept")
    if threading.current_thread() is not threading.main_thread():
        return numbas_compile(*arguments, **keywords)
    usual_hook = sys.unraisablehook
    interrupts: list[Any] = []

    def hook(ignored: Any) -> None:
        (interrupts.append if ignored.exc_type is KeyboardInterrupt else usual_hook)(ignored)

    sys.unraisablehook = hook
    try:
        return numbas_compile(*arguments, **keywords)
    finally:
        sys.unraisablehook = usual_hook
        if interrupts:
            raise KeyboardInterrupt


def _refuse_uncompiled(*arguments: Any, **keywords: Any) -> NoReturn:
    raise ValueError(
        "NUMBA_DISABLE_JIT is set, and Kerceptron's loops run only when compiled. Unset NUMBA_DISABLE_JIT."
    )


def compiled(*, variant: str = "", reorder_sums: bool = False) -> Callable[[Callable[..., Any]], Any]:
    """Return a decorator that compiles a serial function which releases the GIL. `threads` runs several at once.

    Numba's own `parallel=True` aborts after a fork or under two Python threads. A closure must name what it closes
    over in `variant`. `reorder_sums` lets a reduction use vector registers.
    """

    def decorate(function: Callable[..., Any]) -> Any:
        if numba.config.DISABLE_JIT:
            return _refuse_uncompiled
        if variant:
            function.__qualname__ = f"{function.__name__}_{variant}"
        fastmath = {"reassoc", "contract"} if reorder_sums else False
        dispatcher = numba.njit(function, nogil=True, error_model="numpy", fastmath=fastmath)
        is_cached = False
        with suppress(Exception):  # There is no folder to write to, or Numba's private names have changed.
            from kerceptron._runtime.code_cache import CodeCache

            dispatcher._cache, is_cached = CodeCache(function, _announce), True
        dispatcher.compile = partial(_compile, dispatcher.compile, is_cached=is_cached)
        return dispatcher

    return decorate


def cache_folder(function: Any) -> Path | None:
    """Return the folder that keeps a compiled function's code, or None if it cannot be written anywhere."""
    folder = getattr(getattr(function, "_cache", None), "folder", None)
    return folder if folder is not None and os.access(folder, os.W_OK) else None


def read_only(array: np.ndarray) -> np.ndarray:
    """Return a contiguous, read-only view: one type for Numba, whatever kind of array the caller holds."""
    view = np.ascontiguousarray(array).view()
    view.setflags(write=False)
    return view
