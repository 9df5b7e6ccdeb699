"""The rows of one sheet of a workbook."""

import posixpath
import re
import zipfile
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import IO, Any
from xml.etree.ElementTree import fromstring

from kerceptron._data.reading import limits
from kerceptron._data.reading.layout import RawRows, Row
from kerceptron._data.reading.source import CHUNK_CELLS, Origin, no_rows
from kerceptron._data.reading.streams import BLOCK_BYTES, DAMAGE
from kerceptron._data.words import quoted
from kerceptron._runtime.errors import require_memory

_CELL_ADDRESS = re.compile(rb"""r(?<![\w:.-]r)\s*=\s*["']([A-Za-z]{1,7})([0-9]{1,10})["']""")
_BYTES_A_CELL = 32
# A formula's column, row, attributes and saved result. One that sums up its own column is a total, and no data.
_FORMULA = re.compile(
    rb'<c r="([A-Z]+)([0-9]+)"([^<>]*)><f[^<>]*>(?!\w+\((?:\d+,)?\$?\1\$?\d+:\$?\1\$?\d+\)<)'
    rb"[^<]*(?:</f>)?(?:<v>([^<]*))?"
)


def read_sheet(path: Path, origin: Origin) -> Iterator[RawRows]:
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        with path.open("rb") as file:
            has_formulas = file.read(2) == b"PK" and _check_members(path, origin.name)
            file.seek(0)
            # From the content, since the library would trust a path's extension.
            with CalamineWorkbook.from_filelike(file) as workbook:
                sheet = _choose_sheet(workbook, origin)
        if has_formulas and sheet and not origin.older_rules:
            _check_formulas(path, sheet.name, origin.name)
    except (CalamineError, KeyError, SyntaxError, *DAMAGE) as error:
        cause = f"({error}). It may be damaged, or protected by a password."
        raise ValueError(f"{origin.name} cannot be read as a workbook {cause}") from None
    if sheet is None or not sheet.height:
        raise no_rows(origin.name)
    limits.check_columns(origin.name, sheet.width)
    first = 1 + (origin.options.skip_rows or 0)
    rows = islice(_with_merged_cells(sheet), first - 1, None)
    try:
        while batch := list(islice(rows, CHUNK_CELLS // sheet.width)):
            yield RawRows(list(range(first, first + len(batch))), batch)
            first += len(batch)
    except OverflowError as error:
        raise ValueError(
            f"{origin.name} has a number that is too large for its cell's format of time, such as [h]:mm "
            f"({error}). Correct it, or format it as a number."
        ) from None


def _check_members(path: Path, name: str) -> bool:
    """Refuse a workbook that is too large, and return whether it has formulas.

    The library holds a sheet's whole rectangle, and ends the process if that does not fit.
    """
    any_formulas = False
    with zipfile.ZipFile(path) as archive:
        unpacked = sum(member.file_size for member in archive.infolist())
        limits.check_packing(name, path.stat().st_size, unpacked)
        if unpacked > limits.MAX_WORKBOOK_BYTES:
            raise ValueError(
                f"{name} unpacks to {unpacked:,} bytes, and the limit for a workbook is "
                f"{limits.MAX_WORKBOOK_BYTES:,}. Save the sheet as CSV."
            )
        # Reading each member to its end also proves the size that it declares.
        for member in archive.infolist():
            with archive.open(member) as content:
                cells, has_formulas = _survey(content)
            any_formulas |= has_formulas
            if not member.filename.endswith(".xml"):
                continue
            if cells > limits.MAX_SHEET_CELLS:
                raise ValueError(
                    f"{name} has a sheet that spans {cells:,} cells, and the limit is "
                    f"{limits.MAX_SHEET_CELLS:,}. Delete stray cells far from the table, or save it as CSV."
                )
            require_memory(cells * _BYTES_A_CELL, f"Opening {name}", "Save the sheet as CSV.")
    return any_formulas


def _survey(content: IO[bytes]) -> tuple[int, bool]:
    """Return how many cells a sheet spans, and whether it has formulas."""
    width = height = 0
    overlap, has_formulas = b"", False
    while block := content.read(BLOCK_BYTES):
        # A cell that only has a format is an empty element, and takes no room.
        addresses = _CELL_ADDRESS.findall(re.sub(rb"<c [^<>]*/>", b"", overlap + block))
        overlap, has_formulas = block[-200:], has_formulas or b"</f>" in overlap + block
        if addresses:
            letters, digits = map(set, zip(*addresses, strict=True))
            width = max(width, *map(_column_number, letters))
            height = max(height, *map(int, digits))
    return width * height, has_formulas


def _column_number(letters: bytes) -> int:
    return sum((letter - ord("A") + 1) * 26**place for place, letter in enumerate(reversed(letters.upper())))


def _check_formulas(path: Path, sheet: str, name: str) -> None:
    """Refuse a sheet whose formulas were never calculated, since it would read as gaps or as zeros."""
    with zipfile.ZipFile(path) as archive:
        book = fromstring(archive.read("xl/workbook.xml"))
        links = fromstring(archive.read("xl/_rels/workbook.xml.rels"))
        targets = {link.get("Id"): link.attrib["Target"] for link in links}
        tag = {tag.get("name"): tag for tag in book.iterfind(".//{*}sheet")}[sheet]
        target = next(targets[value] for key, value in tag.items() if key.endswith("}id"))
        # Some programs write 0 for every result, and ask the spreadsheet to calculate when it opens the file.
        placeholders = (b"", b"0") if book.find("{*}calcPr[@fullCalcOnLoad]") is not None else (b"",)
        unsaved, unfinished = "", b""
        with archive.open(posixpath.join("/xl", target).lstrip("/")) as content:
            while block := content.read(BLOCK_BYTES):
                cells, _, unfinished = (unfinished[-BLOCK_BYTES:] + block).rpartition(b"</c>")
                for column, row, attributes, result in _FORMULA.findall(cells):
                    if result not in placeholders or b'"str"' in attributes:
                        return
                    unsaved = unsaved or (column + row).decode()
    if unsaved:
        raise ValueError(
            f"{name}, cell {unsaved}: the formulas have no saved results. Open the workbook in a spreadsheet "
            "program, recalculate it, and save it again."
        )


def _choose_sheet(workbook: Any, origin: Origin) -> Any:
    from python_calamine import SheetTypeEnum, SheetVisibleEnum

    names, wanted = workbook.sheet_names, origin.options.sheet
    listed = ", ".join(map(quoted, names))
    if wanted is not None:
        choices = {str(number): name for number, name in enumerate(names, 1)}
        choices |= {name.casefold(): name for name in names}
        if str(wanted).casefold() not in choices:
            raise ValueError(f"{origin.name} has no sheet {quoted(str(wanted))}. Its sheets are {listed}.")
        return workbook.get_sheet_by_name(choices[str(wanted).casefold()])
    sizes: dict[str, int] = {}
    largest = None
    for about in workbook.sheets_metadata:
        if about.typ == SheetTypeEnum.WorkSheet and about.visible == SheetVisibleEnum.Visible:
            sheet = workbook.get_sheet_by_name(about.name)
            if size := sheet.height * sheet.width:
                largest = sheet if size > max(sizes.values(), default=0) else largest
                sizes[about.name] = size
    if largest is not None and len(sizes) > 1:
        # Beside the data there is often a cover or a page of notes, which is far smaller.
        if sizes[largest.name] < 3 * sorted(sizes.values())[-2]:
            raise ValueError(f"{origin.name} has tables on several sheets. Choose with --sheet: {listed}.")
        origin.notices.append(f"Read the sheet {quoted(largest.name)}; --sheet chooses among {listed}.")
    return largest


def _with_merged_cells(sheet: Any) -> Iterator[Row]:
    """Yield the sheet's rows, with the value of a cell that is merged downward in each of its rows."""
    merges: dict[int, list[tuple[int, int]]] = {}
    for (top, left), (bottom, _) in sheet.merged_cell_ranges or ():
        if bottom > top and 0 <= left - sheet.start[1] < sheet.width:
            merges.setdefault(top, []).append((left - sheet.start[1], bottom))
    running: list[tuple[int, int, Any]] = []
    for position, row in enumerate(sheet.iter_rows()):
        for column, _, value in running:
            row[column] = value
        running += [(column, bottom, row[column]) for column, bottom in merges.get(position, ())]
        running = [merge for merge in running if merge[1] > position]
        yield row
