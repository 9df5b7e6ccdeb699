"""Numbers as people write them: 1.150,50, (20), 12 %, $3, 1 200 kg."""

import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

import numpy as np

from kerceptron._reading.categories import is_gap, tidy
from kerceptron._reading.messages import CellError

_CURRENCY = r"(?:US|R|A|C)?\$|[€£¥₹₩₽₺]"
_NUMERAL = re.compile(
    rf"(?P<sign>[-+]?) ?(?P<currency>{_CURRENCY})? ?(?P<inner_sign>-?)"
    r"(?P<digits>[.,]?[0-9][0-9.,' ]*?[.,]?)(?P<exponent>[eE][-+]?[0-9]+)?(?P<late_sign>-?)"
    rf"(?: ?(?P<unit>%|{_CURRENCY}|°[CF]?|[kmc]?[gml])| (?P<word>[^\W\d_][\w/.]{{0,11}}))?"
)
_LONGEST_NUMERAL = 400
_LOOKALIKES = str.maketrans("−–’", "--'")
_DIGITS = {
    mark: re.compile(
        rf"(?P<whole>[0-9]*|[1-9][0-9]{{0,2}}(?P<gap>[{other}' ])(?:[0-9]{{2,3}}(?P=gap))*[0-9]{{3}})"
        rf"(?:[{mark}](?P<fraction>[0-9]*))?"
    )
    for mark, other in (".,", ",.")
}
_THREE_DECIMALS = {mark: re.compile(rf"[{mark}][0-9]{{3}}(?![0-9])") for mark in ".,"}
# Among categories these may be real values, such as the sign "-" or the answer "none".
_NUMERIC_GAPS = frozenset({"-", "--", "–", "—", ".", "none", "missing"})
_COMMON_GAPS = dict.fromkeys(["", "?", "NA", "N/A", "NULL", "null"], "nan")

ChooseMark = Callable[[set[str]], str | None]
"""Given the decimal marks that a column proves, the one for its values that could be read either way."""


class Numeral(NamedTuple):
    readings: dict[str, float]
    """The value under each decimal mark that suits the spelling."""
    unit: str

    @property
    def is_ambiguous(self) -> bool:
        return len(set(self.readings.values())) > 1


def is_numeric_gap(cell: str) -> bool:
    return is_gap(cell) or cell.strip().lower() in _NUMERIC_GAPS


def read_numeral(cell: str) -> Numeral | None:
    if len(cell) > _LONGEST_NUMERAL:
        return None
    text = tidy(cell if cell.isascii() else _plain_digits(cell))
    text = text.removeprefix("'")  # A spreadsheet's mark for "keep as text".
    if bracketed := text.startswith("(") and text.endswith(")"):
        text = text[1:-1]
    if not (parts := _NUMERAL.fullmatch(text)):
        return None
    minuses = bracketed + (parts["sign"] + parts["inner_sign"] + parts["late_sign"]).count("-")
    unit = parts["unit"] or parts["word"] or parts["currency"] or ""
    readings = {}
    for mark, pattern in _DIGITS.items():
        if digits := pattern.fullmatch(parts["digits"]):
            whole = digits["whole"].replace(digits["gap"] or " ", "")
            value = float(f"{whole}.{digits['fraction'] or 0}{parts['exponent'] or ''}")
            readings[mark] = (-value if minuses else value) / (100 if unit == "%" else 1)
    if len(readings) == 2 and parts["exponent"]:  # Nobody groups the digits before an exponent.
        readings.pop("." if "," in parts["digits"] else ",")
    return Numeral(readings, unit) if readings and minuses < 2 else None


def _plain_digits(cell: str) -> str:
    wide = (unicodedata.normalize("NFKC", sign) if "！" <= sign <= "～" else sign for sign in cell)
    return "".join(wide).translate(_LOOKALIKES)


def is_formatting(unit: str) -> bool:
    """Whether a spreadsheet adds this sign for display, so that the same cell may come without it."""
    return unit in ("", "%") or re.fullmatch(_CURRENCY, unit) is not None


def proven_marks(numerals: Iterable[Numeral | None]) -> Iterator[str]:
    """The decimal mark of each numeral that can be read in one way only."""
    return (next(iter(numeral.readings)) for numeral in numerals if numeral and len(numeral.readings) == 1)


def parse_plain(cells: list[str], choose_mark: ChooseMark) -> np.ndarray | None:
    """The whole column at once, if it holds only gaps and finite numbers with no grouping or units."""
    joined = "\n".join(cells)
    mark = "," if "," in joined else "."
    if "_" in joined or (mark == "," and "." in joined):  # Python would read 1_2 as 12.
        return None
    plain = joined.replace(",", ".").split("\n") if mark == "," else cells
    if len(plain) != len(cells):
        return None
    try:
        values = np.fromiter(map(float, map(_COMMON_GAPS.get, plain, plain)), float, len(plain))
    except ValueError:
        return None
    if np.isinf(values).any():
        return None
    if _THREE_DECIMALS[mark].search(joined):
        proof = next(proven_marks(read_numeral(cell) for cell in cells if mark in cell), None)
        if proof is None and choose_mark(set()) != mark:
            return None
    return values


def parse_written(cells: list[str], choose_mark: ChooseMark, unit: str | None) -> np.ndarray:
    """Any column of numbers, one distinct spelling at a time. Only `unit` may stand beside them."""
    numerals = {cell: read_numeral(cell) for cell in dict.fromkeys(cells)}
    ambiguous = any(numeral and numeral.is_ambiguous for numeral in numerals.values())
    mark = choose_mark(set(proven_marks(numerals.values()))) if ambiguous else None
    values = {}
    for cell, numeral in numerals.items():
        if numeral is None and is_numeric_gap(cell):
            values[cell] = np.nan
            continue
        if numeral and not unit and is_formatting(numeral.unit):
            unit = numeral.unit
        if numeral is None or numeral.unit not in ("", unit):
            raise not_a_number(cell)
        values[cell] = _value(cell, numeral, mark)
    return np.fromiter(map(values.__getitem__, cells), float, len(cells))


def _value(cell: str, numeral: Numeral, mark: str | None) -> float:
    value, *others = numeral.readings.values()
    if numeral.is_ambiguous:
        if mark is None:
            raise CellError(
                cell,
                f"could be {value:g} or {others[0]:g}. Name the decimal mark: --decimal . or --decimal ,",
            )
        value = numeral.readings[mark]
    if np.isinf(value):
        raise not_a_number(cell)
    return value


def not_a_number(cell: str) -> CellError:
    return CellError(
        cell, "is not a finite number like the rest of its column. Correct the cell, or leave it empty."
    )
