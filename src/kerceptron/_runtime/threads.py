"""A thread pool for compiled code that has released the GIL."""

import os
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager, nullcontext
from contextvars import ContextVar, copy_context
from functools import cache
from typing import Any, TypeVar

from threadpoolctl import ThreadpoolController

from kerceptron._runtime.config import thread_count

Item = TypeVar("Item")
Result = TypeVar("Result")

# Costs are rough nanoseconds on one core. Less work than this does not pay for waking a thread...
_WORTH_A_THREAD = 150_000
# ...and a longer piece than this would keep Ctrl-C waiting.
_LONGEST_PIECE = 60_000_000

_abandoned: ContextVar[threading.Event | None] = ContextVar("kerceptron_abandoned", default=None)
_blas_count: ContextVar[int | None] = ContextVar("kerceptron_blas_count", default=None)


class _AbandonedError(Exception):
    """Unwinds a thread whose sibling has failed or been interrupted."""


class _Shared:
    """What the threads of one process share. A forked child starts afresh, as it inherits no threads."""

    def __init__(self) -> None:
        self.pool = ThreadPoolExecutor(max_workers=256, thread_name_prefix="kerceptron")
        self.lock = threading.Lock()
        self.blas_holders = 0
        self.blas_limit: Any = None


_shared = _Shared()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=lambda: _Shared.__init__(_shared))


def free_threads() -> int:
    """Return how many threads the caller may use: one inside parallel work."""
    return 1 if _abandoned.get() else thread_count()


def leave_if_abandoned() -> None:
    if (abandoned := _abandoned.get()) and abandoned.is_set():
        raise _AbandonedError


def for_each(
    work: Callable[[Item], Result], items: Sequence[Item], threads: int | None = None
) -> list[Result]:
    """Return `work(item)` for every item, computed on the calling thread and the pool. The first error ends them all."""
    threads = min(free_threads() if threads is None else threads, len(items))
    results: list[Any] = [None] * len(items)
    waiting = iter(range(len(items)))

    def work_through() -> None:
        for position in waiting:
            leave_if_abandoned()
            results[position] = work(items[position])

    if threads <= 1:
        work_through()
        return results
    abandoned = threading.Event()

    def drain() -> None:
        _abandoned.set(abandoned)
        try:
            work_through()
        except _AbandonedError:
            pass
        except BaseException:
            abandoned.set()
            raise

    def drain_on_pool() -> None:
        count = _blas_count.get()
        with nullcontext() if count is None else _blas(per_thread=True).limit(limits=count):
            drain()

    helpers = [_shared.pool.submit(copy_context().run, drain_on_pool) for _ in range(threads - 1)]
    try:
        copy_context().run(drain)
        for helper in helpers:
            if not helper.cancel():
                helper.result()
    finally:
        abandoned.set()
    return results


def for_ranges(
    work: Callable[[int, int], Result], count: int, cost: float, *, step: int = 1, most: int = 0
) -> list[Result]:
    """Return `work(start, stop)` over `range(count)`, whose items cost about `cost` nanoseconds each.

    A range starts at a multiple of `step`, and holds about `most` items at most, where that is given.
    """
    total = count * cost
    if total <= _WORTH_A_THREAD and 0 < count <= (most or count):
        return [work(0, count)]
    threads = min(free_threads(), int(total / _WORTH_A_THREAD) + 1)
    # Several pieces a thread even out a core that wakes late or is shared.
    pieces = threads * min(4, 1 + int(total / (4 * threads * _WORTH_A_THREAD))) if threads > 1 else 1
    pieces = max(pieces, int(total / _LONGEST_PIECE) + 1, -(-count // most) if most else 1)
    size = max(1, -(-count // (pieces * step))) * step
    return for_each(lambda start: work(start, min(start + size, count)), range(0, count, size), threads)


@cache
def _blas(*, per_thread: bool) -> ThreadpoolController:
    """Return the BLAS libraries whose limit belongs to each thread (MKL, OpenMP), or to the whole process."""
    import scipy.linalg  # noqa: F401  SciPy brings a BLAS of its own, which must be loaded to be found.

    found = ThreadpoolController().select(user_api="blas")
    paths = [
        library["filepath"]
        for library in found.info()
        if per_thread == (library["internal_api"] == "mkl" or library.get("threading_layer") == "openmp")
    ]
    return found.select(filepath=paths)


@contextmanager
def blas_threads(count: int) -> Iterator[None]:
    """Give BLAS this many threads, on the calling thread and on the pool's threads that serve it.

    Fits on several threads overlap. So the first of them sets the limit of the whole process, and the last lifts it.
    """
    shared, token = _shared, _blas_count.set(count)
    # From threadpoolctl 3.8, a thread that sets that limit shuts out all others until one of its `with` blocks ends.
    # So each change is made inside the block of the other libraries.
    with shared.lock:
        if shared.blas_holders == 0:
            with _blas(per_thread=True).limit():
                shared.blas_limit = _blas(per_thread=False).limit(limits=count)
        shared.blas_holders += 1
    try:
        with _blas(per_thread=True).limit(limits=count):
            yield
    finally:
        _blas_count.reset(token)
        with shared.lock:
            shared.blas_holders -= 1
            if shared.blas_holders == 0:
                with _blas(per_thread=True).limit():
                    shared.blas_limit.restore_original_limits()


def serial_blas() -> AbstractContextManager[None]:
    """Hold BLAS to one thread, so that it does not fight the pool for cores."""
    return blas_threads(1)
