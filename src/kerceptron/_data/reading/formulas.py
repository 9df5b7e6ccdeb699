"""Refusing a sheet whose formulas were never calculated, since it would read as gaps or as zeros."""

import posixpath
import re
import zipfile
from pathlib import Path
from xml.etree.ElementTree import fromstring

from kerceptron._data.reading.streams import BLOCK_BYTES

# A formula's column, row, attributes and saved result. One that sums up its own column is a total, and no data.
_FORMULA = re.compile(
    rb'<c r="([A-Z]+)([0-9]+)"([^<>]*)><f[^<>]*>(?!\w+\((?:\d+,)?\$?\1\$?\d+:\$?\1\$?\d+\)<)'
    rb"[^<]*(?:</f>)?(?:<v>([^<]*))?"
)


def check_formulas(path: Path, sheet: str, name: str) -> None:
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
