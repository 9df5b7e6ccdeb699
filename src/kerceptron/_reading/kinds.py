"""Telling a column of numbers or dates, perhaps with a slip in it, from a column of categories."""

from collections import Counter

from kerceptron._reading.categories import is_missing
from kerceptron._reading.dates import read_date
from kerceptron._reading.messages import not_a
from kerceptron._reading.numerals import is_formatting, is_missing_number, read_numeral

_WORD, _DATE = "word", "date"


def find_kind(counts: dict[str, int]) -> tuple[str, str | None]:
    """Return a column's kind and the unit of its numbers, given how many rows hold each distinct cell."""
    forms = {cell: _form(cell) for cell in counts if not is_missing_number(cell)}
    if not forms:
        return ("empty" if all(map(is_missing, counts)) else "category"), None
    rows: Counter[str] = Counter()
    for cell, form in forms.items():
        rows[form] += counts[cell]
    signs = [form for form, _ in rows.most_common() if form.startswith("#") and is_formatting(form[1:])]
    if len(signs) == 2 and "#" in signs:  # A currency or percent sign on only some of the cells.
        signs.remove("#")
        rows[signs[0]] += rows.pop("#")
        forms = {cell: signs[0] if form == "#" else form for cell, form in forms.items()}
    usual, usual_rows = rows.most_common(1)[0]
    if usual == _WORD:
        return "category", None
    strays = [cell for cell, form in forms.items() if form != usual]
    if not strays:
        return ("date", None) if usual == _DATE else ("number", usual[1:] or None)
    if _are_slips(rows.total() - usual_rows, len(strays), usual_rows, len(forms) - len(strays)):
        raise not_a("date" if usual == _DATE else "finite number", strays[0])
    return "category", None


def _form(cell: str) -> str:
    """A word, a date, or # followed by a number's unit."""
    if numeral := read_numeral(cell):
        return "#" + numeral.unit
    return _DATE if read_date(cell) else _WORD


def _are_slips(stray_rows: int, stray_values: int, usual_rows: int, usual_values: int) -> bool:
    """Levels such as 0, 1, 2 and 3+ repeat, and so do codes of both digits and letters. Slips do not."""
    if stray_values == stray_rows <= 2:
        return usual_rows >= 2 * stray_rows
    if usual_values > 10:
        return stray_values <= 3 or stray_rows <= usual_rows / 10
    return stray_rows <= usual_rows / 100 and stray_values > stray_rows / 2
