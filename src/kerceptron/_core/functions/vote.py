"""The voted perceptron: every past model answers, weighted by how long it survived."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Annotated

import numpy as np

from kerceptron._core.functions.base import Function
from kerceptron._core.functions.expansion import KernelExpansion
from kerceptron._core.functions.linear import LinearFunction
from kerceptron._runtime.compile import compiled
from kerceptron._runtime.saved import Array, Indices, RowMatrix, Sizes, require, within
from kerceptron.kernels import Kernel, Linear
from kerceptron.kernels import _validated as validated
from kerceptron.kernels._engine import Matrix
from kerceptron.kernels._inputs import cast, same_layout

_ROWS_AT_ONCE = 256


@dataclass(frozen=True)
class Updates:
    """For each mistake in turn: how many rows came before it, its row, and its step for each output."""

    times: Annotated[np.ndarray, Indices("updates")]
    rows: Annotated[np.ndarray, Indices("updates")]
    steps: Annotated[np.ndarray, Array("updates", "outputs")]

    @classmethod
    def joined(cls, parts: Sequence["Updates"]) -> "Updates":
        columns = zip(*((part.times, part.rows, part.steps) for part in parts), strict=True)
        return cls(*map(np.concatenate, columns))


@dataclass(frozen=True)
class Voters:
    """Every past model, as the updates that led to it. `updates.rows` counts among the missed rows.

    Only a linear model has `first_w` and `missed_rows`. A kernel model starts from zero, and its missed
    rows are its support vectors.
    """

    updates: Updates
    first_bias: Annotated[np.ndarray, Array("outputs")]
    bias_input: float
    joint: bool
    first_w: Annotated[np.ndarray | None, Array("outputs", "features")] = None
    missed_rows: Annotated[Matrix, RowMatrix("missed rows")] = None

    def regrouped(self, mixing: np.ndarray) -> "Voters":
        """Return them with new outputs, each a signed copy of an old one or zeros."""
        # A score of 0 votes yes, and no past model should vote for a class that it had never seen.
        return replace(
            self,
            updates=replace(self.updates, steps=self.updates.steps @ mixing.T),
            first_bias=np.where(mixing.any(axis=1), mixing @ self.first_bias, -np.finfo(np.float64).tiny),
            first_w=None if self.first_w is None else mixing @ self.first_w,
        )


@dataclass(frozen=True, eq=False)
class Vote(Function):
    """Each past model's answer, times the share of `rows_seen` that it survived. `average` is their mean."""

    saved_as = "vote"
    average: LinearFunction | KernelExpansion
    voters: Voters
    rows_seen: int

    @property
    def intercept(self) -> np.ndarray:  # type: ignore[override]
        return self.average.intercept

    @property
    def expansion(self) -> KernelExpansion | None:
        return self.average.expansion

    def check_rows(self, X: Matrix) -> Matrix:
        return self.average.check_rows(X)

    def scores(self, X: Matrix) -> np.ndarray:
        if (expansion := self.expansion) is not None:
            return expansion.against_vectors(X, lambda X, missed: self._votes(expansion.kernel, X, missed))
        return self._votes(Linear(), *same_layout(cast(X, np.float64), self.voters.missed_rows))

    def _votes(self, kernel: Kernel, X: Matrix, missed: Matrix) -> np.ndarray:
        voters, updates = self.voters, self.voters.updates
        votes = np.zeros((X.shape[0], len(voters.first_bias)))
        votes += voters.first_bias if voters.first_w is None else X @ voters.first_w.T + voters.first_bias
        joint = voters.joint and len(voters.first_bias) > 1
        history = updates.times, updates.rows, updates.steps, self.rows_seen, voters.bias_input, joint

        def tally(first: int, last: int) -> None:
            for row in range(first, last, _ROWS_AT_ONCE):
                some = slice(row, min(row + _ROWS_AT_ONCE, last))
                K = validated.prepare(kernel, X[some]).matrix(missed)
                votes[some] = _tally(K, np.array(votes[some].T, order="C"), *history).T

        validated.for_chunks(kernel, tally, X, missed.shape[0] + len(updates.times))
        return votes / max(1, self.rows_seen)

    def check_loaded(self, sizes: Sizes) -> None:
        voters, is_linear = self.voters, self.expansion is None
        is_whole = is_linear == (voters.first_w is not None) == (voters.missed_rows is not None)
        require(is_whole, "has only part of its vote")
        missed = sizes["support vectors"] if voters.missed_rows is None else voters.missed_rows.shape[0]
        require(within(voters.updates.rows, missed), "has a vote on a row that it does not hold")


@compiled()
def _tally(
    K: np.ndarray,
    sums: np.ndarray,
    times: np.ndarray,
    rows: np.ndarray,
    steps: np.ndarray,
    end: int,
    bias_input: float,
    joint: bool,
) -> np.ndarray:
    """Return the votes of all past models, each times the rows that it survived, in the shape of `sums`.

    `K[i, j]` compares missed row i with row j to be scored, whose scores under the first model are `sums[:, j]`.
    """
    outputs, count = sums.shape
    votes, b, since = np.zeros((outputs, count)), np.zeros(outputs), np.zeros(outputs, np.int64)
    for update in range(len(times) + 1):
        over = update == len(times)
        now = end if over else times[update]
        if joint:
            for column in range(count):
                best = 0
                for output in range(1, outputs):
                    if sums[output, column] + b[output] > sums[best, column] + b[best]:
                        best = output
                votes[best, column] += now - since[0]
            since[0] = now
        for output in range(outputs):
            step = 0.0 if over else steps[update, output]
            if not joint and (over or step != 0):
                survived, bias = float(now - since[output]), b[output]
                for column in range(count):
                    votes[output, column] += survived if sums[output, column] + bias >= 0 else -survived
                since[output] = now
            if step != 0:
                row = rows[update]
                b[output] += step * bias_input
                for column in range(count):
                    sums[output, column] += step * K[row, column]
    return votes
