"""Register tiles: the metric, the profile and the weighted sum, fused, for a few rows against one panel.

A panel holds one tile's width of rows, transposed, so that each lane of a vector is a row of its own.
A strip is one row of a tile: the vectors that span a panel's width.
No sum ever crosses lanes. So a row's result is the same to the last bit in any batch.
"""

from itertools import pairwise
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from kerceptron.kernels._engine import lanes
from kerceptron.kernels._engine.cpu import TILE
from kerceptron.kernels._engine.formulas import Metric, Profile
from kerceptron.kernels._engine.lanes import Lanes

# Each metric takes a run of features. A tile's `numbers` are the profile's, then where each later run starts.
Metrics = tuple[Metric, ...]
_PROFILE_NUMBERS = 3


class _Emitter:
    """Addresses, loads and stores for the arguments of one intrinsic. Its first fixes the float type."""

    def __init__(self, context: Any, builder: Any, signature: Any, values: Any) -> None:
        self.context, self.builder = context, builder
        self.arguments = [
            context.make_array(kind)(context, builder, value) if isinstance(kind, types.Array) else value
            for kind, value in zip(signature.args, values, strict=True)
        ]
        self.dtype = signature.args[0].dtype
        self.itemsize = self.dtype.bitwidth // 8
        self.vector = ir.VectorType(context.get_data_type(self.dtype), TILE.vector_bytes // self.itemsize)
        self.width = TILE.width(self.itemsize)
        self.index = context.get_value_type(types.intp)

    def length(self, array: Any, axis: int) -> Any:
        return self.builder.extract_value(array.shape, axis)

    def advance(self, pointer: Any, count: Any, stride: Any = 1) -> Any:
        count, stride = (self.index(n) if isinstance(n, int) else n for n in (count, stride))
        return self.builder.gep(pointer, [self.builder.mul(count, stride)], inbounds=True)

    def smaller(self, a: Any, b: Any) -> Any:
        return self.builder.select(self.builder.icmp_signed("<", a, b), a, b)

    def _vector_at(self, pointer: Any, position: int) -> Any:
        start = self.advance(pointer, position * self.vector.count)
        return self.builder.bitcast(start, self.vector.as_pointer())

    def load(self, pointer: Any) -> list[Lanes]:
        """Return the strip that starts at this address."""
        places = (self._vector_at(pointer, position) for position in range(TILE.vectors))
        return [Lanes(self.builder, self.builder.load(place, align=self.itemsize)) for place in places]

    def store(self, strip: list[Lanes], pointer: Any) -> None:
        for position, vector in enumerate(strip):
            self.builder.store(vector.value, self._vector_at(pointer, position), align=self.itemsize)

    def broadcast(self, pointer: Any) -> Lanes:
        return Lanes.broadcast(self.builder, self.vector, self.builder.load(pointer))

    def spare_strips(self, count: int) -> Any:
        spare = cgutils.alloca_once(self.builder, self.vector, size=count * TILE.vectors)
        return self.builder.bitcast(spare, self.vector.element.as_pointer())

    def rows_inside(self, Y: Any, row: Any) -> Any:
        return self.smaller(self.builder.sub(self.length(Y, 0), row), self.index(TILE.rows))

    def metric_tile(self, metrics: Metrics, numbers: Any, panels: Any, panel: Any, Y: Any, row: Any) -> Any:
        """Sum the metrics in registers, and return where on the stack the totals then lie.

        The profile needs those registers for its constants. Past the end of Y its last row stands in.
        """
        builder, features = self.builder, self.length(Y, 1)
        start = self.advance(panels.data, builder.mul(panel, features), self.width)
        last = builder.sub(self.length(Y, 0), self.index(1))
        rows = [self.smaller(builder.add(row, self.index(r)), last) for r in range(TILE.rows)]
        row_starts = [self.advance(Y.data, number, features) for number in rows]
        zero = ir.Constant(self.vector, None)
        totals = [[cgutils.alloca_once_value(builder, zero) for _ in range(TILE.vectors)] for _ in rows]
        bounds = [self.index(0), *cgutils.unpack_tuple(builder, numbers)[_PROFILE_NUMBERS:], features]
        for metric, (first, stop) in zip(metrics, pairwise(bounds), strict=True):
            with cgutils.for_range(builder, stop, start=first) as feature:
                strip = self.load(self.advance(start, feature.index, self.width))
                for row_start, row_totals in zip(row_starts, totals, strict=True):
                    y = self.broadcast(self.advance(row_start, feature.index))
                    for total, x in zip(row_totals, strip, strict=True):
                        summed = Lanes(builder, builder.load(total)) + metric(lanes, x, y)
                        builder.store(summed.value, total)
        tile = self.spare_strips(TILE.rows)
        for r, row_totals in enumerate(totals):
            strip = [Lanes(builder, builder.load(total)) for total in row_totals]
            self.store(strip, self.advance(tile, r, self.width))
        return tile

    def profiled(self, profile: Profile, whole_degree: int | None, numbers: Any, totals: Any) -> list[Lanes]:
        """Return the kernel values of the strip of totals at this address."""
        builder = self.builder
        scalars = (
            self.context.cast(builder, n, types.float64, self.dtype)
            for n in cgutils.unpack_tuple(builder, numbers)[:_PROFILE_NUMBERS]
        )
        gamma, coef0, degree = (Lanes.broadcast(builder, self.vector, scalar) for scalar in scalars)
        return [profile(lanes, total, gamma, coef0, whole_degree or degree) for total in self.load(totals)]

    def store_inside(self, strip: list[Lanes], place: Any, room: Any, probe: Any) -> None:
        """Write at most `room` values. `probe` turns NaN if one of the strip is not finite."""
        builder = self.builder
        has_room = builder.icmp_signed(">=", room, self.index(self.width))
        with builder.if_else(has_room, likely=True) as (whole, ragged):
            with whole:
                self.store(strip, place)
            with ragged:
                self.store(strip, spare := self.spare_strips(1))
                cgutils.raw_memcpy(builder, place, spare, room, self.itemsize)
        builder.store(sum((value * 0 for value in strip), Lanes(builder, builder.load(probe))).value, probe)

    def new_probe(self) -> Any:
        return cgutils.alloca_once_value(self.builder, ir.Constant(self.vector, None))

    def is_broken(self, probe: Any) -> Any:
        return Lanes(self.builder, self.builder.load(probe)).any_nan()


def storing_tile(metrics: Metrics, profile: Profile, whole_degree: int | None) -> Any:
    """Return an intrinsic that writes a tile of kernel values, and tells whether one was not finite."""

    def emit(*arguments: Any) -> Any:
        e = _Emitter(*arguments)
        panels, panel, Y, row, numbers, out = e.arguments
        tile, probe = e.metric_tile(metrics, numbers, panels, panel, Y, row), e.new_probe()
        columns, column = e.length(out, 1), e.builder.mul(panel, e.index(e.width))
        corner, room = e.advance(e.advance(out.data, row, columns), column), e.builder.sub(columns, column)
        with cgutils.for_range(e.builder, e.rows_inside(Y, row)) as r:
            strip = e.profiled(profile, whole_degree, numbers, e.advance(tile, r.index, e.width))
            e.store_inside(strip, e.advance(corner, r.index, columns), room, probe)
        return e.is_broken(probe)

    @intrinsic
    def store(_typing: Any, panels: Any, panel: Any, Y: Any, row: Any, numbers: Any, out: Any) -> Any:
        return types.boolean(panels, types.intp, Y, types.intp, numbers, out), emit

    return store


def weighing_tile(metrics: Metrics, profile: Profile, whole_degree: int | None) -> Any:
    """Return an intrinsic that adds `weights[offset + r, c] * k(Y[row + r], lane)` to `sums[c, 0, lane]`.

    In float32, `sums[c, 1, lane]` carries what rounding dropped, as in Kahan's sum. A model's weights come in long
    runs of one sign that cancel only at the end, and a plain sum of those misses a solver's tolerance.
    """

    def emit(*arguments: Any) -> Any:
        e = _Emitter(*arguments)
        panels, panel, Y, row, numbers, weights, offset, sums = e.arguments
        tile, inside = e.metric_tile(metrics, numbers, panels, panel, Y, row), e.rows_inside(Y, row)
        with cgutils.for_range(e.builder, inside) as r:
            totals = e.advance(tile, r.index, e.width)
            e.store(e.profiled(profile, whole_degree, numbers, totals), totals)
        with e.builder.if_then(e.builder.icmp_signed("<", inside, e.index(TILE.rows)), likely=False):
            outside = e.builder.sub(e.index(TILE.rows), inside)
            size = e.builder.mul(outside, e.index(e.width * e.itemsize))
            cgutils.memset(e.builder, e.advance(tile, inside, e.width), size, 0)
        strips = [e.load(e.advance(tile, r, e.width)) for r in range(TILE.rows)]
        outputs = e.length(weights, 1)
        first_weights = e.advance(weights.data, offset, outputs)
        with cgutils.for_range(e.builder, outputs) as output:
            place = e.advance(sums.data, output.index, 2 * e.width)
            small_place = e.advance(place, e.width) if e.itemsize == 4 else place
            running = e.load(small_place)
            for r, strip in enumerate(strips):
                weight = e.broadcast(e.advance(e.advance(first_weights, r, outputs), output.index))
                running = [total + weight * value for total, value in zip(running, strip, strict=True)]
            if small_place is not place:
                before = e.load(place)
                after = [total + part for total, part in zip(before, running, strict=True)]
                running = [part - (new - old) for part, new, old in zip(running, after, before, strict=True)]
                e.store(after, place)
            e.store(running, small_place)
        return e.context.get_dummy_value()

    @intrinsic
    def weigh(
        _typing: Any,
        panels: Any,
        panel: Any,
        Y: Any,
        row: Any,
        numbers: Any,
        weights: Any,
        offset: Any,
        sums: Any,
    ) -> Any:
        return types.none(panels, types.intp, Y, types.intp, numbers, weights, types.intp, sums), emit

    return weigh


def profiling_strip(profile: Profile, whole_degree: int | None) -> Any:
    """Return an intrinsic that turns one strip of metric totals into kernel values, in place."""

    def emit(*arguments: Any) -> Any:
        e = _Emitter(*arguments)
        block, row, column, numbers = e.arguments
        builder, columns = e.builder, e.length(block, 1)
        place = e.advance(e.advance(block.data, row, columns), column)
        room, spare, probe = builder.sub(columns, column), e.spare_strips(1), e.new_probe()
        ragged = builder.icmp_signed("<", room, e.index(e.width))
        with builder.if_then(ragged, likely=False):
            cgutils.memset(builder, spare, e.index(e.width * e.itemsize), 0)
            cgutils.raw_memcpy(builder, spare, place, room, e.itemsize)
        strip = e.profiled(profile, whole_degree, numbers, builder.select(ragged, spare, place))
        e.store_inside(strip, place, room, probe)
        return e.is_broken(probe)

    @intrinsic
    def finish(_typing: Any, block: Any, row: Any, column: Any, numbers: Any) -> Any:
        return types.boolean(block, types.intp, types.intp, numbers), emit

    return finish
