"""Users' text in messages, terminals and spreadsheets, where it must stay text."""

import re
from collections.abc import Iterable

_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?")


def is_number(text: str) -> bool:
    return _NUMBER.fullmatch(text) is not None


def listing(names: Iterable[str], most: int = 12) -> str:
    """
    >>> listing(["a", "b", "c"], most=2)
    "'a', 'b' and 1 more"
    """
    names = list(names)
    shown = ", ".join(repr(name if len(name) <= 60 else name[:59] + "…") for name in names[:most])
    return shown if len(names) <= most else f"{shown} and {len(names) - most:,} more"


def column_listing(names: list[str], most: int) -> str:
    """
    >>> column_listing(["1", "2", "7"], most=2)
    '3 numbered features, from 1 to 7'
    """
    if len(names) > most and all(map(str.isdecimal, names)):
        return f"{len(names):,} numbered features, from {names[0]} to {names[-1]}"
    return listing(names, most)


def counted(count: int, noun: str) -> str:
    """
    >>> counted(1, "row"), counted(1200, "row")
    ('1 row', '1,200 rows')
    """
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def spreadsheet_text(cell: str) -> str:
    """A spreadsheet runs a cell that starts like a formula, unless an apostrophe comes first.

    >>> [spreadsheet_text(cell) for cell in ("=1+1", "-1", "-a", "<=50K")]
    ["'=1+1", '-1', "'-a", '<=50K']
    """
    looks_like_formula = len(cell) > 1 and cell.startswith(("=", "+", "-", "@", "\t", "\r"))
    return f"'{cell}" if looks_like_formula and not is_number(cell) else cell
