"""Users' data in messages: quoting it, listing it, and warning or failing on it."""

import sys
import warnings
from collections.abc import Iterable

_LONGEST = 60


def quoted(text: str) -> str:
    """Return the text cut short, with control characters escaped, so that a terminal shows it as text."""
    return listing([text.strip()])


def listing(names: Iterable[str], most: int = 12, longest: int | None = _LONGEST) -> str:
    """Return the names, quoted and cut short, with a count of those beyond the first `most`.

    >>> listing(["a", "b", "c"], most=2)
    "'a', 'b' and 1 more"
    """
    names = list(names)
    shown = ", ".join(
        repr(name if longest is None or len(name) <= longest else name[: longest - 1] + "…")
        for name in names[:most]
    )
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


class CellError(ValueError):
    """A fault in a cell, raised where only its text is known; the table adds the file, row and column."""

    def __init__(self, cell: str, problem: str) -> None:
        super().__init__(f"{quoted(cell)} {problem}")
        self.cell = cell


class StrayCellError(CellError):
    """A cell that is no number or date at all, as opposed to one that can be read in two ways."""

    def __init__(self, cell: str, kind: str = "number") -> None:
        what = "date" if kind == "date" else "finite number"
        super().__init__(
            cell, f"is not a {what} like the rest of its column. Correct the cell, or leave it empty."
        )
