"""Categories and labels, spelled the same whichever form of file they came from."""

import re
import unicodedata
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from kerceptron._reading.cells import TEXT, distinct

_INVISIBLE = dict.fromkeys(map(ord, "\0\ufeff\u200b\u200e\u200f\u2060\u00ad"))
MISSING_WORDS = frozenset(
    {"", "?", "n/a", "n.a.", "null", "<na>", "<null>", "\\n"}
    | {"#n/a", "#n/d", "#nv", "#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!"}
)
# Matched with their case, since Na is sodium and Nan and Nat are names.
MISSING_SPELLINGS = frozenset({"NA", "na", "NaN", "nan", "NAN", "NaT"})
# Leading zeros are left alone: they mark a code, and 01 may not be 1.
_PLAIN_NUMBER = re.compile(r"(?:\+|(-))?(0|[1-9][0-9]*)(?:\.([0-9]*?)0*)?")
_EXPONENT_NUMBER = re.compile(r"[-+]?[0-9](?:\.[0-9]+)?[eE][-+][0-9]{1,2}")


def tidy(text: str) -> str:
    """Text without the differences that nobody can see."""
    if not text.isascii():
        text = unicodedata.normalize("NFC", text.translate(_INVISIBLE))
    return " ".join(text.split())


def is_missing(text: str) -> bool:
    text = tidy(text)
    return text in MISSING_SPELLINGS or text.lower() in MISSING_WORDS


def canonical(text: str, keep_na: bool = False) -> str:
    """Return the one spelling of a category, or "" for a missing value. Use it on typed labels, too.

    >>> [canonical(text) for text in (" New  York ", "+1", "1.0", "2.50", "007", "TRUE", "N/A")]
    ['New York', '1', '1', '2.5', '007', 'true', '']
    """
    if is_missing(text := tidy(text)) and not keep_na:
        return ""
    if _EXPONENT_NUMBER.fullmatch(text):
        text = np.format_float_positional(float(text))
    if number := _PLAIN_NUMBER.fullmatch(text.replace("−", "-")):
        sign, whole, fraction = number.groups("")
        digits = f"{whole}.{fraction}" if fraction else whole
        return digits if digits == "0" else sign + digits
    return text.lower() if text.lower() in ("true", "false") else text


@dataclass(frozen=True)
class Categories:
    """A column as its distinct values, sorted, and each row's position among them; -1 is missing."""

    values: tuple[str, ...]
    codes: np.ndarray

    @classmethod
    def from_spellings(cls, spellings: Sequence[str], codes: np.ndarray) -> "Categories":
        """Row i holds `spellings[codes[i]]`. Equal spellings become one value, and "" a missing one."""
        values = tuple(sorted(set(spellings) - {""}))
        position = {value: index for index, value in enumerate(values)}
        return cls(values, _translate(codes, [position.get(text, -1) for text in spellings]))

    @classmethod
    def from_cells(cls, cells: list[str] | pa.Array) -> "Categories":
        spellings, codes = distinct(pa.array(cells, TEXT))
        return cls.from_spellings(list(map(canonical, spellings)), codes)

    def strings(self) -> np.ndarray:
        """An object array of each row's text, with "" for a missing value."""
        return np.array([*self.values, ""], dtype=object)[self.codes]

    def merge_case(self) -> "Categories":
        """Values that differ only in case take their commonest spelling; lower case wins a tie."""
        counts = np.bincount(self.codes + 1, minlength=len(self.values) + 1)[1:].tolist()
        merged = commonest_spellings(dict(zip(self.values, counts, strict=True)))
        return self.from_spellings(list(merged.values()), self.codes)

    def recode(self, known: Sequence[str]) -> np.ndarray:
        """Each row's position in `known`, matched exactly or else without case; -1 missing, -2 unknown."""
        exact = {value: index for index, value in enumerate(known)}
        # Older models keep the quotes of a file that had single ones.
        quoted = (value for value in known if value[:1] == value[-1:] == "'")
        folded = {canonical(value[1:-1], keep_na=True).casefold(): exact[value] for value in quoted}
        folded |= {value.casefold(): index for value, index in exact.items()}
        found = [exact.get(value, folded.get(value.casefold(), -2)) for value in self.values]
        return _translate(self.codes, found)


def commonest_spellings(counts: Mapping[str, int], known: Collection[str] = ()) -> dict[str, str]:
    """Return what each spelling becomes when case is ignored: one that is `known`, or else the commonest."""
    ranked = [*sorted(counts, key=lambda name: (counts[name], name)), *known]
    chosen, kept = {name.casefold(): name for name in ranked}, set(known)
    return {name: name if name in kept else chosen[name.casefold()] for name in counts}


def _translate(codes: np.ndarray, targets: list[int]) -> np.ndarray:
    return np.array([*targets, -1], dtype=np.intp)[codes]
