"""The two GPU programs: one stores tiles of kernel values, and the other sums them against weights.

A block of threads keeps one tile of X and walks over its share of Y's tiles. Both pass through shared
memory, a few features at a time, and each thread holds its part of the tile's values in registers.
Arrays are flat, and indexed without a sign, which spares Numba's test for a negative index.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numba import cuda
from numba.cuda.extending import register_jitable

from kerceptron.kernels._engine.cuda import ops
from kerceptron.kernels._engine.formulas import Metric, Profile

# X's first row and its count of rows, Y's count, and the features.
Sizes = tuple[int, int, int, int]

# It scatters a transposing store over the banks of shared memory, and keeps each row 16-byte aligned.
_PADDING = 4

# Inlined, a thread's values stay in registers.
_device_function = register_jitable(forceinline=True)


@dataclass(frozen=True)
class BlockShape:
    """A block is `warps` x `lanes` threads, each with `warps` rows of X against `thread_rows` of Y.

    So it has `width` threads, one for each row of X. Shared memory holds `depth` features, and the threads
    load `width / depth` rows at once, which must be a whole number that divides `height`.
    """

    lanes: int
    warps: int
    thread_rows: int
    depth: int

    @property
    def width(self) -> int:
        return self.lanes * self.warps

    @property
    def height(self) -> int:
        return self.thread_rows * self.warps


# Either way, a thread's values take 64 registers. These sizes are not tuned on a card.
SHAPES = {"float32": BlockShape(32, 4, 16, 16), "float64": BlockShape(32, 4, 8, 16)}


@dataclass(frozen=True)
class Variant:
    """All that is compiled into a program."""

    metric: Metric
    profile: Profile
    whole_degree: int | None
    precision: str
    shape: BlockShape

    def signature(self, *own_arguments: str) -> str:
        """Return Numba's signature for X, Y, their sizes, the formula's numbers and a program's own arguments."""
        rows = f"{self.precision}[::1]"
        shared = (rows, rows, "UniTuple(int64, 4)", f"UniTuple({self.precision}, 3)")
        return f"void({', '.join(shared + own_arguments)})"


