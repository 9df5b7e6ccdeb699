"""LIBSVM files: a label, then index:value pairs."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy.sparse import csr_matrix, vstack

from kerceptron._data.columns import Column
from kerceptron._data.columns.cells import TEXT
from kerceptron._data.columns.levels import category_of
from kerceptron._data.reading import limits
from kerceptron._data.reading.lines import Lines
from kerceptron._data.reading.source import Source
from kerceptron._data.words import quoted

_PAIR = re.compile(r"([0-9]{1,30}):([-+]?(?:[0-9]++\.?[0-9]*+|\.[0-9]++)(?:[eE][-+]?[0-9]++)?)")
# A label, a pair, and then another pair or nothing. A table's time of day passes for one pair.
_LINE_START = re.compile(
    r"\s*+(?:(?:[^\s:;,]++|[0-9,]++)\s++)?(?:qid:\S++\s++)?[0-9]++:[^\s:;,]++(?:\s++[0-9]++:|\s*+$)"
)
_LABEL_ALONE = re.compile(r"\s*+[-+.0-9]++\s*+")


@dataclass(frozen=True, eq=False)
class SparseRows:
    """Rows with their indices as written. A model stores `base` and `width` from its training file."""

    name: str
    written_labels: pa.Array
    row_numbers: np.ndarray
    written: csr_matrix
    """Each value's column is its index in the file."""
    given_base: int | None = None

    def __len__(self) -> int:
        return len(self.row_numbers)

    @cached_property
    def labels(self) -> Column:
        return category_of(self.written_labels)

    @property
    def nbytes(self) -> int:
        return self.written.data.nbytes + self.written.indices.nbytes + 3 * self.row_numbers.nbytes

    @property
    def base(self) -> int:
        """--index-base if it was given; otherwise 0 if index 0 occurs in these rows, else 1."""
        return int(self.written.indices.all()) if self.given_base is None else self.given_base

    def width(self, base: int) -> int:
        """Return the number of features that these rows need."""
        return int(self.written.indices.max(initial=base)) + 1 - base

    def matrix(self, base: int, width: int) -> tuple[csr_matrix, int]:
        """Return a float64 CSR matrix of `width` columns, and how many values beyond them were left out.

        An index below `base` is a ValueError.
        """
        if self.written.indices.min(initial=base) < base:
            row = self.row_numbers[self.written[:, :base].tocoo().row[0]]
            raise ValueError(
                f"{self.name}, row {row}: found index 0, but the features are counted from 1. "
                "If they start at 0, train with --index-base 0."
            )
        kept = self.written[:, base : base + width]
        return kept, self.written.nnz - kept.nnz

    def take(self, rows: np.ndarray | slice) -> "SparseRows":
        """Return some of the rows, by positions, mask or slice."""
        labels = self.written_labels.take(np.arange(len(self))[rows])
        return SparseRows(self.name, labels, self.row_numbers[rows], self.written[rows], self.given_base)

    @staticmethod
    def join(parts: Sequence["SparseRows"]) -> "SparseRows":
        labels = pa.concat_arrays([part.written_labels for part in parts])
        numbers, written = np.concatenate([p.row_numbers for p in parts]), vstack([p.written for p in parts])
        return SparseRows(parts[0].name, labels, numbers, written, parts[0].given_base)


class LibsvmSource(Source[SparseRows]):
    """Sparse rows with their labels, from `chunks` or `read`."""


def looks_like_libsvm(lines: list[str]) -> bool:
    lines = [text for line in lines if (text := line.partition("#")[0].strip())]
    if lines and ":" not in lines[0] and len(lines[0].split()) > 1:  # A header.
        return False
    with_pairs = sum(1 for line in lines if _LINE_START.match(line))
    return 2 * with_pairs >= max(1, sum(1 for line in lines if not _LABEL_ALONE.fullmatch(line)))


def parse_lines(block: Lines, name: str, base: int | None = None) -> SparseRows:
    lines = pc.split_pattern(pa.array([block.text], TEXT), "\n").values
    if any(sign in block.text for sign in "#`q"):
        lines = pc.replace_substring_regex(lines, r"#.*|^```.*|(?:^|\s)qid:[^\s#]+", "")
    lines = pc.utf8_trim_whitespace(lines)
    filled = np.flatnonzero(pc.binary_length(lines))
    tokens, numbers = pc.utf8_split_whitespace(lines.take(filled)), block.first + filled
    try:
        labels, written = _labels_and_pairs(tokens)
    except ValueError:
        # The block is checked at once for speed, so only now is the line at fault looked for.
        problems = zip(numbers, map(_problem, tokens.to_pylist()), strict=True)
        row, problem = next((row, problem) for row, problem in problems if problem)
        raise ValueError(f"{name}, row {row}: {problem}.") from None
    return SparseRows(name, labels, numbers, written, base)


def _labels_and_pairs(tokens: pa.ListArray) -> tuple[pa.Array, csr_matrix]:
    halves, starts = pc.split_pattern(tokens.values, ":"), tokens.offsets.to_numpy()
    places, sizes = halves.offsets.to_numpy(), halves.value_lengths().to_numpy()
    labelled = sizes[starts[:-1]] == 1
    labels = pc.if_else(labelled, tokens.values.take(starts[:-1]), "")
    pairs = places[:-1][sizes == 2]
    digits, values = halves.values.take(pairs), halves.values.take(pairs + 1).cast(pa.float64())
    wrong = np.any(pc.match_substring(labels, ",")) or not np.all(pc.ascii_is_decimal(digits))
    indices = np.array(digits.cast(pa.int32()))
    if wrong or len(pairs) + labelled.sum() < len(sizes) or indices.max(initial=0) > limits.MAX_FEATURE_INDEX:
        raise ValueError
    entries = (np.array(values), indices, starts - np.concatenate([[0], np.cumsum(labelled)]))
    written = csr_matrix(entries, shape=(len(labels), limits.MAX_FEATURE_INDEX + 1))
    written.sum_duplicates()
    if written.nnz < len(pairs) or not np.isfinite(written.data).all():
        raise ValueError
    return labels, written


def _problem(tokens: list[str]) -> str:
    """Return what is wrong with a line, in words, or "" if nothing is."""
    if ":" not in tokens[0] and "," in (label := tokens.pop(0)):
        return f"{quoted(label)} is a list of labels, and a row can have only one"
    seen = set()
    for token in tokens:
        if not (pair := _PAIR.fullmatch(token)) or not np.isfinite(float(pair[2])):
            return f"{quoted(token)} is not an index and a finite number, such as 3:0.5"
        if (index := int(pair[1])) > limits.MAX_FEATURE_INDEX:
            return f"the index {index} is above the limit of {limits.MAX_FEATURE_INDEX:,}"
        if index in seen:
            return f"the index {index} is repeated"
        seen.add(index)
    return ""
