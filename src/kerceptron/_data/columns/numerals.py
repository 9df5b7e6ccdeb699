"""Numbers as people write them: 1.150,50, (20), 12 %, $3, 1 200 kg, 14:30."""

import math
import re
from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from kerceptron._data.columns.cells import CellError, StrayCellError, cast_or_none
from kerceptron._data.columns.column import ColumnType
from kerceptron._data.columns.spelling import FULL_WIDTH, MISSING_SPELLINGS, MISSING_WORDS, is_missing, tidy

_CURRENCY = r"(?:US|R|A|C)?\$|[€£¥₹₩₽₺]"
_NUMERAL = re.compile(
    rf"(?P<sign>[-+]?) ?(?P<currency>{_CURRENCY})? ?(?P<inner_sign>-?)"
    r"(?P<digits>[.,]?[0-9][0-9.,' ]*?[.,]?)(?P<exponent>[eE][-+]?[0-9]+)?(?P<late_sign>-?)"
    rf"(?: ?(?P<unit>%|{_CURRENCY}|°[CF]?|[kmc]?[gml])| (?P<word>[^\W\d_][\w/.]{{0,11}}))?"
)
# A spreadsheet's accounting format puts the currency outside the brackets, and writes zero as a dash.
_BRACKETED = re.compile(rf"((?:{_CURRENCY})?) ?\((.*)\) ?((?:{_CURRENCY}|%)?)")
_ACCOUNTING_ZERO = re.compile(rf"({_CURRENCY}) ?-|- ?({_CURRENCY})")
# A time of day or a duration. Python and pandas put whole days in front.
_CLOCK = re.compile(
    r"(?:(?P<days>-?[0-9]{1,6}) days?,? \+?|(?P<sign>-))?(?P<hours>[0-9]{1,4}):(?P<minutes>[0-5][0-9])"
    r"(?::(?P<seconds>[0-5][0-9](?:\.[0-9]+)?))?(?: ?(?P<half>[ap])\.? ?m\.?)?",
    re.I,
)
CLOCK = ":"
"""The unit of a time of day or a duration, whose value is in seconds."""
_LONGEST_NUMERAL = 400
_LOOKALIKES = str.maketrans("−–’", "--'") | FULL_WIDTH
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
# Eurostat's flags follow a number or a colon: b for a break in the series, e for estimated, p for provisional...
FLAGS = re.compile("[bcdefnpruz]{1,3}")
# Statistics offices write : or ** or .. for a gap.
OFFICIAL_GAP = re.compile(rf"\s*(?:[*.]+|: ?(?:{FLAGS.pattern})?)\s*")
GAP_MARK = re.compile(rf"[^\w∞]+|{OFFICIAL_GAP.pattern}")
_FACTORS = {"": 1, "k": 1e3, "K": 1e3, "M": 1e6, "B": 1e9, "bn": 1e9}
_SHORTHAND = re.compile(
    rf"(?:[<>]=?|[≤≥])?(?P<number>.*?)(?:(?<=[0-9])(?P<factor>[kKMB]|bn)(?P<unit> ?(?:{_CURRENCY}))?)?"
)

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
    if bracketed := _BRACKETED.fullmatch(text) if "(" in text else None:
        text = "".join(bracketed.groups())
    if not (parts := _NUMERAL.fullmatch(text)):
        if zero := _ACCOUNTING_ZERO.fullmatch(text):
            return Numeral(dict.fromkeys(_DIGITS, 0.0), zero[1] or zero[2])
        return None if bracketed else _read_clock(text)
    minuses = bool(bracketed) + (parts["sign"] + parts["inner_sign"] + parts["late_sign"]).count("-")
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


def read_shorthand(cell: str, unit: str | None = None) -> Numeral | None:
    """Return the number of a cell such as 5.2K, unless K is the `unit`; or the limit of one such as <0.2."""
    parts = _SHORTHAND.fullmatch(tidy(cell[: _LONGEST_NUMERAL + 1]))
    if not parts or not (numeral := read_numeral(parts["number"] + (parts["unit"] or ""))):
        return None
    if unit and parts["factor"] == unit:
        return numeral._replace(unit=unit)
    factor = _FACTORS[parts["factor"] or ""]
    return Numeral({mark: float(f"{x * factor:.15g}") for mark, x in numeral.readings.items()}, numeral.unit)


def is_limit(cell: str) -> bool:
    return cell.lstrip().startswith(("<", ">", "≤", "≥"))


