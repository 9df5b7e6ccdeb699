"""Users' text in messages, terminals and spreadsheets, where it must stay text."""

import math
import re
import sys
import warnings
from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from kerceptron._runtime.terminal import printable

_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?")
_LONGEST = 60


def shortened(text: str, most: int | None) -> str:
    return text if most is None or len(text) <= most else text[: most - 1] + "…"


def quoted(text: str) -> str:
    """Return the text cut short, with control characters escaped, so that a terminal shows it as text."""
    return listing([text.strip()])


def listing(names: Iterable[str], most: int = 12, longest: int | None = _LONGEST) -> str:
    """Return the names, quoted and cut short, with a count of those beyond the first `most`.

    >>> listing(["a", "b", "c"], most=2)
    "'a', 'b' and 1 more"
    """
    names = list(names)
    shown = ", ".join(repr(shortened(name, longest)) for name in names[:most])
    return shown if len(names) <= most else f"{shown} and {len(names) - most:,} more"


def counted(count: int, noun: str) -> str:
    """Return the count with its noun, in the singular or the plural.

    >>> counted(1, "row"), counted(1200, "row")
    ('1 row', '1,200 rows')
    """
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def warn_caller(notices: Iterable[str]) -> None:
    """Raise a warning for each notice, at the nearest line outside this package."""
    for notice in notices:
        frame, level = sys._getframe(), 1
        while frame.f_back and frame.f_globals.get("__name__", "").startswith("kerceptron."):
            frame, level = frame.f_back, level + 1
        warnings.warn(notice, stacklevel=level)


class Private(str):
    """A notice that may quote a cell, an extreme or a path. A page, which is passed on, shows only its `summary`."""

    summary: str | None = None


def private(notices: Iterable[str], summary: str | None = None) -> list[str]:
    """Mark notices for the terminal alone. Those of the readers and of the estimators all count as such."""
    marked = list(map(Private, notices))
    for notice in marked:
        notice.summary = summary
    return list(marked)


def is_number(text: str) -> bool:
    return _NUMBER.fullmatch(text) is not None


def column_listing(names: list[str], most: int) -> str:
    """Return up to `most` names in full, since cut ones could look alike, or only the range of more numbered ones.

    >>> column_listing(["1", "2", "7"], most=2)
    '3 numbered features, from 1 to 7'
    """
    if len(names) > most and all(map(str.isdecimal, names)):
        return f"{len(names):,} numbered features, from {names[0]} to {names[-1]}"
    return listing(names, most, longest=None)


def quantity(value: float, unit: float) -> str:
    """Return a number with as many decimals as give `unit` four significant digits.

    >>> quantity(23456.7, 23456.7), quantity(0.0123, 4.5)
    ('23,457', '0.012')
    """
    if not 1e-6 < unit < 1e12:
        return f"{value:.4g}"
    return f"{value:z,.{max(0, 3 - math.floor(math.log10(unit)))}f}"


def value_words(values: np.ndarray, kind: str) -> list[str]:
    """Return numbers, or dates in seconds since 1970, in as few digits as tell them apart.

    >>> value_words(np.array([0.123456, 2024]), "number"), value_words(np.array([0, 86_400.0]), "date")
    (['0.1235', '2024'], ['1970-01-01', '1970-01-02'])
    """
    if kind == "date":
        moments, days = values.astype("M8[s]"), values.astype("M8[s]").astype("M8[D]")
        return list(map(str, days if (moments == days).all() else moments))
    for digits in range(4, 18):
        words = [f"{x:.0f}" if 1000 <= abs(x) < 1e15 and digits == 4 else f"{x:.{digits}g}" for x in values]
        if len(set(words)) == len(words):
            break
    return words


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
    """Return the cell, with an apostrophe in front if a spreadsheet would run it as a formula.

    >>> [spreadsheet_text(cell) for cell in ("=1+1", "-1", "-a", "<=50K")]
    ["'=1+1", '-1', "'-a", '<=50K']
    """
    looks_like_formula = len(cell) > 1 and cell.startswith(("=", "+", "-", "@", "\t", "\r"))
    return f"'{cell}" if looks_like_formula and not is_number(cell) else cell
