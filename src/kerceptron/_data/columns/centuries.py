"""Which hundred years a column's two-digit years stand for."""

from datetime import date

import pyarrow as pa
import pyarrow.compute as pc

from kerceptron._data.columns.column import POSIX_FIRST_YEAR

_YEAR_FIRST = r"^\s*(?P<year>\d\d)[-/. ]\d"
_YEAR_LAST = r"^\s*(?:\d\d?|[A-Za-z]+)[-/. ] ?\w+,?[-/. ] ?(?P<year>\d\d)(?:\D|$)"
_FULL_YEAR = r"(?P<year>\d{4})"
_DECADE = 10
_YEARS_BEFORE = 30


def first_year(cells: pa.Array, order: str | None) -> int | None:
    """Return the first of the hundred years, or None where '45 could as well be 1945 as 2045.

    Years up to a decade ahead are taken as most programs take them. A later one is of the last century if the
    column's years run on from it into the seventies without a gap of a decade, as dates of birth do.
    """
    now, start = date.today().year, POSIX_FIRST_YEAR % 100
    short = _years(cells.unique(), _YEAR_FIRST if order == "ymd" else _YEAR_LAST)
    if doubtful := [year for year in short if now + _DECADE < 2000 + year < 2000 + start]:
        start = min((year for year in short if year >= start), default=200)
        for year in reversed(short):
            start = year if 0 < start - year <= _DECADE else start
        if not _DECADE <= start <= doubtful[0]:
            return None
    years = [year + (1900 if year >= start else 2000) for year in short]
    earliest = min(years or _years(cells[:1000], _FULL_YEAR), default=now)
    # Later rows may lie on either side of these, and the hundred years include the next one.
    first = min(max(earliest - _YEARS_BEFORE, now - 98), now - _YEARS_BEFORE)
    return min(max(first, max(years) - 99), earliest) if years else first


def _years(cells: pa.Array, pattern: str) -> list[int]:
    found = pc.extract_regex(cells, pattern).drop_null()
    return sorted(map(int, found.field("year").unique().to_pylist()))