def is_flagged(cell: str) -> bool:
    """Return whether a number ends in letters that may be a flag, as 12.3 p does."""
    return len(words := cell.split()) > 1 and FLAGS.fullmatch(words[-1]) is not None


def _read_clock(text: str) -> Numeral | None:
    if not (parts := _CLOCK.fullmatch(text)):
        return None
    hours = int(parts["hours"])
    if parts["half"]:
        hours = hours % 12 + (12 if parts["half"].lower() == "p" else 0)
    hours += 24 * int(parts["days"] or 0)
    seconds = 60 * (60 * hours + int(parts["minutes"])) + float(parts["seconds"] or 0)
    return Numeral(dict.fromkeys(_DIGITS, -seconds if parts["sign"] else seconds), CLOCK)


def is_formatting(unit: str) -> bool:
    """Return whether a spreadsheet adds this sign for display, so that the same cell may come without it."""
    return unit in ("", "%") or re.fullmatch(_CURRENCY, unit) is not None


def proven_marks(numerals: Iterable[Numeral | None]) -> Iterator[str]:
    """Return the decimal mark of each numeral that can be read in one way only."""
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
    if (floats := cast_or_none(plain, pa.float64())) is None:
        plain = pc.ascii_trim_whitespace(plain)
        is_gap = pc.is_in(plain, pa.array(_MISSING, plain.type))
        floats = cast_or_none(pc.if_else(is_gap, None, plain), pa.float64())
    if floats is None or np.isinf(values := floats.to_numpy(zero_copy_only=False, writable=True)).any():
        return None
    if choose_mark and mark.encode() in characters:
        proofs = proven_marks(read_numeral(cell) for cell in cells[:_PROOF_ROWS].to_pylist() if mark in cell)
        if choose_mark(set(islice(proofs, 1))) != mark:
            return None
    return values


def number_parser(
    spellings: list[str], choose_mark: ChooseMark, stored: ColumnType
) -> Callable[[str], float]:
    """Return a function from each of a column's distinct cells to its number, which must be in the stored unit."""
    # What a model counted as missing in training stays missing.
    unit, takes_shorthand = stored.unit, stored.has_shorthand or not stored.has_strays
    read = (read_numeral(cell) or (takes_shorthand and read_shorthand(cell, unit)) for cell in spellings)
    numerals = {cell: numeral for cell, numeral in zip(spellings, read, strict=True) if numeral}
    if takes_shorthand and not unit:
        flagged = {cell: each for cell, each in numerals.items() if FLAGS.fullmatch(each.unit)}
        numerals |= {cell: each._replace(unit="") for cell, each in flagged.items()}
    ambiguous = any(numeral.is_ambiguous for numeral in numerals.values())
    mark = choose_mark(set(proven_marks(numerals.values()))) if ambiguous else None
    units = dict.fromkeys(numeral.unit for numeral in numerals.values())
    if not unit:
        # A column that was typed as times has no unit, and a text file writes it as clocks.
        unit = CLOCK if list(units) == [CLOCK] else next(filter(is_formatting, filter(None, units)), "")
    if unit == "%" and "" in units:
        _check_bare_percentages(numerals)

    def parse(cell: str) -> float:
        if (numeral := numerals.get(cell)) and numeral.unit in ("", unit):
            if math.isfinite(value := _value(cell, numeral, mark)):
                return value
        elif is_missing_number(cell):
            return np.nan
        raise StrayCellError(cell)

    return parse


def _check_bare_percentages(numerals: dict[str, Numeral]) -> None:
    """Refuse 14 among percentages. A spreadsheet's cell that has lost its format would hold 0.14."""
    sizes = {cell: min(map(abs, numeral.readings.values())) for cell, numeral in numerals.items()}
    largest = max((sizes[cell] for cell, numeral in numerals.items() if numeral.unit == "%"), default=np.inf)
    for cell, size in sizes.items():
        if size > max(1, 2 * largest):
            raise CellError(cell, f"could be {size:g}% or {size:.0%}. Write % in all cells of its column.")


def _value(cell: str, numeral: Numeral, mark: str | None) -> float:
    value, *others = numeral.readings.values()
    if not numeral.is_ambiguous:
        return value
    if mark is None:
        advice = "Name the decimal mark: --decimal . or --decimal ,"
        raise CellError(cell, f"could be {value:g} or {others[0]:g}. {advice}")
    return numeral.readings[mark]
