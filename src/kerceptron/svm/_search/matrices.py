"""Whole kernel matrices of one set of rows, for one gamma after another."""

import numpy as np

from kerceptron._core.functions.expansion import choose_precision
from kerceptron._runtime.errors import KernelOverflowError
from kerceptron._runtime.threads import for_ranges
from kerceptron.kernels import Kernel, _engine
from kerceptron.kernels import _validated as validated
from kerceptron.kernels._engine import Formula, Matrix, formulas
from kerceptron.kernels._engine.rows import apply_profile
from kerceptron.kernels._inputs import cast

# The walk looks at a gamma and its two neighbours.
_MOST_KEPT = 3
# A block of this many values stays in a core's own cache between its copy and its profile.
_BLOCK_VALUES = 2**16


class Matrices:
    """Keeps up to `room` float32 matrices. The distances or dot products beneath them are computed once."""

    def __init__(self, kernel: Kernel, X: Matrix, cache_bytes: float) -> None:
        self.room = int(np.clip(cache_bytes / (4 * X.shape[0] ** 2) - 1, 0, _MOST_KEPT))
        self._kept: dict[float, np.ndarray] = {}
        if self.room:
            formula, X = validated.formula_of(kernel), cast(X, choose_precision(kernel, X, 1e-6))
            rows = _engine.prepare(Formula(formula.metric, formulas.identity), X) if formula else None
            with np.errstate(over="ignore"):  # Whoever uses an infinite value finds that out.
                self._totals = (rows or validated.prepare(kernel, X)).matrix(X).astype(np.float32, copy=False)

    def of(self, kernel: Kernel) -> np.ndarray | None:
        """Return the kernel's matrix, valid until `room` others are asked for; or None if it does not fit."""
        if not self.room:
            return None
        if (formula := validated.formula_of(kernel)) is None:
            return self._totals
        if (K := self._kept.pop(formula.gamma, None)) is None:
            is_full = len(self._kept) == self.room
            K = self._kept.pop(next(iter(self._kept))) if is_full else np.empty_like(self._totals)

            def fill(start: int, stop: int) -> None:
                K[start:stop] = self._totals[start:stop]
                apply_profile(formula, K[start:stop])

            try:
                for_ranges(fill, len(K), len(K) / 2, most=_BLOCK_VALUES // len(K) + 1)
            except KernelOverflowError:
                return None
        self._kept[formula.gamma] = K
        return K
