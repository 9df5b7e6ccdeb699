"""Telling a file's form from its content."""

from collections.abc import Sequence
from typing import Any

from kerceptron._reading.libsvm import LibsvmSource
from kerceptron._reading.options import ReadOptions
from kerceptron._reading.source import TableSource


def open_table(
    data: Any, options: ReadOptions | None = None, *, expected: Sequence[str] = ()
) -> TableSource | LibsvmSource:
    """Open a path, "-" for standard input, or a pandas DataFrame. Use the result in a `with` block.

    `expected` is `source.columns` of the file that a model learned from. It settles whether a later file
    has a header, even one of a single row, and columns that differ from those names only in case or
    spacing take the expected spelling.
    """
    raise NotImplementedError
