"""Dates as people write them, turned into seconds since 1970: their order, their century and their clock."""

import re
from collections.abc import Iterable
from datetime import date, datetime
from typing import NamedTuple
from zoneinfo import available_timezones

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from kerceptron._data.columns.cells import CellError, StrayCellError, cast_or_none
from kerceptron._data.columns.column import POSIX_FIRST_YEAR, SECONDS_A_DAY
from kerceptron._data.columns.numerals import is_missing_number
from kerceptron._data.columns.spelling import tidy

_EPOCH = date(1970, 1, 1).toordinal()
_SPREADSHEET_EPOCH = date(1899, 12, 30).toordinal() - _EPOCH
_MONTH_NAMES = (
    "january february march april may june july august september october november december",
    "enero febrero marzo abril mayo junio julio agosto septiembre octubre noviembre diciembre",
)
_MONTHS = {
    spelling: number
    for names in _MONTH_NAMES
    for number, name in enumerate(names.split(), 1)
    for spelling in (name, name[:3], name[:4])
}
_DATE = re.compile(
    r"(?P<a>[0-9]{1,4}|[a-z]{3,10})(?P<mark>[-/. ]) ?(?P<b>[0-9]{1,2}|[a-z]{3,10}),?(?P=mark) ?"
    r"(?P<c>[0-9]{1,4})"
    r"(?:(?:[t_-]|,? )(?P<hour>[01]?[0-9]|2[0-3]):(?P<minute>[0-5][0-9])"
    r"(?::(?P<second>[0-5][0-9](?:\.[0-9]+)?))? ?(?:(?P<half>[ap])\.? ?m\.?)? ?(?:z|utc|gmt)?"
    r" ?(?:(?P<side>[-+])(?P<zone_hour>[0-9]{1,2}?)(?::?(?P<zone_minute>[0-9]{2}))?)?)?"
)
_YEAR = r"(?P<year>(?:1[6-9]|2[01])[0-9]{2})"
_PERIODS = [
    re.compile(rf"{_YEAR}[-/m](?P<month>0[1-9]|1[0-2])"),
    re.compile(rf"(?P<month>0[1-9]|1[0-2])/{_YEAR}"),
    re.compile(rf"(?P<month>[a-z]{{3,10}})[- ]{_YEAR}"),
    re.compile(rf"{_YEAR}[- ]?[qt](?P<quarter>[1-4])"),  # In Spanish and French, a trimester.
]
# MySQL writes this for a date that is not set.
ZERO_DATE = re.compile(r"\s*0000-00-00(?:[ T]00:00(?::00)?)?\s*")
# From 1927 to 2173: what a date becomes when its cell loses its format.
SERIAL = re.compile(r"[1-9][0-9]{4}(?:[.,][0-9]+)?")
_ANY_ORDER = ""
_YEAR_FIRST = r"^\s*(?P<year>\d\d)[-/. ]\d"
_YEAR_LAST = r"^\s*(?:\d\d?|[A-Za-z]+)[-/. ] ?\w+,?[-/. ] ?(?P<year>\d\d)(?:\D|$)"
_FULL_YEAR = r"(?P<year>\d{4})"
_DECADE = 10
_YEARS_BEFORE = 30
_OFFSET = r"(:\d\d(?:\.\d+)?)[-+]\d\d:?\d\d$"
_ZONE_ROWS = 400


class WrittenDate(NamedTuple):
    readings: dict[str, float]
    """The seconds since 1970 under each order of day, month and year that gives a real date."""
    dotted: bool


def read_date(cell: str, first_year: int = POSIX_FIRST_YEAR) -> WrittenDate | None:
    text = tidy(cell).lower()
    if not (parts := _DATE.fullmatch(text)):
        return _read_period(text)
    a, b, c = parts["a"], parts["b"], parts["c"]
    if len(a) == 4 and a.isdigit():
        layouts = {_ANY_ORDER: (a, b, c)}
    elif a.isalpha() or b.isalpha():
        layouts = {_ANY_ORDER: (c, a, b) if a.isalpha() else (c, b, a)}
    elif parts["mark"] == " " or (parts["mark"] == "." and len(a + b + c) < 6):
        return None  # More likely a telephone or version number.
    else:
        layouts = {"dmy": (c, b, a), "mdy": (c, a, b), "ymd": (a, b, c)}
    time = _seconds(parts)
    days = {order: _days(*fields, first_year) for order, fields in layouts.items()}
    readings = {order: day * SECONDS_A_DAY + time for order, day in days.items() if day is not None}
    return WrittenDate(readings, parts["mark"] == ".") if readings else None


