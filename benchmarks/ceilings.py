"""What one core can do at best, and each hot loop's share of that."""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba.core import cgutils
from numba.extending import intrinsic

from benchmarks.harness import print_table, race, warm
from kerceptron import Perceptron, config_context
from kerceptron.kernels import RBF, Chi2, Laplacian, Linear
from kerceptron.kernels._engine import lanes
from kerceptron.kernels._engine.cpu import TILE
from kerceptron.kernels._engine.formulas import chi_squared
from kerceptron.kernels._engine.lanes import Lanes
from kerceptron.kernels._engine.tiled import TiledRows
from kerceptron.kernels._split import LaplacianTimesRBF

CHAINS = 14  # Independent, so that no operation waits for the one before it.
ROUNDS = 2_000_000


def spinner(step: Callable[[Lanes, Lanes], Lanes], dtype: type) -> Callable[[], float]:
    """A loop of `x = step(x, y)`, with everything in registers."""
    count = TILE.vector_bytes // np.dtype(dtype).itemsize

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        y = Lanes.broadcast(builder, ir.VectorType(arguments[0].type, count), arguments[0])
        chains = [cgutils.alloca_once_value(builder, (y + start).value) for start in range(CHAINS)]
        with cgutils.for_range(builder, ir.IntType(64)(ROUNDS)):
            for chain in chains:
                builder.store(step(Lanes(builder, builder.load(chain)), y).value, chain)
        total = sum((Lanes(builder, builder.load(chain)) for chain in chains), y).value
        # Every lane is used, or the compiler would drop the vectors.
        lane_total = builder.extract_element(total, ir.IntType(32)(0))
        for lane in range(1, count):
            lane_total = builder.fadd(lane_total, builder.extract_element(total, ir.IntType(32)(lane)))
        return lane_total

    spin = intrinsic(lambda _typing, y: (y(y), emit))
    loop = numba.njit(lambda y: spin(y))
    return partial(loop, dtype(1))


def squared_step(x: Lanes, y: Lanes) -> Lanes:
    return (y - x) * y + y


def absolute_step(x: Lanes, y: Lanes) -> Lanes:
    return lanes.abs(x - y) + y


def tile_rows(dtype: type) -> Iterator[list]:
    # Each metric's own operations, with nothing to load and no profile.
    steps = {
        Linear(): ("multiply-add", lambda x, y: x * y + y),
        RBF(0.01): ("subtract, multiply-add", squared_step),
        Laplacian(0.01): ("subtract, abs, add", absolute_step),
        Chi2(0.01): ("subtract, add, maximum, multiply, divide", lambda x, y: chi_squared(lanes, x, y) + y),
        LaplacianTimesRBF(64): ("half as Laplacian, half as RBF", absolute_step, squared_step),
    }
    X, Y = np.random.default_rng(0).random((2, 1536, 128)).astype(dtype)
    for kernel, (operations, *own_steps) in steps.items():
        # The product's halves run one after the other, so its ceiling comes from their mean time.
        is_product = isinstance(kernel, LaplacianTimesRBF)
        prepared = kernel._prepare(X) if is_product else TiledRows(kernel._formula(), X)
        tile = partial(prepared.apply, Y, np.ones((len(Y), 1)))
        spins = [spinner(step, dtype) for step in own_steps]
        *spin_seconds, tile_seconds = race(*spins, tile, rounds=20, patience=np.inf)
        ceiling = ROUNDS * CHAINS * TILE.vector_bytes / X.itemsize / np.mean(spin_seconds)
        achieved = len(X) * Y.size / tile_seconds
        yield [
            f"{type(kernel).__name__} tile, {dtype.__name__}",
            operations,
            ceiling / 1e9,
            achieved / 1e9,
            f"{achieved / ceiling:.0%}",
        ]


def memory_row() -> list:
    X = np.random.default_rng(0).standard_normal((1_000_000, 50))
    y = X[:, 0] + 0.1 * X[:, 1] > 0
    ceiling = X.nbytes / warm(lambda: X.view(np.int64).max()).seconds
    one, five = (warm(partial(Perceptron(max_iter=n, shuffle=False).fit, X, y)) for n in (1, 5))
    achieved = (five.result.n_iter_ - 1) * X.nbytes / (five.seconds - one.seconds)
    return [
        "Perceptron epoch, 50 features, in order",
        "bytes read",
        ceiling / 1e9,
        achieved / 1e9,
        f"{achieved / ceiling:.0%}",
    ]


def run(data: Path | None) -> None:
    with config_context(threads=1):
        rows = [*tile_rows(np.float32), *tile_rows(np.float64), memory_row()]
    header = ["Loop", "Bound by", "Ceiling", "Reached", "Share"]
    print_table("One core, in billions a second; the tiles run apply at 128 features", header, rows)
