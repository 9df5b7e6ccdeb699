"""How many threads the library may use, and on which device it computes."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from numbers import Integral
from typing import Any

DEVICES = ("cpu", "cuda")

_process: dict[str, Any] = {"threads": None, "device": "cpu"}
_local: ContextVar[dict[str, Any] | None] = ContextVar("kerceptron_config", default=None)


def _checked(threads: int | None, device: str | None) -> dict[str, Any]:
    if threads is not None and (not isinstance(threads, Integral) or threads == 0):
        raise ValueError(f"threads must be a whole number other than 0 (-1 is all cores), not {threads!r}.")
    if device is not None and device not in DEVICES:
        raise ValueError(f"device must be one of {DEVICES}, not {device!r}.")
    return {name: value for name, value in (("threads", threads), ("device", device)) if value is not None}


def set_config(*, threads: int | None = None, device: str | None = None) -> None:
    """Change the settings of the whole process. `None` leaves a setting as it is.

    Parameters
    ----------
    threads : the most threads that one call may use. -1 is all available cores, -2 all but one.
    device : "cpu" or "cuda".
    """
    _process.update(_checked(threads, device))


@contextmanager
def config_context(*, threads: int | None = None, device: str | None = None) -> Iterator[None]:
    """Change the settings of `set_config` for the calling thread, inside a `with` block."""
    token = _local.set({**(_local.get() or {}), **_checked(threads, device)})
    try:
        yield
    finally:
        _local.reset(token)


def _setting(name: str) -> Any:
    return (_local.get() or {}).get(name, _process[name])


def current_device() -> str:
    return str(_setting("device"))


def available_cores() -> int:
    """The cores of this process, capped by OMP_NUM_THREADS, which joblib and Dask set for their workers."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    limit = os.environ.get("OMP_NUM_THREADS", "").partition(",")[0].strip()
    return min(cores, int(limit)) if limit.isdecimal() and int(limit) > 0 else cores


def thread_count() -> int:
    threads = _setting("threads") or -1
    return int(threads) if threads > 0 else max(1, available_cores() + 1 + threads)
