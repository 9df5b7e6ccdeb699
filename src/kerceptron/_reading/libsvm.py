"""LIBSVM files: a label, then index:value pairs."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from kerceptron._reading.categories import Categories
from kerceptron._reading.source import Source


@dataclass(frozen=True)
class SparseRows:
    """Rows with their indices as written. A model stores `base` and `width` from its training file."""

    name: str
    labels: Categories
    """A line without a label has a gap."""
    row_numbers: np.ndarray

    def __len__(self) -> int:
        return len(self.row_numbers)

    @property
    def base(self) -> int:
        """--index-base if it was given; otherwise 0 if index 0 occurs in these rows, else 1."""
        raise NotImplementedError

    def width(self, base: int) -> int:
        """The features that these rows need."""
        raise NotImplementedError

    def matrix(self, base: int, width: int) -> tuple[Any, int]:
        """A float64 CSR matrix of `width` columns, and how many values beyond them were left out.

        An index below `base` is a ValueError.
        """
        raise NotImplementedError


class LibsvmSource(Source):
    def chunks(self, rows: int | None = None) -> Iterator[SparseRows]:
        """As `TableSource.chunks`."""
        raise NotImplementedError

    def read(self) -> SparseRows:
        raise NotImplementedError
