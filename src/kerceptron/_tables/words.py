"""Users' text in messages, terminals and spreadsheets, where it must stay text."""

import math
import re
from collections.abc import Mapping, Sequence
from typing import Any

from kerceptron._columns.messages import counted as counted
from kerceptron._columns.messages import listing as listing
from kerceptron._terminal import printable

_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?")


def is_number(text: str) -> bool:
    return _NUMBER.fullmatch(text) is not None


def column_listing(names: list[str], most: int) -> str:
    """
    >>> column_listing(["1", "2", "7"], most=2)
    '3 numbered features, from 1 to 7'
    """
    if len(names) > most and all(map(str.isdecimal, names)):
        return f"{len(names):,} numbered features, from {names[0]} to {names[-1]}"
    return listing(names, most)


def quantity(value: float, unit: float) -> str:
    """Return a number with as many decimals as give `unit` four significant digits.

    >>> quantity(23456.7, 23456.7), quantity(0.0123, 4.5)
    ('23,457', '0.012')
    """
    if not 1e-6 < unit < 1e12:
        return f"{value:.4g}"
    return f"{value:z,.{max(0, 3 - math.floor(math.log10(unit)))}f}"


def model_words(model: Mapping[str, Any]) -> str:
    settings = [f"{name}={x:.4g}" if isinstance(x, float) else f"{name}={x}" for name, x in model.items()]
    return ", ".join([model["estimator"], *settings[1:]])


def relevance_words(relevance: Mapping[str, float], most: int) -> str:
    return ", ".join(f"{listing([name])} {share:.0%}" for name, share in list(relevance.items())[:most])


def fact_lines(facts: Mapping[str, object]) -> str:
    """Return one line for each fact that has a value."""
    width = max(len(name) for name, value in facts.items() if value) + 2
    return "\n".join(f"{name:<{width}}{printable(str(value))}" for name, value in facts.items() if value)


def align(table: Sequence[Sequence[str]]) -> str:
    """Return the table as lines, with the first column to the left and the others to the right."""
    cells = [[printable(cell) for cell in row] for row in table]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    lines = ([row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:])] for row in cells)
    return "\n".join("  ".join(line).rstrip() for line in lines)


def spreadsheet_text(cell: str) -> str:
    """A spreadsheet runs a cell that starts like a formula, unless an apostrophe comes first.

    >>> [spreadsheet_text(cell) for cell in ("=1+1", "-1", "-a", "<=50K")]
    ["'=1+1", '-1', "'-a", '<=50K']
    """
    looks_like_formula = len(cell) > 1 and cell.startswith(("=", "+", "-", "@", "\t", "\r"))
    return f"'{cell}" if looks_like_formula and not is_number(cell) else cell
