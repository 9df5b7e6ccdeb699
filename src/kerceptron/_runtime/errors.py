"""Refusals that several layers share. A user's error is always a ValueError that names its cause."""

import math
import os
from importlib import import_module
from pathlib import Path
from types import ModuleType

_CONTAINER_LIMIT = Path("/sys/fs/cgroup/memory.max")
_ALWAYS_FITS = 64 * 2**20

SKL2ONNX_ADVICE = "For a pipeline with other steps, `import kerceptron.onnx` and convert it with skl2onnx."


class MissingExtraError(ImportError):
    """A feature needs a package that an optional extra installs."""


class KernelOverflowError(ValueError):
    """A kernel's value is not finite in the precision at hand."""


def import_extra(module: str, extra: str) -> ModuleType:
    try:
        return import_module(module)
    except ImportError as error:
        raise MissingExtraError(
            f"This needs {module}, from Kerceptron's `{extra}` extra. "
            f'In a clone of Kerceptron, run: pip install ".[{extra}]"'
        ) from error


def memory_bytes() -> float:
    """Return the memory of this machine or its container, or infinity where the system does not say."""
    total = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") if hasattr(os, "sysconf") else math.inf
    limit = _CONTAINER_LIMIT.read_text().strip() if _CONTAINER_LIMIT.exists() else ""
    return min(total, int(limit)) if limit.isdecimal() else total


def require_memory(size: float, what: str, advice: str) -> None:
    """Refuse an allocation of `size` bytes up front: the system would grant it, then kill the process."""
    if size > _ALWAYS_FITS and size > 0.8 * (total := memory_bytes()):
        raise ValueError(
            f"{what} needs {size / 1e9:,.1f} GB, too much for this machine's "
            f"{total / 1e9:,.1f} GB of memory. {advice}"
        )
