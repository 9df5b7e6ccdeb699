"""What a user can say about a file when the file alone leaves it open."""

import codecs
from dataclasses import dataclass

_CHOICES = {
    "format": ("csv", "excel", "parquet", "libsvm"),
    "decimal": (".", ","),
    "date_order": ("dmy", "mdy", "ymd"),
    "index_base": (0, 1),
    "suffix": ("unit", "multiplier"),
}
_SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "space": " "}


@dataclass(frozen=True)
class ReadOptions:
    """Each field is the command-line flag of the same name, and None lets the file decide."""

    format: str | None = None
    """--format csv|excel|parquet|libsvm"""
    separator: str | None = None
    """--separator: one character, `tab`, or `space` for columns aligned by runs of blanks."""
    decimal: str | None = None
    """--decimal .|,"""
    header: bool | None = None
    """--header / --no-header"""
    skip_rows: int | None = None
    """--skip-rows N: the lines above the header, or above the data where there is no header."""
    encoding: str | None = None
    """--encoding: any codec that Python knows."""
    sheet: str | None = None
    """--sheet: a name, or a number counted from 1."""
    date_order: str | None = None
    """--date-order dmy|mdy|ymd"""
    index_base: int | None = None
    """--index-base 0|1: the index of the first LIBSVM feature."""
    keep_na: bool = False
    """--keep-na: NA, null, ? and the like are ordinary values in categories and labels."""
    first_year: int | None = None
    """--first-year 1930: two-digit years lie in the hundred years that begin with this one."""
    suffix: str | None = None
    """--suffix unit|multiplier: whether 270K is 270 kelvin or 270,000."""

    def __post_init__(self) -> None:
        for name, choices in _CHOICES.items():
            if (value := getattr(self, name)) not in (None, *choices):
                flag = name.replace("_", "-")
                raise ValueError(f"--{flag} must be one of {', '.join(map(repr, choices))}, not {value!r}.")
        if self.separator is not None:
            separator = _SEPARATOR_NAMES.get(self.separator, self.separator)
            if len(separator) != 1 or separator in '"\r\n':
                raise ValueError(f"--separator must be one character, tab or space, not {separator!r}.")
            object.__setattr__(self, "separator", separator)
        if self.skip_rows is not None and self.skip_rows < 0:
            raise ValueError(f"--skip-rows cannot be negative, as {self.skip_rows} is.")
        if self.first_year is not None and not 1000 <= self.first_year <= 9900:
            raise ValueError(f"--first-year must have four digits, as 1930 has, not {self.first_year}.")
        if self.encoding is not None:
            try:
                "".encode(codecs.lookup(self.encoding).name)
            except LookupError:
                raise ValueError(f"--encoding {self.encoding!r} is unknown; try utf-8 or cp1252.") from None