def _stager(shape: BlockShape, rows: int) -> Any:
    """Return a device function that copies a tile of so many rows into shared memory."""
    depth, at_once = shape.depth, shape.width // shape.depth

    @_device_function
    def stage(source: Any, first: int, end: int, features: int, first_feature: int, staged: Any) -> None:
        """Transpose into shared memory. Past the end, the last row stands in, so no edge needs code."""
        feature, row = cuda.threadIdx.x % depth, cuda.threadIdx.x // depth
        if first_feature + feature < features:
            for turn in range(rows // at_once):
                place = row + turn * at_once
                start = min(first + place, end - 1) * features + first_feature
                staged[np.uintp(feature), np.uintp(place)] = source[np.uintp(start + feature)]

    return stage


def _tile_filler(variant: Variant) -> Any:
    """Return a device function that computes one thread's part of a tile of kernel values."""
    shape, real, whole_degree = variant.shape, np.dtype(variant.precision).type, variant.whole_degree or 0
    lanes, warps, thread_rows, depth = shape.lanes, shape.warps, shape.thread_rows, shape.depth
    width, height = shape.width, shape.height
    x_size, y_size = (depth, width + _PADDING), (depth, height + _PADDING)
    metric, profile = _device_function(variant.metric), _device_function(variant.profile)
    stage_x, stage_y = _stager(shape, width), _stager(shape, height)

    @_device_function
    def fill(X: Any, x_span: Any, Y: Any, y_span: Any, features: int, numbers: Any, values: Any) -> None:
        """`values[r, c]` = k(row `warp * thread_rows + r` of Y's tile, row `c * lanes + lane` of X's)."""
        xs = cuda.shared.array(x_size, real)
        ys = cuda.shared.array(y_size, real)
        lane, warp = cuda.threadIdx.x % lanes, cuda.threadIdx.x // lanes
        for r in range(thread_rows):
            for c in range(warps):
                values[r, c] = 0
        for first_feature in range(0, features, depth):
            cuda.syncthreads()
            # Narrow rows of X stay in shared memory from the block's first tile on.
            if features > depth or y_span[0] == cuda.blockIdx.y * height:
                stage_x(X, x_span[0], x_span[1], features, first_feature, xs)
            stage_y(Y, y_span[0], y_span[1], features, first_feature, ys)
            cuda.syncthreads()
            for feature in range(min(depth, features - first_feature)):
                for r in range(thread_rows):
                    y = ys[np.uintp(feature), np.uintp(warp * thread_rows + r)]
                    for c in range(warps):
                        values[r, c] += metric(ops, xs[np.uintp(feature), np.uintp(c * lanes + lane)], y)
        gamma, coef0, degree = numbers
        for r in range(thread_rows):
            for c in range(warps):
                if whole_degree:
                    values[r, c] = profile(ops, values[r, c], gamma, coef0, whole_degree)
                else:
                    values[r, c] = profile(ops, values[r, c], gamma, coef0, degree)

    return fill


def storing_program(variant: Variant) -> tuple[Any, str]:
    """Return a GPU function that writes k(Y, X) to `out`, and its signature."""
    shape, real, fill = variant.shape, np.dtype(variant.precision).type, _tile_filler(variant)
    lanes, warps, thread_rows = shape.lanes, shape.warps, shape.thread_rows
    width, height = shape.width, shape.height

    def store(X: Any, Y: Any, sizes: Sizes, numbers: Any, out: Any) -> None:
        first, count, rows, features = sizes
        values = cuda.local.array((thread_rows, warps), real)
        lane, warp, left = cuda.threadIdx.x % lanes, cuda.threadIdx.x // lanes, cuda.blockIdx.x * width
        for top in range(cuda.blockIdx.y * height, rows, cuda.gridDim.y * height):
            fill(X, (first + left, first + count), Y, (top, rows), features, numbers, values)
            for r in range(thread_rows):
                for c in range(warps):
                    row, column = top + warp * thread_rows + r, left + c * lanes + lane
                    if row < rows and column < count:
                        out[np.uintp(row * count + column)] = values[r, c]

    return store, variant.signature(f"{variant.precision}[::1]")


def weighing_program(variant: Variant) -> tuple[Any, str]:
    """Return a GPU function that writes `weights @ k(Y, X)` to `sums`, and its signature.

    `sums` has one part for each share of Y. `weights` has a row for each output, padded with zeros to whole tiles.
    Sums run in the rows' own precision within a tile, and in float64 from there on.
    """
    shape, real, fill = variant.shape, np.dtype(variant.precision).type, _tile_filler(variant)
    lanes, warps, thread_rows = shape.lanes, shape.warps, shape.thread_rows
    width, height = shape.width, shape.height

    def weigh(X: Any, Y: Any, sizes: Sizes, numbers: Any, weights: Any, outputs: int, sums: Any) -> None:
        first, count, rows, features = sizes
        values = cuda.local.array((thread_rows, warps), real)
        # Outputs take turns at the two halves, so that one barrier serves each.
        by_warp = cuda.shared.array((2, warps, width), real)
        thread, left, share = cuda.threadIdx.x, cuda.blockIdx.x * width, cuda.blockIdx.y
        lane, warp, padded = thread % lanes, thread // lanes, (rows + height - 1) // height * height
        for top in range(share * height, rows, cuda.gridDim.y * height):
            fill(X, (first + left, first + count), Y, (top, rows), features, numbers, values)
            for output in range(outputs):
                half, start = output & 1, output * padded + top + warp * thread_rows
                for c in range(warps):
                    part = real(0)
                    for r in range(thread_rows):
                        part += weights[np.uintp(start + r)] * values[r, c]
                    by_warp[half, np.uintp(warp), np.uintp(c * lanes + lane)] = part
                cuda.syncthreads()
                if left + thread < count:
                    total = real(0)
                    for other in range(warps):
                        total += by_warp[half, other, np.uintp(thread)]
                    place = np.uintp((share * outputs + output) * count + left + thread)
                    # No other thread writes here, so the order of the sum is fixed.
                    sums[place] = np.float64(total) + (0.0 if top == share * height else sums[place])

    return weigh, variant.signature(f"{variant.precision}[::1]", "int64", "float64[::1]")
