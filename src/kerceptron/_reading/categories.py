"""Categories and labels, spelled the same whichever form of file they came from."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

_INVISIBLE = dict.fromkeys(map(ord, "\ufeff\u200b\u200e\u200f\u2060\u00ad"))
_GAP_WORDS = frozenset(
    {"", "?", "na", "n/a", "n.a.", "nan", "null", "<na>", "nat", "\\n", "#n/a", "#n/d", "#nv", "#n/b"}
)
_BOOLEANS = {"true": "true", "false": "false"}
# Leading zeros are left alone: they mark a code, and 01 may not be 1.
_PLAIN_NUMBER = re.compile(r"(?:\+|(-))?(0|[1-9][0-9]*)(?:\.([0-9]*?)0*)?")


def tidy(text: str) -> str:
    """Text without the differences that nobody can see."""
    if not text.isascii():
        text = unicodedata.normalize("NFC", text.translate(_INVISIBLE))
    return " ".join(text.split())


def canonical(text: str) -> str:
    """The one spelling of a category, and "" for a gap. Use it on labels that a user types, too.

    >>> [canonical(text) for text in (" New  York ", "+1", "1.0", "2.50", "007", "TRUE", "N/A")]
    ['New York', '1', '1', '2.5', '007', 'true', '']
    """
    text = tidy(text)
    if (folded := text.lower()) in _GAP_WORDS:
        return ""
    if number := _PLAIN_NUMBER.fullmatch(text.replace("−", "-")):
        sign, whole, fraction = number.groups("")
        digits = f"{whole}.{fraction}" if fraction else whole
        return digits if digits == "0" else sign + digits
    return _BOOLEANS.get(folded, text)


@dataclass(frozen=True)
class Categories:
    """A column as its distinct values, sorted, and each row's position among them; -1 is a gap."""

    values: tuple[str, ...]
    codes: np.ndarray

    @classmethod
    def from_spellings(cls, spellings: Sequence[str], codes: np.ndarray) -> "Categories":
        """Row i holds `spellings[codes[i]]`. Equal spellings become one value, and "" a gap."""
        values = tuple(sorted(set(spellings) - {""}))
        position = {value: index for index, value in enumerate(values)}
        return cls(values, _translate(codes, [position.get(text, -1) for text in spellings]))

    def strings(self) -> np.ndarray:
        """An object array of each row's text, with "" for a gap."""
        return np.array([*self.values, ""], dtype=object)[self.codes]

    def merge_case(self) -> "Categories":
        """Values that differ only in case take their commonest spelling; lower case wins a tie."""
        counts = np.bincount(self.codes + 1, minlength=len(self.values) + 1)[1:].tolist()
        commonest = {value.casefold(): value for _, value in sorted(zip(counts, self.values, strict=True))}
        return self.from_spellings([commonest[value.casefold()] for value in self.values], self.codes)

    def recode(self, known: Sequence[str]) -> np.ndarray:
        """Each row's position in `known`, matched exactly or else without case; -1 a gap, -2 unknown."""
        exact = {value: index for index, value in enumerate(known)}
        folded = {value.casefold(): index for value, index in exact.items()}
        found = [exact.get(value, folded.get(value.casefold(), -2)) for value in self.values]
        return _translate(self.codes, found)


def _translate(codes: np.ndarray, targets: list[int]) -> np.ndarray:
    return np.array([*targets, -1], dtype=np.intp)[codes]
