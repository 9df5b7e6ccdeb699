"""LIBSVM files: a label, then index:value pairs."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from kerceptron._reading import limits
from kerceptron._reading.categories import Categories
from kerceptron._reading.messages import quoted
from kerceptron._reading.source import Source
from kerceptron._reading.streams import Lines

_PAIR = r"[0-9]{1,30}+:[-+.0-9eE]++"
_LINE = re.compile(rf"\s*+(?:([^\s:,]++)(?:\s++|$))?(?:qid:\S++\s*+)?((?:{_PAIR}(?:\s++|$))*+)")
_LINE_START = re.compile(r"\s*+(?:(?:[^\s:;,]++|[0-9,]++)\s++)?(?:qid:\S++\s++)?[0-9]++:[^\s:;,]++(?:\s|$)")
_LABEL_ALONE = re.compile(r"\s*+[-+.0-9]++\s*+")


@dataclass(frozen=True, eq=False)
class SparseRows:
    """Rows with their indices as written. A model stores `base` and `width` from its training file."""

    name: str
    labels: Categories
    """A line without a label has a gap."""
    row_numbers: np.ndarray
    written: Any
    """A CSR matrix in which each value's column is its index in the file."""
    given_base: int | None = None

    def __len__(self) -> int:
        return len(self.row_numbers)

    @property
    def nbytes(self) -> int:
        return self.written.data.nbytes + self.written.indices.nbytes + 3 * self.row_numbers.nbytes

    @property
    def base(self) -> int:
        """--index-base if it was given; otherwise 0 if index 0 occurs in these rows, else 1."""
        return int(self.written.indices.all()) if self.given_base is None else self.given_base

    def width(self, base: int) -> int:
        """The features that these rows need."""
        return int(self.written.indices.max(initial=base)) + 1 - base

    def matrix(self, base: int, width: int) -> tuple[Any, int]:
        """A float64 CSR matrix of `width` columns, and how many values beyond them were left out.

        An index below `base` is a ValueError.
        """
        indices, starts = self.written.indices - base, self.written.indptr
        if (below := np.flatnonzero(indices < 0)).size:
            row = self.row_numbers[np.searchsorted(starts, below[0], side="right") - 1]
            raise ValueError(
                f"{self.name}, row {row}: found index 0, but the features are counted from 1. "
                "If they start at 0, train with --index-base 0."
            )
        kept = indices < width
        starts = np.concatenate([[0], np.cumsum(kept)])[starts]
        return _csr(self.written.data[kept], indices[kept], starts, width), int((~kept).sum())

    def take(self, rows: np.ndarray | slice) -> "SparseRows":
        """Some of the rows, by positions, mask or slice."""
        labels = Categories.from_cells(self.labels.strings()[rows].tolist())
        return replace(self, labels=labels, row_numbers=self.row_numbers[rows], written=self.written[rows])

    @staticmethod
    def join(parts: Sequence["SparseRows"]) -> "SparseRows":
        from scipy.sparse import vstack

        return replace(
            parts[0],
            labels=Categories.from_cells(
                [label for part in parts for label in part.labels.strings().tolist()]
            ),
            row_numbers=np.concatenate([part.row_numbers for part in parts]),
            written=vstack([part.written for part in parts], format="csr"),
        )


class LibsvmSource(Source[SparseRows]):
    """Sparse rows with their labels, from `chunks` or `read`."""


def looks_like_libsvm(lines: list[str]) -> bool:
    lines = [text for line in lines if (text := line.partition("#")[0].strip())]
    with_pairs = sum(1 for line in lines if _LINE_START.match(line))
    return 2 * with_pairs >= max(1, sum(1 for line in lines if not _LABEL_ALONE.fullmatch(line)))


def parse_lines(batch: Lines, name: str, base: int | None = None) -> SparseRows:
    numbers, labels, bodies = [], [], []
    for number, line in enumerate(batch.lines, batch.first):
        line = line.partition("#")[0]
        if not line or line.isspace() or line.startswith("```"):
            continue
        if not (parts := _LINE.fullmatch(line)):
            raise _fault(name, number, line)
        numbers.append(number)
        labels.append(parts[1] or "")
        bodies.append(parts[2])
    starts = np.cumsum([0, *(body.count(":") for body in bodies)])
    try:
        fields = np.fromiter(map(float, " ".join(bodies).replace(":", " ").split()), float, 2 * starts[-1])
        indices, values = fields[::2], fields[1::2].copy()
        if indices.max(initial=0) > limits.MAX_FEATURE_INDEX or not np.isfinite(values).all():
            raise ValueError
        written = _csr(values, indices.astype(np.int32), starts, limits.MAX_FEATURE_INDEX + 1)
        written.sum_duplicates()
        if written.nnz < len(indices):
            raise ValueError
    except ValueError:
        # The block is checked at once for speed, so only now is the line at fault looked for.
        number, body = next(line for line in zip(numbers, bodies, strict=True) if _problem(line[1].split()))
        raise _fault(name, number, body) from None
    return SparseRows(name, Categories.from_cells(labels), np.array(numbers, dtype=np.intp), written, base)


def _fault(name: str, number: int, line: str) -> ValueError:
    tokens = line.split()
    if ":" not in tokens[0] and "," in (label := tokens.pop(0)):
        problem = f"{quoted(label)} is a list of labels, and a row can have only one"
    else:
        problem = _problem(tokens[1:] if tokens and re.fullmatch(r"qid:\S+", tokens[0]) else tokens)
    return ValueError(f"{name}, row {number}: {problem}.")


def _problem(tokens: list[str]) -> str:
    seen = set()
    for token in tokens:
        digits, _, value = token.partition(":")
        if not re.fullmatch(_PAIR, token) or not _is_finite(value):
            return f"{quoted(token)} is not an index and a finite number, such as 3:0.5"
        if (index := int(digits)) > limits.MAX_FEATURE_INDEX:
            return f"the index {index} is above the limit of {limits.MAX_FEATURE_INDEX:,}"
        if index in seen:
            return f"the index {index} is repeated"
        seen.add(index)
    return ""


def _is_finite(text: str) -> bool:
    try:
        return math.isfinite(float(text))
    except ValueError:
        return False


def _csr(values: np.ndarray, indices: np.ndarray, starts: np.ndarray, width: int) -> Any:
    from scipy.sparse import csr_matrix

    return csr_matrix((values, indices, starts), shape=(len(starts) - 1, width))
