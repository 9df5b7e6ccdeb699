"""Timing, peak memory and tables, for every benchmark."""

import gc
import platform
import re
import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np

from kerceptron._runtime.config import thread_count
from kerceptron.kernels._engine.cpu import CPU_NAME, TILE

_STATUS = Path("/proc/self/status")


@dataclass(frozen=True)
class Measured:
    seconds: float
    # The rise of the process's peak resident memory. Only Linux lets it be reset, so elsewhere it is NaN.
    megabytes: float
    result: Any


def resident_megabytes(field: str = "VmRSS") -> float:
    return (
        int(re.findall(rf"{field}:\s+(\d+)", _STATUS.read_text())[0]) / 1024 if _STATUS.exists() else np.nan
    )


def measure(work: Callable[[], Any], repeats: int = 3, patience: float = 4.0) -> Measured:
    """The best of `repeats` runs, or of fewer once `patience` seconds are spent. Compile beforehand."""
    gc.collect()
    time.sleep(0.15)  # The last contestant's BLAS threads spin for a while before they sleep.
    if _STATUS.exists():
        Path("/proc/self/clear_refs").write_text("5")
    before, times = resident_megabytes(), []
    while len(times) < repeats and sum(times) < patience:
        result, start = None, time.perf_counter()
        result = work()
        times.append(time.perf_counter() - start)
    return Measured(min(times), resident_megabytes("VmHWM") - before, result)


def warm(work: Callable[[], Any], repeats: int = 3) -> Measured:
    """As `measure`, after a run that compiles."""
    work()
    return measure(work, repeats)


def race(*works: Callable[[], Any], rounds: int = 7, patience: float = 3.0) -> list[float]:
    """The best seconds of each. They take turns, so that a busy spell on a shared host slows all alike."""
    times: list[list[float]] = [[] for _ in works]
    for _ in range(rounds):
        for work, own in zip(works, times, strict=True):
            if sum(own) < patience:
                own.append(measure(work, repeats=2, patience=0.2).seconds)
    return [min(own) for own in times]


def geometric_mean(ratios: Iterable[float]) -> float:
    return float(np.exp(np.mean(np.log(list(ratios)))))


def summary(ratios: Sequence[float]) -> str:
    """Return the geometric mean, the median and the worst of ratios in which less is better."""
    return f"mean {geometric_mean(ratios):.3f}, median {np.median(ratios):.3f}, worst {max(ratios):.3f}"


def print_table(title: str, header: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    """As Markdown, and row by row as they are measured."""
    print(f"\n{title}\n\n| {' | '.join(header)} |\n|{' --- |' * len(header)}", flush=True)
    for row in rows:
        print(
            f"| {' | '.join(f'{cell:.3g}' if isinstance(cell, float) else str(cell) for cell in row)} |",
            flush=True,
        )


def describe_machine() -> str:
    info = Path("/proc/cpuinfo")
    names = re.findall(r"model name\s*: (.*)", info.read_text()) if info.exists() else []
    return (
        f"{names[0] if names else platform.machine()} ({CPU_NAME}, {TILE.vector_bytes}-byte vectors), "
        f"{thread_count()} threads; scikit-learn {version('scikit-learn')}, Numba {version('numba')}"
    )
