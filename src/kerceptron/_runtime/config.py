"""How many threads the library may use, and on which device it computes."""

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from numbers import Integral
from typing import Any
from weakref import WeakValueDictionary

DEVICES = ("cpu", "cuda")

Settings = dict[str, Any]

# From the weakest to the strongest: those sent by a parent process, `set_config`, a `config_context` of
# the main thread (so that joblib's threads follow it), and one of the calling thread.
_inherited: Settings = {}
_process: Settings = {}
_main_thread: Settings = {}
_local: ContextVar[Settings | None] = ContextVar("kerceptron_config", default=None)
# The objects that brought `_inherited`. A worker outlives its task, and the settings must not.
_carriers: WeakValueDictionary[int, object] = WeakValueDictionary()


def _checked(threads: int | None, device: str | None) -> Settings:
    if threads is not None and (not isinstance(threads, Integral) or threads == 0):
        raise ValueError(
            f"threads (or n_jobs) must be a whole number other than 0 (-1 is all cores), not {threads!r}."
        )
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
    """Change the settings of `set_config` inside a `with` block.

    In the main thread it also covers other threads and joblib's workers; elsewhere, only the calling thread.
    """
    global _main_thread
    before = _main_thread
    with own_config(threads=threads, device=device):
        if threading.current_thread() is not threading.main_thread():
            yield
            return
        _main_thread = _local.get() or {}
        try:
            yield
        finally:
            _main_thread = before


@contextmanager
def own_config(*, threads: int | None = None, device: str | None = None) -> Iterator[None]:
    """Change the settings for one call and the pool threads that serve it, as an estimator's `n_jobs` does."""
    token = _local.set({**(_local.get() or {}), **_checked(threads, device)})
    try:
        yield
    finally:
        _local.reset(token)


def _settings() -> Settings:
    local = _local.get()
    if not (_inherited or _process or _main_thread or local):
        return _process
    return {**(_inherited if _carriers else {}), **_process, **_main_thread, **(local or {})}


def _is_parent(pid: int) -> bool:
    """Return whether that process started this one, itself or through multiprocessing's fork server."""
    from multiprocessing import parent_process

    starter = parent_process()
    return pid == os.getppid() or (starter is not None and pid == starter.pid)


class CarriesSettings:
    """A mixin whose pickles carry the settings to a worker process. It goes before `BaseEstimator`.

    Only a child of the sender follows them, and only while it holds the object: a model that is loaded
    later, or a worker's next task, does not.
    """

    def __getstate__(self) -> dict[str, Any]:
        state = dict(super().__getstate__())  # type: ignore[call-overload]
        if settings := _settings():
            state["_settings"] = os.getpid(), settings
        return state

    def __setstate__(self, state: dict[str, Any]) -> None:
        global _inherited
        sender, settings = state.pop("_settings", (None, {}))
        if sender is None:
            _inherited = {}
        elif _is_parent(sender):
            # The parent's count is a limit here, never a reason to exceed this worker's share of the cores.
            _inherited = {**settings, "threads": min(settings.get("threads", -1), available_cores())}
            _carriers[id(self)] = self
        super().__setstate__(state)  # type: ignore[misc]


def current_device() -> str:
    return str(_settings().get("device", "cpu"))


def require_cpu(what: str) -> None:
    """Raise if the device is a GPU, so that `what` never runs on the CPU in silence."""
    if current_device() != "cpu":
        raise ValueError(f'{what} does not run on a GPU. Use device="cpu".')


@cache
def _cpu_count() -> int:
    """Return the cores that this process's affinity and its container's quota allow."""
    import joblib  # It is slow to import, and `--help` does not need it.

    return int(joblib.cpu_count())


def available_cores() -> int:
    """Return this process's cores, capped by OMP_NUM_THREADS, which joblib and Dask set for their workers."""
    cores = _cpu_count()
    limit = os.environ.get("OMP_NUM_THREADS", "").partition(",")[0].strip()
    return min(cores, int(limit)) if limit.isdecimal() and int(limit) > 0 else cores


def thread_count() -> int:
    threads = _settings().get("threads", -1)
    return int(threads) if threads > 0 else max(1, available_cores() + 1 + threads)
