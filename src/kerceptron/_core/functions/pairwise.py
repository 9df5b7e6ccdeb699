"""A kernel expansion for each pair of classes, on shared support vectors."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Annotated, Self

import numpy as np
from scipy import sparse

from kerceptron._core.functions.expansion import FEW_ROWS, KernelExpansion
from kerceptron._core.functions.one_against_one import class_ranges, pairs_of_class
from kerceptron._runtime.saved import Array, Sizes, require, within
from kerceptron.kernels import Linear
from kerceptron.kernels import _validated as validated
from kerceptron.kernels._engine import Matrix


@dataclass(frozen=True, eq=False)
class PairwiseExpansion(KernelExpansion):
    """One output for each pair, with `dual` in the layout of `one_against_one`.

    Attributes
    ----------
    counts : how many of the vectors belong to each class.
    compressed : whether every pair weighs every vector, so that `dual` has a row for each pair.
    """

    saved_as = "pairwise"
    dual: Annotated[np.ndarray, Array("", "support vectors")]
    counts: Annotated[np.ndarray, Array("classes", dtypes="int32")] = field(kw_only=True)
    compressed: bool = False

    @property
    def has_row_for_each_pair(self) -> bool:
        return self.compressed or len(self.counts) == 2

    @cached_property
    def by_pair(self) -> sparse.csr_matrix:
        """The weights, of shape (n_pairs, n_vectors)."""
        if self.has_row_for_each_pair:
            return sparse.csr_matrix(self.dual)
        pairs = np.repeat(pairs_of_class(len(self.counts)), self.counts, axis=0)
        starts = np.arange(len(pairs) + 1) * len(self.dual)
        shape = len(self.intercept), len(pairs)
        return sparse.csc_matrix((self.dual.T.ravel(), pairs.ravel(), starts), shape).tocsr()

    @cached_property
    def coef(self) -> Matrix:
        return self.by_pair @ self.vectors

    @property
    def collapses(self) -> bool:
        """With many classes, the pairs' `coef` holds more numbers than the vectors and their weights."""
        if type(self.kernel) is not Linear or sparse.issparse(self.vectors):
            return type(self.kernel) is Linear
        return len(self.intercept) * self.vectors.shape[1] <= 2 * (self.vectors.size + self.dual.size)

    def _weighted_sums(self, values: np.ndarray) -> np.ndarray:
        if self.has_row_for_each_pair:
            return super()._weighted_sums(values)
        return np.asarray(self.by_pair @ values.T).T

    def _sums(self, X: Matrix, vectors: Matrix) -> np.ndarray:
        """Return each pair's weighted sum. A kernel value is computed once, for all the pairs of its vector's class."""
        if self.has_row_for_each_pair:
            return super()._sums(X, vectors)
        if X.shape[0] <= FEW_ROWS:  # A call for each class would cost more than its kernel values.
            return self._weighted_sums(validated.prepare(self.kernel, X).matrix(vectors).T)
        sums = np.zeros((len(self.intercept), X.shape[0]))
        groups = [
            (vectors[members], np.ascontiguousarray(self.dual[:, members].T))
            for members in class_ranges(self.counts)
        ]

        def add(start: int, stop: int) -> None:
            rows = validated.prepare(self.kernel, X[start:stop])
            for pairs, group in zip(pairs_of_class(len(self.counts)), groups, strict=True):
                sums[pairs, start:stop] += rows.apply(*group)

        validated.for_chunks(self.kernel, add, X, vectors.shape[0])
        return sums.T

    def reduced(self, kept: np.ndarray, dual: np.ndarray, intercept: np.ndarray) -> Self:
        labels = np.repeat(np.arange(len(self.counts)), self.counts)[kept]
        counts = np.bincount(labels, minlength=len(self.counts)).astype(np.int32)
        return replace(super().reduced(kept, dual, intercept), counts=counts, compressed=True)

    def check_loaded(self, sizes: Sizes) -> None:
        classes, vectors = len(self.counts), len(self.support)
        pairs = classes * (classes - 1) // 2
        require(0 < pairs == len(self.intercept), "has intercepts for another number of classes")
        rows = pairs if self.compressed else classes - 1
        require(len(self.dual) == rows, "has weights for another number of classes")
        counts_fit = within(self.counts, vectors + 1) and self.counts.sum() == vectors
        require(counts_fit, "has counts that do not add up to its support vectors")
        super().check_loaded(sizes)
