"""The SIMD back end of the formulas: running one on `Lanes` emits vector instructions.

Numba's automatic vectoriser gives no vector `exp`, so it and `tanh` are built here from arithmetic.
"""

import math
from functools import cache
from typing import Any

from llvmlite import ir
from numba.core import cgutils
from numpy.polynomial import Chebyshev, Polynomial

from kerceptron.kernels._engine.cpu import HAS_AVX512

_I32 = ir.IntType(32)


class Lanes:
    """One vector register, as seen while code is being emitted."""

    def __init__(self, builder: Any, value: Any) -> None:
        self.builder, self.value = builder, value

    @classmethod
    def broadcast(cls, builder: Any, kind: Any, scalar: Any) -> "Lanes":
        first = builder.insert_element(ir.Constant(kind, ir.Undefined), scalar, _I32(0))
        everywhere = ir.Constant(ir.VectorType(_I32, kind.count), None)
        return cls(builder, builder.shuffle_vector(first, first, everywhere))

    @property
    def is_single(self) -> bool:
        return isinstance(self.value.type.element, ir.FloatType)

    def operand(self, other: "Lanes | float") -> Any:
        if isinstance(other, Lanes):
            return other.value
        return ir.Constant(self.value.type, [float(other)] * self.value.type.count)

    def _emit(self, instruction: str, other: "Lanes | float") -> "Lanes":
        emit = getattr(self.builder, instruction)
        return Lanes(self.builder, emit(self.value, self.operand(other), flags=("contract",)))

    def __add__(self, other: "Lanes | float") -> "Lanes":
        return self._emit("fadd", other)

    def __sub__(self, other: "Lanes | float") -> "Lanes":
        return self._emit("fsub", other)

    def __mul__(self, other: "Lanes | float") -> "Lanes":
        return self._emit("fmul", other)

    def __truediv__(self, other: "Lanes | float") -> "Lanes":
        if not HAS_AVX512:
            return self._emit("fdiv", other)
        return self * _reciprocal(Lanes(self.builder, self.operand(other)))

    def __neg__(self) -> "Lanes":
        return Lanes(self.builder, self.builder.fneg(self.value))

    def __rsub__(self, other: float) -> "Lanes":
        return -self + other

    def __rtruediv__(self, other: float) -> "Lanes":
        return Lanes(self.builder, self.operand(other)) / self

    __radd__, __rmul__ = __add__, __mul__

    def call(self, name: str, *others: "Lanes | float") -> "Lanes":
        kind = self.value.type
        symbol = f"llvm.{name}.v{kind.count}{kind.element.intrinsic_name}"
        signature = ir.FunctionType(kind, [kind] * (1 + len(others)))
        function = cgutils.get_or_insert_function(self.builder.module, signature, symbol)
        return Lanes(self.builder, self.builder.call(function, [self.value, *map(self.operand, others)]))

    def any_nan(self) -> Any:
        is_nan = self.builder.fcmp_unordered("uno", self.value, self.value)
        mask = self.builder.bitcast(is_nan, ir.IntType(self.value.type.count))
        return self.builder.icmp_unsigned("!=", mask, mask.type(0))


def _reciprocal(x: Lanes) -> Lanes:
    """Return 1 / x by AVX-512's 14-bit estimate and Newton's method, which is twice as quick there as dividing."""
    builder, kind, mask = x.builder, x.value.type, ir.IntType(x.value.type.count)
    symbol = f"llvm.x86.avx512.rcp14.{'ps' if x.is_single else 'pd'}.512"
    signature = ir.FunctionType(kind, [kind, kind, mask])
    estimate = cgutils.get_or_insert_function(builder.module, signature, symbol)
    r = Lanes(builder, builder.call(estimate, [x.value, x.value, mask(-1)]))
    for _ in range(1 if x.is_single else 2):
        r = r.call("fma", (-x).call("fma", r, 1), r)
    return r


def abs(x: Lanes) -> Lanes:
    return x.call("fabs")


def maximum(x: Lanes, floor: Lanes | float) -> Lanes:
    """Return the larger value. A NaN in `x` stays a NaN, so that an overflow is reported and not hidden."""
    bound = x.operand(floor)
    return Lanes(x.builder, x.builder.select(x.builder.fcmp_ordered(">", bound, x.value), bound, x.value))


def power(base: Lanes, degree: Lanes | int) -> Lanes:
    if isinstance(degree, Lanes):
        return base.call("pow", degree)
    if degree == 1:
        return base
    root = power(base, degree // 2)
    return root * root * base if degree % 2 else root * root


@cache
def _series(terms: int) -> list[float]:
    """Return the coefficients of a polynomial close to (2**r - 1) / r on [-1/2, 1/2].

    Truncated in Chebyshev form, it needs fewer terms than Taylor's series.
    """
    taylor = Polynomial([math.log(2) ** k / math.factorial(k) for k in range(1, 20)])
    shortened = taylor.convert(domain=[-0.5, 0.5], kind=Chebyshev).truncate(terms)
    return [float(coefficient) for coefficient in shortened.convert(kind=Polynomial).coef]


def _split_exp(x: Lanes) -> tuple[Lanes, Lanes, Lanes]:
    """Return `scale`, `r` and `series` such that exp(x) = scale * (1 + r * series), for x <= 0."""
    bits, mantissa, bias, terms = (32, 23, 127, 5) if x.is_single else (64, 52, 1023, 11)
    # At this floor the exponent's bits are all zero, so that underflow gives exactly 0.
    x, log2_e = maximum(x, -bias * math.log(2)), 1 / math.log(2)
    # Adding this rounds to a whole number, and leaves it, biased, in the lowest bits.
    rounder = 1.5 * 2**mantissa + bias
    rounded = x.call("fmuladd", log2_e, rounder)
    r = x.call("fmuladd", log2_e, rounder - rounded)
    *lower, second, highest = _series(terms)
    series = r * highest + second
    for coefficient in reversed(lower):
        series = series * r + coefficient
    builder, kind = x.builder, x.value.type
    integers = ir.VectorType(ir.IntType(bits), kind.count)
    shifts = ir.Constant(integers, [mantissa] * kind.count)
    shifted = builder.shl(builder.bitcast(rounded.value, integers), shifts)
    return Lanes(builder, builder.bitcast(shifted, kind)), r, series


def exp(x: Lanes) -> Lanes:
    """Return exp(x) for x <= 0, which is all that a decaying profile needs."""
    scale, r, series = _split_exp(x)
    return scale * (r * series + 1)


def tanh(x: Lanes) -> Lanes:
    scale, r, series = _split_exp(abs(x) * -2)
    exp_minus_one = scale * (r * series) + (scale - 1)  # In this order it keeps its digits near 0.
    return (exp_minus_one / (exp_minus_one + 2)).call("copysign", x)
