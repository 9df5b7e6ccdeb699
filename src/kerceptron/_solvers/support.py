"""The state of a budget model, and how it is made smaller or merged with others."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from kerceptron._engine import Matrix
from kerceptron._solvers.mistakes import overflow_error
from kerceptron._solvers.projection import Inverse, project
from kerceptron._threads import serial_blas
from kerceptron.kernels import Kernel
from kerceptron.kernels import _validated as validated
from kerceptron.kernels._inputs import stack

_CURRENT_SHARE = 0.7  # How much the current weights count beside the average, in choosing what to remove.
_FRESH_INVERSE_EVERY = 24


@dataclass
class Support:
    """A budget model's whole state. `w` and `lag` have a line for each output and a column for each row.

    `lag` is the part of `w` that the average has not taken in yet. The intercept is `bias` plus `offset`
    times the sum of the weights: a weight on a constant input, which kernels of dot products lack.
    """

    rows: Matrix
    numbers: np.ndarray
    w: np.ndarray
    lag: np.ndarray
    bias: np.ndarray
    offset: float
    rows_seen: int = 0
    # The inverse for the rows that the last projection kept, and how many projections it has been through.
    inverse: np.ndarray | None = None
    inverse_age: int = 0

    @classmethod
    def empty(cls, rows: Matrix, outputs: int, offset: float) -> "Support":
        return cls(
            rows,
            np.empty(0, np.intp),
            np.empty((outputs, 0)),
            np.empty((outputs, 0)),
            np.zeros(outputs),
            offset,
        )

    def average(self) -> tuple[np.ndarray, np.ndarray]:
        w = self.w - self.lag
        return w, self.intercept(w)

    def intercept(self, w: np.ndarray) -> np.ndarray:
        return self.bias + self.offset * w.sum(axis=1) if self.offset else self.bias

    def regrouped(self, mixing: np.ndarray) -> "Support":
        return replace(self, w=mixing @ self.w, lag=mixing @ self.lag, bias=mixing @ self.bias)

    def without_inverse(self) -> "Support":
        return replace(self, inverse=None)

    def projected(self, kernel: Kernel, size: int) -> "Support":
        """With at most `size` rows."""
        if len(self.numbers) <= size:
            return self
        with serial_blas():
            prepared, inverse, age = validated.prepare(kernel, self.rows), None, self.inverse_age + 1
            if (
                self.inverse is not None
                and len(self.inverse) < len(self.numbers)
                and age < _FRESH_INVERSE_EVERY
            ):
                inverse = Inverse.extended(
                    self.inverse, prepared.matrix(self.rows[len(self.inverse) :]) + self.offset
                )
            if inverse is None:
                inverse, age = Inverse.of(prepared.matrix(self.rows) + self.offset), 0
            kept, both, held = project(inverse, np.vstack([self.w - self.lag, _CURRENT_SHARE * self.w]), size)
        if not np.isfinite(both).all():
            raise overflow_error()
        average, w = both[: len(self.w)], both[len(self.w) :] / _CURRENT_SHARE
        return Support(
            self.rows[kept],
            self.numbers[kept],
            w,
            w - average,
            self.bias,
            self.offset,
            self.rows_seen,
            held,
            age,
        )


def mixed(parts: Sequence[Support], shares: Sequence[float], rows_seen: int) -> Support:
    """The weighted sum of several models, on all their rows. Project it to get back within a budget."""
    w, lag = (
        np.hstack([share * getattr(part, name) for part, share in zip(parts, shares, strict=True)])
        for name in ("w", "lag")
    )
    rows, numbers = stack([part.rows for part in parts]), np.concatenate([part.numbers for part in parts])
    bias = np.asarray(shares) @ np.array([part.bias for part in parts])
    return Support(rows, numbers, w, lag, bias, parts[0].offset, rows_seen)
