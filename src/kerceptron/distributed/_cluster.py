"""Running tasks on a cluster. Every task is pure, so Dask recomputes whatever a lost worker held."""

import asyncio
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from importlib import import_module
from typing import Any

from kerceptron._runtime import config
from kerceptron._runtime.errors import import_extra
from kerceptron._runtime.version import __version__

CONNECT_SECONDS = 4


async def _greet(distributed: Any, address: str) -> None:
    """Connect once, or raise. Dask's own timeout omits the greeting, and would wait for ever on a silent port."""
    arguments = distributed.Security().get_connection_args("client")
    try:
        async with asyncio.timeout(CONNECT_SECONDS):
            comm = await distributed.comm.connect(address, timeout=2 * CONNECT_SECONDS, **arguments)
    except TimeoutError:
        raise OSError(f"no answer in {CONNECT_SECONDS} s") from None
    await comm.close()


@contextmanager
def connect(address: str) -> Iterator[Any]:
    """Yield a client of the scheduler at this address."""
    distributed = import_extra("distributed", "dask")
    try:
        with ThreadPoolExecutor(1) as thread:  # The caller's thread may have an event loop running.
            thread.submit(asyncio.run, _greet(distributed, address)).result()
        client = distributed.Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise ValueError(
            f"Cannot reach a Dask scheduler at {address!r}: {error}. "
            "Check that it is running, and that the address has the form tcp://HOST:PORT."
        ) from error
    with client:
        check_versions(client)
        yield client


def running_client(client: Any) -> Any:
    """Return the given client or else the current one, after checking that it is connected."""
    distributed = import_extra("distributed", "dask")
    if client is None:
        try:
            client = distributed.get_client()
        except ValueError:
            raise ValueError(
                "No Dask client is running. Start one with distributed.Client(), or pass client=."
            ) from None
    if not isinstance(client, distributed.Client):
        raise ValueError(f"client must be a distributed.Client, not {client!r}.")
    if client.status != "running":
        raise ValueError(f"The Dask client cannot reach its scheduler: it is {client.status}.")
    return client


def check_versions(client: Any) -> None:
    """Refuse a cluster whose scheduler or workers lack this release. They all unpickle its tasks."""

    def installed() -> str:  # A local function travels as code, so it runs where the package is missing.
        try:
            return f"version {import_module('kerceptron').__version__}"
        except ImportError:
            return "no Kerceptron"

    found = {"The scheduler": client.run_on_scheduler(installed)}
    found |= {f"The worker at {address}": version for address, version in client.run(installed).items()}
    for machine, version in found.items():
        if version != f"version {__version__}":
            raise ValueError(
                f"{machine} has {version}, and this client has version {__version__}. Install the same Kerceptron "
                "on the scheduler and on every worker."
            )


def check_default_cluster() -> None:
    """Check the cluster on which a lazy result would be computed, if there is one."""
    client = getattr(import_extra("dask.base", "dask").get_scheduler(), "__self__", None)
    if getattr(client, "status", None) == "running" and not client.asynchronous:  # type: ignore[union-attr]
        check_versions(client)


class Job:
    """A function with its constant arguments first, which Dask does not search for keys and futures.

    It runs on the caller's device, and on one thread unless told: Dask fills the cores with tasks.
    """

    def __init__(self, function: Callable[..., Any], *constants: Any, threads: int | None = None) -> None:
        self.__name__ = import_extra("dask.utils", "dask").funcname(function).strip("_")
        self._function, self._constants = function, constants
        self._threads, self._device = threads or 1, config.current_device()

    def __call__(self, *arguments: Any) -> Any:
        with config.own_config(threads=self._threads, device=self._device):
            return self._function(*self._constants, *arguments)


def _same(value: Any) -> Any:
    return value


@dataclass(frozen=True)
class Cluster:
    """A client, and where its tasks should run.

    `slots` has a worker's address for each task that runs at a time, and task i prefers slot i. Without slots, a
    task runs where its rows are.
    """

    client: Any
    threads: int | None
    slots: Sequence[str] = ()

    def job(self, function: Callable[..., Any], *constants: Any) -> Job:
        return Job(function, *constants, threads=self.threads)

    def submit(self, place: int, job: Job, *arguments: Any, priority: int = 0) -> Any:
        """Return the future of `job(*arguments)`, preferably on slot `place`."""
        return self.client.submit(
            job,
            *arguments,
            pure=False,
            priority=priority,
            workers=[self.slots[place % len(self.slots)]] if self.slots else None,
            allow_other_workers=bool(self.slots),
        )

    def each(self, job: Job, *columns: Iterable[Any], priority: int = 0) -> list[Any]:
        """Return a future of the job for each set of arguments, taken from the columns as `map` would."""
        rows = enumerate(zip(*columns, strict=True))
        return [self.submit(place, job, *row, priority=priority) for place, row in rows]

    def share(self, value: Any) -> Any:
        """Return a future of a value, sent once for workers to pass on. A scattered one would die with them."""
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")
            return self.submit(0, self.job(_same, value))
