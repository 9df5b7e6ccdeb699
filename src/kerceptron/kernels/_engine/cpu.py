"""The shape of a register tile, for the CPU that Numba compiles for."""

from dataclasses import dataclass

from numba.core.registry import cpu_target


@dataclass(frozen=True)
class TileShape:
    """`rows` x `vectors` accumulators, which must leave registers for the operands."""

    vector_bytes: int
    rows: int
    vectors: int

    def width(self, itemsize: int) -> int:
        return self.vectors * self.vector_bytes // itemsize


def shape_for(features: str) -> TileShape:
    enabled = features.split(",")
    if "+avx512f" in enabled:
        return TileShape(vector_bytes=64, rows=4, vectors=4)  # 32 registers
    if "+avx2" in enabled:
        return TileShape(vector_bytes=32, rows=6, vectors=2)  # 16 registers
    return TileShape(vector_bytes=16, rows=4, vectors=4 if "+neon" in enabled else 2)


_, CPU_NAME, _FEATURES = cpu_target.target_context.codegen().magic_tuple()
TILE = shape_for(_FEATURES)
HAS_AVX512 = "+avx512f" in _FEATURES.split(",")
