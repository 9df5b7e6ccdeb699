"""What a user can say about a file when the file alone leaves it open."""

import codecs
from dataclasses import dataclass, fields
from typing import Literal, get_args, get_origin

_SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "space": " "}


@dataclass(frozen=True)
class ReadOptions:
    """Each field is the command-line flag of the same name, and None lets the file decide."""

    format: Literal["csv", "excel", "parquet", "libsvm", None] = None
    separator: str | None = None
    """One character, `tab`, or `space` for columns aligned by runs of blanks."""
    decimal: Literal[".", ",", None] = None
    header: bool | None = None
    skip_rows: int | None = None
    """The lines above the header, or above the data where there is no header."""
    encoding: str | None = None
    """Any codec that Python knows."""
    sheet: str | None = None
    """A name, or a number counted from 1."""
    date_order: Literal["dmy", "mdy", "ymd", None] = None
    index_base: Literal[0, 1, None] = None
    """The index of the first LIBSVM feature."""
    keep_na: bool = False
    """Whether NA, null, ? and the like are ordinary values in categories and labels."""
    first_year: int | None = None
    """Two-digit years lie in the hundred years that begin with this one."""
    suffix: Literal["unit", "multiplier", None] = None
    """Whether 270K is 270 kelvin or 270,000."""

    def __post_init__(self) -> None:
        for name, choices in _CHOICES.items():
            if (value := getattr(self, name)) not in choices:
                listed = ", ".join(repr(choice) for choice in choices if choice is not None)
                raise ValueError(f"--{name.replace('_', '-')} must be one of {listed}, not {value!r}.")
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


_CHOICES = {
    each.name: get_args(each.type) for each in fields(ReadOptions) if get_origin(each.type) is Literal
}
