"""Numbers as people write them: 1.150,50, (20), 12 %, $3, 1 200 kg."""

import re
from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from kerceptron._reading.categories import MISSING_SPELLINGS, MISSING_WORDS, is_missing, tidy
from kerceptron._reading.messages import CellError, not_a

_CURRENCY = r"(?:US|R|A|C)?\$|[€£¥₹₩₽₺]"
_NUMERAL = re.compile(
    rf"(?P<sign>[-+]?) ?(?P<currency>{_CURRENCY})? ?(?P<inner_sign>-?)"
    r"(?P<digits>[.,]?[0-9][0-9.,' ]*?[.,]?)(?P<exponent>[eE][-+]?[0-9]+)?(?P<late_sign>-?)"
    rf"(?: ?(?P<unit>%|{_CURRENCY}|°[CF]?|[kmc]?[gml])| (?P<word>[^\W\d_][\w/.]{{0,11}}))?"
)
_LONGEST_NUMERAL = 400
_FULL_WIDTH = {code + 0xFEE0: code for code in range(ord("!"), ord("~") + 1)}
_LOOKALIKES = str.maketrans("−–’", "--'") | _FULL_WIDTH
_DIGITS = {
    mark: re.compile(
        rf"(?P<whole>[0-9]*|[1-9][0-9]{{0,2}}(?P<mark>[{other}' ])(?:[0-9]{{2,3}}(?P=mark))*[0-9]{{3}})"
        rf"(?:[{mark}](?P<fraction>[0-9]*))?"
    )
    for mark, other in (".,", ",.")
}
# Among categories these may be real values, such as the sign "-" or the answer "none".
_MISSING_NUMBERS = frozenset({"-", "--", "–", "—", ".", "none", "missing"})
_MISSING = [*MISSING_SPELLINGS, *MISSING_WORDS, *map(str.upper, MISSING_WORDS), *_MISSING_NUMBERS, "None"]
_PROOF_ROWS = 50

ChooseMark = Callable[[set[str]], str | None]
"""Given the decimal marks that a column proves, the one for its values that could be read either way."""


class Numeral(NamedTuple):
    readings: dict[str, float]
    """The value under each decimal mark that suits the spelling."""
    unit: str

    @property
    def is_ambiguous(self) -> bool:
        return len(set(self.readings.values())) > 1


def is_missing_number(cell: str) -> bool:
    return is_missing(cell) or cell.strip().lower() in _MISSING_NUMBERS


def read_numeral(cell: str) -> Numeral | None:
    if len(cell) > _LONGEST_NUMERAL:
        return None
    text = tidy(cell if cell.isascii() else cell.translate(_LOOKALIKES))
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
            whole = digits["whole"].replace(digits["mark"] or " ", "")
            value = float(f"{whole}.{digits['fraction'] or 0}{parts['exponent'] or ''}")
            readings[mark] = (-value if minuses else value) / (100 if unit == "%" else 1)
    if len(readings) == 2 and parts["exponent"]:  # Nobody groups the digits before an exponent.
        readings.pop("." if "," in parts["digits"] else ",")
    return Numeral(readings, unit) if readings and minuses < 2 else None


def is_formatting(unit: str) -> bool:
    """Whether a spreadsheet adds this sign for display, so that the same cell may come without it."""
    return unit in ("", "%") or re.fullmatch(_CURRENCY, unit) is not None


def proven_marks(numerals: Iterable[Numeral | None]) -> Iterator[str]:
    """The decimal mark of each numeral that can be read in one way only."""
    return (next(iter(numeral.readings)) for numeral in numerals if numeral and len(numeral.readings) == 1)


def parse_plain(cells: pa.Array, choose_mark: ChooseMark | None = None) -> np.ndarray | None:
    """Return the whole column at once, if it holds only missing values and finite numbers without grouping."""
    plain = pa.concat_arrays([cells])  # A copy, whose buffer holds these cells and no others.
    _, offsets, buffer = plain.buffers()
    characters = buffer.to_pybytes()
    if (mark := "," if b"," in characters else ".") == ",":
        if b"." in characters:
            return None
        pointed = pa.py_buffer(characters.replace(b",", b"."))
        plain = pa.LargeStringArray.from_buffers(len(plain), offsets, pointed)
    if (values := _floats(plain)) is None:
        plain = pc.ascii_trim_whitespace(plain)
        values = _floats(pc.if_else(pc.is_in(plain, pa.array(_MISSING, plain.type)), None, plain))
    if values is None or np.isinf(values).any():
        return None
    if choose_mark and mark.encode() in characters:
        proofs = proven_marks(read_numeral(cell) for cell in cells[:_PROOF_ROWS].to_pylist() if mark in cell)
        if choose_mark(set(islice(proofs, 1))) != mark:
            return None
    return values


def _floats(cells: pa.Array) -> np.ndarray | None:
    try:
        return cells.cast(pa.float64()).to_numpy(zero_copy_only=False, writable=True)
    except pa.ArrowInvalid:
        return None


def parse_written(spellings: list[str], choose_mark: ChooseMark, unit: str | None) -> np.ndarray:
    """Return the number for each distinct cell of any column. Only `unit` may stand beside them."""
    numerals = list(map(read_numeral, spellings))
    ambiguous = any(numeral and numeral.is_ambiguous for numeral in numerals)
    mark = choose_mark(set(proven_marks(numerals))) if ambiguous else None
    values = np.full(len(spellings), np.nan)
    for position, (cell, numeral) in enumerate(zip(spellings, numerals, strict=True)):
        if numeral and not unit and is_formatting(numeral.unit):
            unit = numeral.unit
        if numeral and numeral.unit in ("", unit):
            values[position] = _value(cell, numeral, mark)
        elif not is_missing_number(cell):
            raise not_a("finite number", cell)
    return values


def _value(cell: str, numeral: Numeral, mark: str | None) -> float:
    value, *others = numeral.readings.values()
    if numeral.is_ambiguous:
        if mark is None:
            advice = "Name the decimal mark: --decimal . or --decimal ,"
            raise CellError(cell, f"could be {value:g} or {others[0]:g}. {advice}")
        value = numeral.readings[mark]
    if np.isinf(value):
        raise not_a("finite number", cell)
    return value
