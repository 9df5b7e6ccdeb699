"""The matrix from the model's coefficients to the rows' scores, which is never formed whole."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from scipy import sparse

from kerceptron._learned.fit.bases import MONOTONE_KINDS
from kerceptron._runtime.threads import for_each

# Products run on chunks of about so many values. They are the same for any number of threads, and so are sums.
_CHUNK_VALUES = 2**21
_CORRELATION_ROWS = 500


@dataclass(frozen=True, eq=False)
class Part:
    """Some coefficients, whose columns of the design are `matrix @ transform`.

    Attributes
    ----------
    matrix, transform : dense or sparse. A transform of None is the identity.
    blocks : each coefficient's block, from 0. A block's coefficients share a prior variance.
    kinds : each block's kind. The variances of one kind are pulled together.
    """

    matrix: Any
    transform: Any
    blocks: np.ndarray
    kinds: list[str]

    @cached_property
    def _chunks(self) -> list[tuple[slice, Any]]:
        if sparse.issparse(self.matrix):
            return [(slice(None), self.matrix)]
        step = max(64, _CHUNK_VALUES // max(1, self.matrix.shape[1]))
        spans = (slice(start, start + step) for start in range(0, len(self.matrix), step))
        return [(rows, self.matrix[rows]) for rows in spans]

    @cached_property
    def _transposes(self) -> tuple[list[Any], Any]:
        """Transposing a sparse matrix takes longer than a small product with it."""
        return [chunk.T for _, chunk in self._chunks], None if self.transform is None else self.transform.T

    def transformed(self, u: np.ndarray) -> np.ndarray:
        return (
            u
            if self.transform is None
            else np.asarray(self.transform @ u.astype(self.transform.dtype), float)
        )

    def add_scores(self, u: np.ndarray, scores: np.ndarray) -> None:
        weights = self.transformed(u).astype(self.matrix.dtype, copy=False)

        def add(chunk: tuple[slice, Any]) -> None:
            scores[chunk[0]] += chunk[1] @ weights

        for_each(add, self._chunks)

    def gradient(self, of_scores: np.ndarray) -> np.ndarray:
        of_scores = of_scores.astype(self.matrix.dtype, copy=False)
        transposes, back = self._transposes
        pairs = [(chunk, of_scores[rows]) for chunk, (rows, _) in zip(transposes, self._chunks, strict=True)]
        total = np.sum(for_each(lambda pair: pair[0] @ pair[1], pairs), axis=0, dtype=float)
        return np.asarray(total if back is None else back @ total.astype(back.dtype), float)

    def dense_rows(self, rows: np.ndarray, dtype: np.dtype) -> np.ndarray:
        values = self.matrix[rows]
        if self.transform is None:
            return np.asarray(values, dtype)
        return np.asarray(values.astype(dtype, copy=False) @ self._dense_transform.astype(dtype, copy=False))

    @cached_property
    def _dense_transform(self) -> np.ndarray:
        return np.asarray(self.transform.toarray() if sparse.issparse(self.transform) else self.transform)


@dataclass(frozen=True, eq=False)
class Design:
    """The parts side by side. The last, `wide`, is sparse and too large for a dense Hessian."""

    narrow: tuple[Part, ...]
    wide: Part

    def with_kernel(self, part: Part) -> Self:
        """Return the design with the kernel's part, after the other narrow ones."""
        return replace(self, narrow=(*self.narrow, part))

    @property
    def kernel(self) -> Part | None:
        return self.narrow[-1] if self.narrow[-1].kinds == ["kernel"] else None

    @property
    def kernel_span(self) -> slice:
        """The kernel's coefficients, or the place where they would be."""
        return self.spans[-2] if self.kernel else slice(self.spans[-1].start, self.spans[-1].start)

    @property
    def parts(self) -> tuple[Part, ...]:
        return *self.narrow, self.wide

    @cached_property
    def spans(self) -> list[slice]:
        """Each part's coefficients."""
        ends = np.cumsum([len(part.blocks) for part in self.parts]).tolist()
        return list(map(slice, [0, *ends], ends))

    @cached_property
    def blocks(self) -> np.ndarray:
        firsts = np.cumsum([0, *(len(part.kinds) for part in self.parts)])
        return np.concatenate([first + part.blocks for first, part in zip(firsts, self.parts, strict=False)])

    @cached_property
    def kinds(self) -> np.ndarray:
        return np.array([kind for part in self.parts for kind in part.kinds])

    @cached_property
    def is_bounded(self) -> np.ndarray:
        """Which coefficients may not be negative."""
        return np.asarray(np.isin(self.kinds, MONOTONE_KINDS)[self.blocks])

    @cached_property
    def line_copies(self) -> np.ndarray:
        """The sum of each line's squared correlations with all lines, beyond chance: from 1 to their number."""
        lines = self.narrow[0].matrix[:: 1 + len(self.narrow[0].matrix) // _CORRELATION_ROWS, 1:]
        lines = lines - lines.mean(axis=0)
        lines /= np.linalg.norm(lines, axis=0) + 1e-30
        copies = np.maximum(((lines.T @ lines) ** 2).sum(axis=0) - lines.shape[1] / len(lines), 1)
        return np.asarray(copies[: np.sum(self.kinds == "line")])  # Principal axes are one block.

    def dense_rows(self, rows: np.ndarray, dtype: np.dtype) -> np.ndarray:
        """Return these rows of the narrow parts."""
        return np.hstack([part.dense_rows(rows, dtype) for part in self.narrow if len(part.blocks)])

    def scores(self, u: np.ndarray) -> np.ndarray:
        scores = np.zeros((self.wide.matrix.shape[0], u.shape[1]))
        for part, span in zip(self.parts, self.spans, strict=True):
            if len(part.blocks):
                part.add_scores(u[span], scores)
        return scores

    def gradient(self, of_scores: np.ndarray) -> np.ndarray:
        return np.vstack([part.gradient(of_scores) for part in self.parts if len(part.blocks)])
