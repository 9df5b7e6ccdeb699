"""Weka's ARFF, and KEEL's variant of it."""

import re
from collections.abc import Iterator
from datetime import datetime
from itertools import chain

from kerceptron._data.columns.spelling import is_missing
from kerceptron._data.reading import limits
from kerceptron._data.reading.declared import open_declared
from kerceptron._data.reading.delimited import Dialect, split_regular
from kerceptron._data.reading.layout import RawRows
from kerceptron._data.reading.lines import Lines, after_line
from kerceptron._data.reading.source import Origin, TableSource
from kerceptron._data.words import quoted

ARFF_START = re.compile(r"(?:\s|%.*+)*+@relation\b", re.I)
_QUOTED = r"""'(?:\\.|[^'\\\n])*+'|"(?:\\.|[^"\\\n])*+\""""
_NAME = rf"{_QUOTED}|[^\s{{,]++"
_ATTRIBUTE = re.compile(
    rf"^[ \t]*+@attribute[ \t]++({_NAME})[ \t]*+(\{{|[a-z]*)((?<=\{{).*|[ \t]*+(?:{_QUOTED}|[^\s%]*+))",
    re.I | re.M,
)
_LEVEL = re.compile(rf"{_QUOTED}|[^\s,]+")
_OUTPUT = re.compile(rf"^[ \t]*+@outputs?[ \t]++({_NAME})", re.I | re.M)
_DATA = re.compile(r"^[ \t]*+@data\b", re.I | re.M)
# A cell and what ends it. A percent sign opens a comment, unless it is the end of a bare cell such as 5%.
_CELL = re.compile(
    rf"""[ \t]*+({_QUOTED}|(?!['"])(?:[^,\t%]|(?<=[^\s,])%(?=,|$))*+)(?:[ \t]*+(,)|[ \t]*+(?:%.*)?$|( *+\t))"""
)
_ESCAPE = re.compile(r"\\(u[0-9a-cA-Ce-fE-F][0-9a-fA-F]{3}|.)")
_ESCAPED = {"n": "\n", "r": "\r", "t": "\t"}
_KINDS = dict.fromkeys(["numeric", "real", "integer"], "number") | {"{": "category", "string": "strings"}
# The letters of Java's SimpleDateFormat, as those of strptime.
_DATE_FIELD = re.compile(r"'([^']*)'|([A-Za-z])\2*|%")
_DIRECTIVES = {"yyyy": "%Y", "yy": "%y", "MMMM": "%B", "MMM": "%b", "EEEE": "%A", "EEE": "%a", "SSS": "%f"}
_DIRECTIVES |= {"MM": "%m", "dd": "%d", "HH": "%H", "hh": "%I", "mm": "%M", "ss": "%S"}
_DIRECTIVES |= {"M": "%m", "d": "%d", "H": "%H", "h": "%I", "m": "%M", "s": "%S"}
_DIRECTIVES |= {"a": "%p", "Z": "%z", "X": "%z", "XXX": "%z", "%": "%%"}
_DIRECTIVES |= {"y": "%Y", "E": "%a", "D": "%j", "DDD": "%j", "XX": "%z", "z": "%Z", "zzz": "%Z"}
# A year alone, a time of day and an ISO date are read as in any file, which is quicker.
_PLAIN_FORMAT = re.compile(r"|yyyy|(yyyy-MM-dd|(yyyy-MM-dd('T'| ))?HH?:mm(:ss(\.S+)?)?) ?('Z'|[ZXz]+)?")
_JAVA_YEARS_AHEAD = 20


