"""Numbers that may be something else: the codes 1.1 and 1.10, and 270K for kelvin. A column's name can tell."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping


def _words(pattern: str, after: str = "(?![a-z])") -> re.Pattern[str]:
    """Return a pattern for these words within a name, as `price` stands in unit_price, UnitPrice and prices."""
    return re.compile(rf"(?:^|[\W_]|(?<=[a-z])(?=[A-Z]))(?i:(?:{pattern})s?){after}")


_AMOUNTS = "price|cost|amount|income|salary|pay|wage|revenue|sales|budget|profit|fee|fare|precio|sueldo"
# The last word says what a column is, as in "price code". A unit there names a quantity too.
_QUANTITY_NAME = _words(
    f"{_AMOUNTS}|year|month|week|day|hour|minute|second|time|timestamp|duration|age|dose|dosage|concentration"
    "|temperature|pressure|speed|distance|length|width|height|depth|weight|mass|size|area|volume|score"
    "|rate|año|edad|dosis|peso|[mkµ]g|ml|[ckm]m|ms|hz|rpm|ppm|usd|eur",
    after=r"(?i:[\W_]?index)?\W*$",
)
_NAMES_OF_UNIT = {
    "K": "temp|temperatur[ae]|kelvin|(?:boiling|melting|dew).?point",
    "M": "conc|concentration|molarity|depth|height|altitude|elevation|distance",
    "B": "byte",
}
_CODE_NAME = _words(
    "version|release|code|icd|diag|diagnosis|section|chapter|clause", after=r"[\W_]*(?i:[0-9]*|no|number)$"
)
_SUFFIX = re.compile(r"[0-9]([kKMB]|bn)")
_DECIMAL = re.compile(r"[0-9]+\.[0-9]+")
# Versions and sections count up from .1, so they never have .05, and seldom reach .50.
_NO_COUNTER = re.compile(r"\.(0[0-9]|[5-9][0-9]|[0-9]{3})")
_FEW_CODES = 30


def names_a_quantity(name: str) -> bool:
    return _QUANTITY_NAME.search(name) is not None


def names_a_code(name: str) -> bool:
    return _CODE_NAME.search(name) is not None


def lone_suffix(cells: Iterable[str]) -> str | None:
    """Return K, M or B if it is the only letter after these numbers, since it may then be their unit."""
    letters = {found[1] for found in map(_SUFFIX.search, cells) if found}
    return letters.pop() if len(letters) == 1 and letters <= _NAMES_OF_UNIT.keys() else None


def suffix_role(name: str, letter: str) -> str | None:
    """Return "unit" or "multiplier" if the column's name says which the letter is."""
    if _words(_AMOUNTS).search(name):
        return "multiplier"
    return "unit" if _words(_NAMES_OF_UNIT[letter]).search(name) else None


def codes_alike(spellings: Iterable[str]) -> list[str]:
    """Return the codes, such as 250.1 and 250.10, that only their last zeros tell apart, in sorted order."""
    decimals = {cell for cell in map(str.strip, spellings) if "." in cell and _DECIMAL.fullmatch(cell)}
    copies = Counter(cell.rstrip("0") for cell in decimals)
    return sorted(cell for cell in decimals if copies[cell.rstrip("0")] > 1)


def are_measured(name: str, counts: Mapping[str, int], twins: list[str]) -> bool:
    """Return whether a column with `twins` such as 1.1 and 1.10 plainly holds measurements, and no codes."""
    if names_a_code(name):
        return False
    decimals = [cell.strip() for cell in counts if "." in cell]
    are_shares = all(cell.startswith("0.") for cell in decimals)
    has_no_code = any(cell.startswith("-") or _NO_COUNTER.search(cell) for cell in decimals)
    if names_a_quantity(name) or are_shares or has_no_code or 2 * len(counts) > sum(counts.values()):
        return True
    is_slip = sum(rows for cell, rows in counts.items() if cell.strip() in twins[1::2]) == 1
    return is_slip and len(counts) > _FEW_CODES
