"""Categories and labels, spelled the same whichever form of file they came from."""

import re
import unicodedata

import numpy as np

_INVISIBLE = dict.fromkeys(map(ord, "\0\ufeff\u200b\u200e\u200f\u2060\u00ad"))
# East Asian keyboards type these in place of ASCII.
FULL_WIDTH = {code + 0xFEE0: code for code in range(ord("!"), ord("~") + 1)}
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
    """Return the text without the differences that nobody can see."""
    if not text.isascii() or "\0" in text:
        text = unicodedata.normalize("NFC", text.translate(_INVISIBLE))
    return " ".join(text.split())


def without_case(text: str) -> str:
    """Return the text in one case, and with full-width letters and digits as ASCII."""
    return (text if text.isascii() else text.translate(FULL_WIDTH)).casefold()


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


def name_key(name: str) -> str:
    """Return what is left of a column's name without its case, spaces, underscores and escapes."""
    return tidy(name).replace("_", "").replace(" ", "").replace("\\", "").strip("'").casefold()
