"""The state of a budget model, and how it is made smaller or merged with others."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Annotated

import numpy as np

from kerceptron._core.projection import Inverse, project
from kerceptron._perceptrons.learner import overflow_error
from kerceptron._runtime.saved import NOT_SAVED, Array
from kerceptron._runtime.threads import serial_blas
from kerceptron.kernels import Kernel
from kerceptron.kernels import _validated as validated
from kerceptron.kernels._engine import Matrix
from kerceptron.kernels._inputs import stack

_CURRENT_SHARE = 0.7  # How much the current weights count beside the average, in choosing what to remove.
_FRESH_INVERSE_EVERY = 24


@dataclass
class Support:
    """A budget model's whole state.

    Attributes
    ----------
    rows, numbers : the support vectors, and their positions in the stream.
    w : the current weights, of shape (n_outputs, n_vectors).
    lag : the part of `w` that the average has not taken in yet.
    bias, offset : the intercept is `bias` plus `offset` times the sum of the weights. That is a weight on a
        constant input, which kernels of dot products lack.
    """

    saved_as = "budget"
    rows: Annotated[Matrix, NOT_SAVED]
    numbers: Annotated[np.ndarray, NOT_SAVED]
    w: Annotated[np.ndarray, Array("outputs", "support vectors")]
    lag: Annotated[np.ndarray, Array("outputs", "support vectors")]
    bias: Annotated[np.ndarray, Array("outputs")]
    offset: float
    rows_seen: int = 0
    # The inverse for the rows that the last projection kept, and how many projections it has been through.
    inverse: Annotated[np.ndarray | None, Array("inverted rows", "inverted rows", finite=False)] = None
    inverse_age: int = 0

    @classmethod
    def empty(cls, rows: Matrix, outputs: int, offset: float) -> "Support":
        w, lag = np.empty((2, outputs, 0))
        return cls(rows, np.empty(0, np.intp), w, lag, np.zeros(outputs), offset)

    def intercept(self, w: np.ndarray) -> np.ndarray:
        return self.bias + self.offset * w.sum(axis=1) if self.offset else self.bias

    def regrouped(self, mixing: np.ndarray) -> "Support":
        """Return the model with outputs for new classes: see `output_mixing`."""
        return replace(self, w=mixing @ self.w, lag=mixing @ self.lag, bias=mixing @ self.bias)

    def without_inverse(self) -> "Support":
        return replace(self, inverse=None)

    def projected(self, kernel: Kernel, size: int) -> "Support":
        """Return the model on at most `size` vectors, onto which the others' weights are projected."""
        if len(self.numbers) <= size:
            return self
        # The average and the current weights share their vectors, so both have a say in which stay.
        stacked = np.vstack([self.w - self.lag, _CURRENT_SHARE * self.w])
        with serial_blas():
            inverse, age = self._full_inverse(kernel)
            kept, stacked, kept_inverse = project(inverse, stacked, size)
        if not np.isfinite(stacked).all():
            raise overflow_error()
        average, w = stacked[: len(self.w)], stacked[len(self.w) :] / _CURRENT_SHARE
        rows, numbers = self.rows[kept], self.numbers[kept]
        return replace(
            self, rows=rows, numbers=numbers, w=w, lag=w - average, inverse=kept_inverse, inverse_age=age
        )

    def _full_inverse(self, kernel: Kernel) -> tuple[Inverse, int]:
        """Return the inverse kernel matrix of all the vectors, and its age. It extends the last one if it can."""
        prepared, age = validated.prepare(kernel, self.rows), self.inverse_age + 1
        if self.inverse is not None and len(self.inverse) < len(self.numbers) and age < _FRESH_INVERSE_EVERY:
            new_rows = prepared.matrix(self.rows[len(self.inverse) :]) + self.offset
            if (extended := Inverse.extended(self.inverse, new_rows)) is not None:
                return extended, age
        return Inverse.of(prepared.matrix(self.rows) + self.offset), 0


def mixed(parts: Sequence[Support], shares: Sequence[float], rows_seen: int) -> Support:
    """Return the weighted sum of several models, on all their vectors. Project it to get back within a budget."""
    w = np.hstack([share * part.w for part, share in zip(parts, shares, strict=True)])
    lag = np.hstack([share * part.lag for part, share in zip(parts, shares, strict=True)])
    rows, numbers = stack([part.rows for part in parts]), np.concatenate([part.numbers for part in parts])
    bias = np.asarray(shares) @ np.array([part.bias for part in parts])
    return Support(rows, numbers, w, lag, bias, parts[0].offset, rows_seen)