def open_arff(blocks: Iterator[Lines], origin: Origin) -> TableSource:
    first, text = next(blocks)
    while not (data := _DATA.search(text)):
        if len(text) > limits.MAX_LINE_CHARACTERS or not (more := next(blocks, None)):
            raise ValueError(f"{origin.name} starts as an ARFF file, but has no @data line.")
        text += "\n" + more.text
    header = text[: data.start()]
    if not (attributes := _ATTRIBUTE.findall(header)):
        raise ValueError(f"{origin.name} starts as an ARFF file, but has no @attribute line.")
    names, types = [_unquoted(name) for name, _, _ in attributes], [kind.lower() for _, kind, _ in attributes]
    if "relational" in types:
        raise ValueError(
            f"{origin.name} has a relational attribute, a table in each cell. Flatten it in Weka."
        )
    dates = {j: _unquoted(attributes[j][2].strip()) for j, kind in enumerate(types) if kind == "date"}
    formats = {j: found for j, written in dates.items() if (found := _date_format(written, origin))}
    top = first + header.count("\n")
    body = (_split(block, formats, origin) for block in after_line(top, chain([Lines(first, text)], blocks)))
    label = _unquoted(output[1]) if (output := _OUTPUT.search(header)) else ""
    kinds = [_KINDS.get(kind, "") for kind in types]
    source = open_declared(origin, chain([RawRows([top], [names])], body), ",", kinds, label)
    for name, (_, kind, listed) in zip(source.columns, attributes, strict=False):
        levels = map(_unquoted, _LEVEL.findall(listed.partition("}")[0])) if kind == "{" else ()
        source.declared_levels[name] = [level for level in levels if is_missing(level) and level != "?"]
    return source


def _unquoted(cell: str) -> str:
    def unescaped(escape: re.Match[str]) -> str:
        return chr(int(escape[1][1:], 16)) if len(escape[1]) > 1 else _ESCAPED.get(escape[1], escape[1])

    return _ESCAPE.sub(unescaped, cell[1:-1]) if cell.startswith(("'", '"')) else cell.strip()


def _date_format(written: str, origin: Origin) -> str | None:
    """Return Java's pattern as one for strptime, or None for dates that are read as in any file."""

    def directive(field: re.Match[str]) -> str:
        if field[1] is not None:
            return field[1].replace("%", "%%")
        if field[0] not in _DIRECTIVES:
            declared = f"{origin.name} declares dates as {quoted(written)}"
            raise ValueError(f"{declared}, and {field[0]!r} cannot be read.")
        return _DIRECTIVES[field[0]]

    was_plain = not ("y" in written and "M" in written) or "yyyy-MM-dd" in written
    is_plain = was_plain if origin.older_rules else _PLAIN_FORMAT.fullmatch(written)
    return None if is_plain else _DATE_FIELD.sub(directive, written)


def _split(block: Lines, formats: dict[int, str], origin: Origin) -> RawRows:
    """Return the block's rows: from Arrow if they are plain CSV, and else cell by cell."""
    quotes = [quote for quote in "'\"" if quote in block.text]
    is_plain = not formats and len(quotes) < 2 and not any(sign in block.text for sign in "%\t{\\")
    if is_plain and (regular := split_regular(block, Dialect(",", quotes[0] if quotes else None))):
        return regular
    found = RawRows([], [])
    for number, line in enumerate(block.split(), block.first):
        if line.strip() and not line.lstrip().startswith("%"):
            where = f"{origin.name}, row {number}"
            found.numbers.append(number)
            found.rows.append(_with_dates(_cells(line, where), formats, where, origin))
    return found


def _cells(line: str, where: str) -> list[str]:
    if not any(sign in line for sign in "'\"%\t{"):
        return line.split(",")
    if line.lstrip().startswith("{"):
        raise ValueError(f"{where}: this is a sparse ARFF file. Save it in LIBSVM format, which Weka can do.")
    cells, position = [], 0
    while found := _CELL.match(line, position):
        cells.append(found[1])
        position = found.end()
        if found[2] or found[3]:
            continue
        if re.fullmatch(r"\{[^{}]*\} *", cells[-1]):
            raise ValueError(f"{where}: {quoted(cells[-1])} is a row's weight, which is not read. Remove it.")
        return list(map(_unquoted, cells))
    raise ValueError(f"{where}: a cell opens a quote and does not close it, in {quoted(line[position:])}.")


def _with_dates(cells: list[str], formats: dict[int, str], where: str, origin: Origin) -> list[str]:
    """Return the cells with each declared date as an ISO one, or as a time of day."""
    for column, pattern in formats.items():
        if column < len(cells) and (cell := cells[column].strip()) not in ("", "?"):
            try:
                moment = datetime.strptime(cell, pattern)
                if "%y" in pattern and not origin.older_rules:
                    first = origin.options.first_year or datetime.now().year + _JAVA_YEARS_AHEAD - 99
                    moment = moment.replace(year=first + (moment.year - first) % 100)
            except (ValueError, re.error):
                raise ValueError(f"{where}: {quoted(cell)} is not a date in its declared format.") from None
            cells[column] = (moment if re.search("%[YymbBdj]", pattern) else moment.time()).isoformat()
    return cells
