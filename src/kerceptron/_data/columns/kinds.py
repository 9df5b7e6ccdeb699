"""The rules that tell numbers, dates, categories and free text apart, from a column's distinct cells."""

import re
from collections import Counter
from collections.abc import Sequence

import numpy as np

from kerceptron._data.columns import numerals
from kerceptron._data.columns.cells import StrayCellError
from kerceptron._data.columns.column import ColumnType
from kerceptron._data.columns.dates import SERIAL, ZERO_DATE, read_date
from kerceptron._data.columns.numerals import is_missing_number, read_numeral, read_shorthand
from kerceptron._data.columns.spelling import is_missing

# A cell's form is one of these, or "#" followed by a number's unit.
_WORD, _DATE, _PLAIN = "word", "date", "#"
_SEASON = re.compile(r"[0-9]{2}([0-9]{2})[-/]([0-9]{2})")
_FRACTION = re.compile(r"[0-9][.,][0-9]")
# With no more distinct values than this, even long phrases are categories.
_FEW_LEVELS = 30
# With no more distinct values than this, numbers may as well be levels, such as 0, +, ++ or 4K, 8K.
_FEW_VALUES = 10


def find_type(counts: dict[str, int], forgiving: bool) -> ColumnType:
    """Return what a column holds, given how many rows hold each distinct cell. The rest is as in `Table.infer`."""
    filled = (cell for cell in counts if not (is_missing_number(cell) or ZERO_DATE.fullmatch(cell)))
    if not (forms := {cell: _form(cell) for cell in filled}):
        return ColumnType("empty" if all(map(is_missing, counts)) else "category")
    strings = ColumnType(kind_of_strings(list(forms), sum(counts[cell] for cell in forms)))
    if all(map(_is_season, forms)):
        return strings
    words, plain = _of_form(forms, _WORD), _of_form(forms, _PLAIN)
    marks, shorthand = set(filter(numerals.GAP_MARK.fullmatch, words)), _shorthand_forms(words, plain)
    # Letters are flags beside plain numbers or Eurostat's colon. Alone, or beside another unit, they are a unit.
    units = {cell: form[1:] for cell, form in forms.items() if form not in (_WORD, _DATE, _PLAIN)}
    if (plain or any(":" in mark for mark in marks)) and all(map(numerals.FLAGS.fullmatch, units.values())):
        shorthand |= dict.fromkeys(units, _PLAIN)
    has_many_values = len(forms) - len(words) + len(shorthand.keys() & words) > _FEW_VALUES
    if has_many_values or any(map(_FRACTION.search, plain)):
        forms = {cell: form for cell, form in (forms | shorthand).items() if cell not in marks}
    forms, rows = _with_lost_formats(forms, counts), Counter[str]()
    for cell, form in forms.items():
        rows[form] += counts[cell]
    usual = rows.most_common(1)[0][0]
    values, strays = _of_form(forms, usual), [cell for cell, form in forms.items() if form != usual]
    if usual == _WORD or not _are_slips(strays, values, counts):
        return strings
    # Beside 1:02:03, the cell 59:30 may be minutes and seconds, or hours and minutes.
    if usual == _PLAIN + numerals.CLOCK and len({cell.count(":") for cell in values}) > 1:
        return strings
    if (strays := [cell for cell in strays if cell not in marks]) and not forgiving:
        raise StrayCellError(strays[0], usual)
    if usual == _DATE:
        return ColumnType("date", has_strays=bool(strays))
    has_shorthand = not shorthand.keys().isdisjoint(values)
    return ColumnType("number", unit=usual[1:] or None, has_strays=bool(strays), has_shorthand=has_shorthand)


def kind_of_strings(levels: Sequence[str], rows: int) -> str:
    """Return "text" for many distinct phrases of several words, and "category" for other strings."""
    if len(levels) <= _FEW_LEVELS:
        return "category"
    words = np.mean([len(level.split()) for level in levels[:: 1 + len(levels) // 1000]])
    return "text" if words >= (1.5 if 2 * len(levels) > rows else 4) else "category"


def seldom_repeat(levels: int, rows: int) -> bool:
    """Return whether most rows have a level of their own, so that a category could learn nothing from them."""
    return levels == rows >= 5 or levels > max(20, rows / 2)


def _form(cell: str) -> str:
    if numeral := read_numeral(cell):
        return _PLAIN + numeral.unit
    return _DATE if read_date(cell) else _WORD


def _shorthand_forms(words: list[str], plain: list[str]) -> dict[str, str]:
    """Return the form of each word such as <0.2 or 5K, unless those are codes: 5B among 5A and 5C, or 4 and 6."""
    if 2 * sum(map(bool, map(read_shorthand, words[:100]))) < len(words[:100]) - 3:
        return {}
    found = {cell: numeral for cell in words if (numeral := read_shorthand(cell))}
    if found and all(re.fullmatch("[0-9]+[KMB]", cell.strip()) for cell in found):
        least = min(min(numeral.readings.values()) for numeral in found.values())
        largest = max((max(each.readings.values()) for each in map(read_numeral, plain) if each), default=0)
        # Amounts that reach billions have decimals or smaller kin, unlike the sizes 32B and 34B.
        are_sizes = not plain and {cell.strip()[-1] for cell in found} in ({"B"}, {"B", "M"})
        if are_sizes or 0 < 20 * largest < least:
            return {}
    return {cell: _PLAIN + numeral.unit for cell, numeral in found.items()}


def _is_season(cell: str) -> bool:
    """Return whether the cell names two years in a row, as 2011-12 does, which would pass for a month."""
    years = _SEASON.fullmatch(cell.strip())
    return years is not None and (int(years[1]) + 1) % 100 == int(years[2])


def _of_form(forms: dict[str, str], wanted: str) -> list[str]:
    return [cell for cell, form in forms.items() if form == wanted]


def _with_lost_formats(forms: dict[str, str], counts: dict[str, int]) -> dict[str, str]:
    """Return the forms, with plain numbers counted as amounts or dates where a spreadsheet lost their format."""
    plain, dates = _of_form(forms, _PLAIN), _of_form(forms, _DATE)
    signs = [
        form for form in set(forms.values()) - {_WORD, _DATE, _PLAIN} if numerals.is_formatting(form[1:])
    ]
    if len(signs) == 1:
        return forms | dict.fromkeys(plain, signs[0])
    if all(SERIAL.fullmatch(cell.strip()) for cell in plain) and not _are_slips(dates, plain, counts):
        return forms | dict.fromkeys(plain, _DATE)
    return forms


def _are_slips(strays: list[str], values: list[str], counts: dict[str, int]) -> bool:
    """Return whether the cells that are no numbers or dates are typing errors, and not levels of a category.

    Levels such as 0, 1, 2 and 3+ repeat, and so do codes of both digits and letters. Errors are few and seldom
    repeat.
    """
    stray_rows, usual_rows = (sum(counts[cell] for cell in cells) for cells in (strays, values))
    if len(strays) == stray_rows <= 2:
        return usual_rows >= 2 * stray_rows
    if len(values) > _FEW_VALUES:
        return len(strays) <= 3 or stray_rows <= usual_rows / 10
    return stray_rows <= usual_rows / 100 and len(strays) > stray_rows / 2