def _read_period(text: str) -> WrittenDate | None:
    """Return the first day of a month or a quarter, such as 2024-01, Jan 2024 or 2024Q1."""
    for pattern in _PERIODS:
        if parts := pattern.fullmatch(text):
            month = parts["month"] if "month" in pattern.groupindex else str(3 * int(parts["quarter"]) - 2)
            day = _days(parts["year"], month, "1")
            return None if day is None else WrittenDate({_ANY_ORDER: float(day * SECONDS_A_DAY)}, False)
    return None


def _days(year: str, month: str, day: str, first_year: int = POSIX_FIRST_YEAR) -> int | None:
    if len(year) not in (2, 4) or len(day) > 2:
        return None
    full_year = int(year) if len(year) == 4 else first_year + (int(year) - first_year) % 100
    try:
        return date(full_year, _MONTHS.get(month) or int(month), int(day)).toordinal() - _EPOCH
    except ValueError:
        return None


def _seconds(parts: re.Match[str]) -> float:
    hour, minute, second, zone_hour, zone_minute = (
        float(parts[name] or 0) for name in ("hour", "minute", "second", "zone_hour", "zone_minute")
    )
    if parts["half"]:
        hour = hour % 12 + (12 if parts["half"] == "p" else 0)
    zone = (60 * zone_hour + zone_minute) * (-1 if parts["side"] == "-" else 1)
    return 60 * (60 * hour + minute - zone) + second


def proven_order(cells: Iterable[str]) -> str | None:
    """Return the order of the first date that shows one, or else day first if the dates have dots."""
    order = None
    for written in filter(None, map(read_date, cells)):
        orders = written.readings.keys() & {"dmy", "mdy"}
        if len(orders) == 1:
            return orders.pop()
        if orders and written.dotted:
            order = "dmy"
    return order


def parse_iso(cells: pa.Array) -> np.ndarray | None:
    """Return the whole column at once, if it holds only empty cells and dates like 2024-01-31 12:00."""
    cells = pc.if_else(pc.equal(cells, ""), None, cells)
    for zone in (None, "UTC"):
        if (moments := cast_or_none(cells, pa.timestamp("us", zone))) is not None:
            return (moments.to_numpy(zero_copy_only=False) - np.datetime64(0, "us")) / np.timedelta64(1, "s")
    return None


def parse_date(cell: str, order: str | None, first_year: int | None) -> float:
    if first_year is None:
        if parse_date(cell, order, 1930) < parse_date(cell, order, POSIX_FIRST_YEAR):
            advice = "Name the earliest possible year, as in --first-year 1930 or --first-year 2000."
            raise CellError(cell, f"could be of this century or of the last. {advice}")
        first_year = POSIX_FIRST_YEAR
    if (written := read_date(cell, first_year)) is None:
        if is_missing_number(cell):
            return np.nan
        if SERIAL.fullmatch(cell.strip()):
            return round((float(cell.replace(",", ".")) + _SPREADSHEET_EPOCH) * SECONDS_A_DAY, 3)
        raise StrayCellError(cell, "date")
    readings = written.readings
    for settled in (_ANY_ORDER, order):
        if settled in readings:
            return readings[settled]
    if order is not None:
        raise CellError(cell, f"is not a date in its column's order, {order}. See --date-order.")
    if "dmy" in readings and readings["dmy"] == readings.get("mdy"):
        return readings["dmy"]
    raise CellError(cell, "can be read as more than one date. Give --date-order dmy, mdy or ymd.")


def find_first_year(cells: pa.Array, order: str | None) -> int | None:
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


def zone_of(cells: pa.Array, declared: str) -> str | None:
    """Return the zone of ISO dates: the one in their `declared` Arrow type, or one that has their written offsets."""
    if "tz=" in declared:
        return declared.partition("tz=")[2].rstrip("]")
    cells = cells[:: 1 + len(cells) // _ZONE_ROWS]
    seconds, written = parse_iso(cells), parse_iso(pc.replace_substring_regex(cells, _OFFSET, r"\1"))
    if seconds is None or written is None or not np.nan_to_num(written - seconds).any():
        return None
    # The zones that keep no summer time come first, so that one offset alone is taken to last.
    for zone in sorted(available_timezones(), key=lambda zone: (not zone.startswith("Etc/"), zone)):
        if "/" in zone and np.array_equal(on_clock(seconds, zone), written, equal_nan=True):
            return zone
    return None


def on_clock(seconds: np.ndarray, zone: str | None) -> np.ndarray:
    """Return seconds since 1970 in UTC as the zone's clock shows them, since people keep their hours in summer time."""
    if zone is None:
        return seconds
    if zone.startswith(("+", "-")):  # Older PyArrow knows only named zones.
        return seconds - datetime.strptime(f"1970{zone}", "%Y%z").timestamp()
    whole = np.floor(np.nan_to_num(seconds)).astype(np.int64)
    local = pc.local_timestamp(pa.array(whole, pa.timestamp("s", zone))).cast(pa.int64()).to_numpy()
    return np.asarray(seconds + (local - whole))
