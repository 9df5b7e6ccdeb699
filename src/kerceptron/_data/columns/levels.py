"""Telling which spellings stand for one level, within a column and between a column and a model."""

import re
from collections.abc import Collection, Mapping, Sequence
from functools import lru_cache

import numpy as np
import pyarrow as pa

from kerceptron._data.columns.cells import TEXT, distinct, write_cell
from kerceptron._data.columns.column import Column
from kerceptron._data.columns.dates import read_date
from kerceptron._data.columns.numerals import read_numeral
from kerceptron._data.columns.spelling import canonical, is_missing, tidy, without_case

UNKNOWN = -2
_BOOLEANS = {"true": "1", "false": "0"}
_CAPITALS = re.compile(r"[A-Z]{2,5}")


def category_of(cells: list[str] | pa.Array) -> Column:
    """Return the cells as a category, each level in its canonical spelling."""
    spellings, codes = distinct(pa.array(cells, TEXT))
    return Column.of_spellings("", list(map(canonical, spellings)), codes)


def merge_case(column: Column) -> Column:
    """Return the column with levels that differ only in case under their commonest spelling."""
    merged = commonest_spellings(dict(zip(column.levels, column.counts().tolist(), strict=True)))
    # Where the case is all that differs, as in the genotypes AA, Aa and aa, it is the information.
    return column.respelled(list(merged.values())) if len(set(merged.values())) > 1 else column


def commonest_spellings(counts: Mapping[str, int], known: Collection[str] = ()) -> dict[str, str]:
    """Return what each spelling becomes when case is ignored: one that is `known`, or else the commonest.

    Lower case wins a tie.
    """
    ranked = [*sorted(counts, key=lambda name: (counts[name], name)), *known]
    chosen, kept = {without_case(name): name for name in ranked}, set(known)
    return {name: name if name in kept else chosen[without_case(name)] for name in counts}


def find_levels(spellings: Collection[str], known: Sequence[str]) -> list[int]:
    """Return each spelling's position in `known`, or UNKNOWN. An exact match comes before any other."""
    exact = {level: position for position, level in enumerate(known)}
    inexact = [text for text in spellings if text not in exact]
    found = exact | dict(zip(inexact, _find_alike(inexact, known), strict=True))
    return [found[text] for text in spellings]


def recode(column: Column, known: Sequence[str]) -> np.ndarray:
    """Return each row's position in `known`: -1 where it is missing, and UNKNOWN where it has none."""
    return np.array([*find_levels(column.levels, known), -1], np.intp)[column.values]


def spelled_as(column: Column, known: Sequence[str]) -> Column:
    """Return the column with the levels that `known` has in its spelling. The others keep their own."""
    places = zip(find_levels(column.levels, known), column.levels, strict=True)
    return column.respelled([level if place == UNKNOWN else known[place] for place, level in places])


def is_na_a_level(spellings: list[str]) -> bool:
    """Return whether NA is a value: it stands among codes such as EU, or the column leaves its gaps blank."""
    cells = set(map(str.strip, spellings))
    is_among_others = "NA" in cells and not cells <= {"", "NA"}
    return is_among_others and ("" in cells or all(map(_CAPITALS.fullmatch, cells)))


def read_levels(spellings: list[str], known: Sequence[str], keep_na: bool) -> list[str]:
    """Return the canonical spelling of each cell, but for a cell that is `known` just as it is written.

    A word such as NA becomes "", unless it is known in some spelling or `keep_na` is set.
    """
    exact, levels = set(known), []
    for cell in spellings:
        written = cell if cell in exact else cell.strip()
        level = written if written in exact else canonical(cell, keep_na)
        if not level and tidy(cell):
            (place,) = _find_alike([cell], known)
            level = tidy(cell) if place != UNKNOWN and is_missing(known[place].strip("'")) else ""
        levels.append(level)
    return levels


def _find_alike(spellings: list[str], known: Sequence[str]) -> list[int]:
    """Return each spelling's position in `known`: by its canonical form without case, or else by its meaning."""
    index = _index(tuple(known)) if spellings else {}
    return [index.get(text, index.get(_meaning(text), UNKNOWN)) for text in map(_folded, spellings)]


# A service asks about one row at a time, and a model may know thousands of levels.
@lru_cache(maxsize=256)
def _index(known: tuple[str, ...]) -> dict[str, int]:
    # Older models keep the quotes of a file that had single ones.
    quoted = {_folded(level[1:-1]): j for j, level in enumerate(known) if level[:1] == level[-1:] == "'"}
    folded = quoted | {_folded(level): position for position, level in enumerate(known)}
    return {_meaning(text): position for text, position in folded.items()} | folded


def _folded(level: str) -> str:
    return without_case(canonical(level, keep_na=True))


def _meaning(text: str) -> str:
    """Return what the spellings of one typed value share, such as true and 1, 0:01:30 and 90, or two of a date."""
    if (written := read_date(text)) and len(written.readings) == 1:
        return f"\0{written.readings}"
    if ":" in text and (clock := read_numeral(text)):
        return write_cell(clock.readings["."])
    if text.startswith(("(", "[")):  # pandas may write the bin (0, 2] as (0.0, 2.0].
        return text.replace(".0,", ",").replace(".0]", "]").replace(".0)", ")")
    return _BOOLEANS.get(text, text)
