"""A thread pool for compiled code that has released the GIL."""

import os
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar, copy_context
from functools import cache
from typing import TypeVar

from threadpoolctl import LibController, ThreadpoolController

from kerceptron._runtime.config import thread_count

Item = TypeVar("Item")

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
        self.blas_before: list[tuple[LibController, int]] = []


_shared = _Shared()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=lambda: _Shared.__init__(_shared))


def free_threads() -> int:
    """Return how many threads the caller may use: one inside parallel work."""
    return 1 if _abandoned.get() else thread_count()


def leave_if_abandoned() -> None:
    if (abandoned := _abandoned.get()) and abandoned.is_set():
        raise _AbandonedError


def for_each(work: Callable[[Item], object], items: Sequence[Item], threads: int | None = None) -> None:
    """Call `work` on every item, on the calling thread and the pool. The first error ends them all."""
    threads = min(free_threads() if threads is None else threads, len(items))
    if threads <= 1:
        for item in items:
            leave_if_abandoned()
            work(item)
        return

    waiting, abandoned = iter(range(len(items))), threading.Event()

    def drain() -> None:
        _abandoned.set(abandoned)
        try:
            for position in waiting:
                leave_if_abandoned()
                work(items[position])
        except _AbandonedError:
            pass
        except BaseException:
            abandoned.set()
            raise

    def drain_on_pool() -> None:
        with _own_blas_limit(_blas_count.get()):
            drain()

    helpers = [_shared.pool.submit(copy_context().run, drain_on_pool) for _ in range(threads - 1)]
    try:
        copy_context().run(drain)
        for helper in helpers:
            if not helper.cancel():
                helper.result()
    finally:
        abandoned.set()


def for_ranges(
    work: Callable[[int, int], object], count: int, cost: float, *, step: int = 1, most: int = 0
) -> None:
    """Call `work(start, stop)` over `range(count)`, whose items cost about `cost` nanoseconds each.

    A range starts at a multiple of `step`, and holds about `most` items at most, where that is given.
    """
    total = count * cost
    if total <= _WORTH_A_THREAD and 0 < count <= (most or count):
        work(0, count)
        return
    threads = min(free_threads(), int(total / _WORTH_A_THREAD) + 1)
    # Several pieces a thread even out a core that wakes late or is shared.
    pieces = threads * min(4, 1 + int(total / (4 * threads * _WORTH_A_THREAD))) if threads > 1 else 1
    pieces = max(pieces, int(total / _LONGEST_PIECE) + 1, -(-count // most) if most else 1)
    size = max(1, -(-count // (pieces * step))) * step
    for_each(lambda start: work(start, min(start + size, count)), range(0, count, size), threads)


@cache
def _blas_libraries(*, per_thread: bool) -> list[LibController]:
    """Return the BLAS libraries whose limit belongs to each thread (MKL, OpenMP), or to the whole process."""
    import scipy.linalg  # noqa: F401  SciPy brings a BLAS of its own, which must be loaded to be found.

    return [
        library
        for library in ThreadpoolController().select(user_api="blas").lib_controllers
        if per_thread == (library.internal_api == "mkl" or library.info().get("threading_layer") == "openmp")
    ]


@cache
def _no_libraries() -> ThreadpoolController:
    return ThreadpoolController().select(user_api=[])


def _set_blas(counts: list[tuple[LibController, int]]) -> None:
    # From threadpoolctl 3.8, a thread that sets OpenBLAS's limit shuts out all others until its `with` ends.
    # This one limits nothing, and is there to end.
    if counts:
        with _no_libraries().limit():
            for library, count in counts:
                library.set_num_threads(count)


def _limit_blas(count: int, *, per_thread: bool) -> list[tuple[LibController, int]]:
    """Give one kind of library `count` threads. Return those that had another count, each with that count."""
    before = [(library, library.num_threads) for library in _blas_libraries(per_thread=per_thread)]
    before = [(library, threads) for library, threads in before if threads != count]
    _set_blas([(library, count) for library, _ in before])
    return before


@contextmanager
def _own_blas_limit(count: int | None) -> Iterator[None]:
    """Limit the libraries that keep a limit for each thread, on this thread."""
    before = [] if count is None else _limit_blas(count, per_thread=True)
    try:
        yield
    finally:
        _set_blas(before)


@contextmanager
def _process_blas_limit(count: int) -> Iterator[None]:
    """Limit the libraries that have one limit in all. The first caller in sets it, and the last out lifts it."""
    shared = _shared
    with shared.lock:
        if shared.blas_holders == 0:
            shared.blas_before = _limit_blas(count, per_thread=False)
        shared.blas_holders += 1
    try:
        yield
    finally:
        with shared.lock:
            shared.blas_holders -= 1
            if shared.blas_holders == 0:
                _set_blas(shared.blas_before)


@contextmanager
def blas_threads(count: int) -> Iterator[None]:
    """Give BLAS this many threads, on the calling thread and on the pool's threads that serve it."""
    token = _blas_count.set(count)
    try:
        with _process_blas_limit(count), _own_blas_limit(count):
            yield
    finally:
        _blas_count.reset(token)


def serial_blas() -> AbstractContextManager[None]:
    """Hold BLAS to one thread, so that it does not fight the pool for cores."""
    return blas_threads(1)
