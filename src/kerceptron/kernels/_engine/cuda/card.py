"""The card itself: whether there is one, its memory, and launches."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

import numpy as np
from numba import cuda
from numba.cuda.core import config

from kerceptron.kernels._engine.cuda.tiles import Variant

# The driver rounds allocations up, and loads programs into the same memory.
_USABLE_SHARE = 0.8

# Threads take turns, so that two do not plan with the same free memory. Their work on the host overlaps.
_turn = threading.Lock()


def too_little_memory(detail: str) -> ValueError:
    return ValueError(
        f'The GPU has too little free memory: {detail}. Close other programs that use it, or use device="cpu".'
    )


@cache
def _require_card() -> None:
    if not cuda.is_available() or len(cuda.gpus) == 0:
        reason = " ".join(str(cuda.cuda_error() or "CUDA found no card, or no NVVM compiler.").split())
        raise ValueError(
            f'device="cuda" needs an NVIDIA GPU, and none can be used. {reason.rstrip(".")}. Or use device="cpu".'
        )


@contextmanager
def in_use() -> Iterator[None]:
    """Hold the card. Everything below is called inside this."""
    _require_card()
    with _turn:
        try:
            yield
        except Exception as error:
            # Numba's driver and NVIDIA's `cuda.core` raise different classes, and both give this name.
            if "CUDA_ERROR_OUT_OF_MEMORY" in str(error):
                raise too_little_memory("an allocation failed") from error
            raise


def usable_bytes() -> float:
    context = cuda.current_context()
    free, total = context.get_memory_info()
    if free < total / 2:  # Numba puts off freeing up to a fifth of the card.
        context.memory_manager.deallocations.clear()
        free, _ = context.get_memory_info()
    return float(_USABLE_SHARE * free)


def upload(values: np.ndarray) -> Any:
    return cuda.to_device(values.ravel())


def allocate(size: int, dtype: Any) -> Any:
    return cuda.device_array(size, dtype)


@cache
def _compiled(program: Callable[[Variant], tuple[Any, str]], variant: Variant) -> Any:
    function, signature = program(variant)
    return cuda.jit(signature)(function)


def launch(
    program: Callable[[Variant], tuple[Any, str]], variant: Variant, grid: tuple[int, int], *arguments: Any
) -> None:
    # Numba warns of every small grid, and a small problem can have no other.
    warns, config.CUDA_LOW_OCCUPANCY_WARNINGS = config.CUDA_LOW_OCCUPANCY_WARNINGS, False
    try:
        configured = _compiled(program, variant)[grid, variant.shape.width]
    finally:
        config.CUDA_LOW_OCCUPANCY_WARNINGS = warns
    configured(*arguments)
