"""The work that a command may do in NumPy and Python, before it turns to compiled code.

Compiling takes seconds, and a small table needs less than that for everything. Work is counted in estimated
nanoseconds, on one thread, and never timed. So the same input always takes the same path, whatever is cached.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass

# About twice what loading compiled code from the cache costs.
NANOSECONDS = 5e8


@dataclass
class _Allowance:
    left: float


_current: ContextVar[_Allowance | None] = ContextVar("kerceptron_allowance", default=None)


@contextmanager
def allowance(nanoseconds: float = NANOSECONDS) -> Iterator[None]:
    """Run the block's first work uncompiled. With 0, all of it is compiled, as it is outside any block."""
    token = _current.set(_Allowance(nanoseconds))
    try:
        yield
    finally:
        _current.reset(token)


def is_uncompiled() -> bool:
    """Return whether the caller is inside an allowance that has some work left."""
    return (current := _current.get()) is not None and current.left > 0


def expect(cost: float) -> bool:
    """Return whether this much coming work fits in the allowance. If not, the allowance ends now."""
    if (current := _current.get()) is None:
        return False
    if cost >= current.left:
        current.left = 0
    return current.left > 0


def spend(cost: float) -> bool:
    """Return what `expect` does. If the work fits, take its cost from the allowance."""
    if (current := _current.get()) is None or not expect(cost):
        return False
    current.left -= cost
    return True
