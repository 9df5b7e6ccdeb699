"""From a path or a pipe to blocks of bytes, unpacked."""

import bz2
import gzip
import io
import lzma
import os
import re
import select
import stat
import sys
import tempfile
import time
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from kerceptron._data.reading import limits
from kerceptron._data.words import quoted

BLOCK_BYTES = 2**17
"""Of the first block, which Python splits. Later ones double, since Arrow is quicker on large ones."""
_LARGEST_BLOCK_RATIO = 16
PATIENCE_SECONDS = 0.5
DAMAGE = (OSError, EOFError, zlib.error, lzma.LZMAError, zipfile.BadZipFile, RuntimeError)
_UNPACKERS: dict[bytes, Any] = {b"\x1f\x8b": gzip.open, rb"BZh\d1AY": bz2.open, b"\xfd7zXZ": lzma.open}
_HIDDEN_OR_FOLDER = re.compile(r"(^|/)(\.(?!\.?/)|__MACOSX/)|/$")
_DOCUMENT = re.compile(
    r"(^|/)(readme|licen[cs]e)[^/.]*(\.\w\w)?(\.txt|\.rst)?$|\.(md|names|pdf|docx?|html?)$", re.I
)


class ByteStream:
    """The unpacked content of an open file. `path` is where the same bytes lie on disk, if they do."""

    def __init__(self, name: str, file: Any, cleanup: ExitStack, path: Path | None = None) -> None:
        self.name, self._file, self._content, self._cleanup, self._path = name, file, file, cleanup, path
        self.idle = False
        """Whether the last block was cut short because a pipe had no more for now."""
        self.is_pipe = _is_pipe(file)
        self._packed = self._unpacked = 0
        for signature, unpacker in _UNPACKERS.items():
            if re.match(signature, file.peek(8)):
                self._content, self._path = cleanup.enter_context(unpacker(self)), None
        self.start = self._read_block(BLOCK_BYTES)

    def read(self, size: int) -> bytes:
        """Return packed bytes for the unpacker, and count them. It never waits for more than have arrived."""
        data = self._file.read1(size)
        self._packed += len(data)
        return data

    def blocks(self) -> Iterator[bytes]:
        block = self.start
        while block:
            yield block
            block = self._read_block(BLOCK_BYTES + min(self._unpacked, _LARGEST_BLOCK_RATIO * BLOCK_BYTES))

    def on_disk(self) -> Path:
        """Return a path to the content, copying a pipe or a packed file out. Zip and Parquet are read from the end."""
        if self._path is None:
            folder = self._cleanup.enter_context(tempfile.TemporaryDirectory(prefix="kerceptron-"))
            self._path = Path(folder, "table")
            with self._path.open("wb") as file:
                file.writelines(self.blocks())
        return self._path

    def unzipped(self) -> "ByteStream":
        """Return the one table of a zip archive; or this stream, if it is a workbook or no archive."""
        if not self.start.startswith(b"PK\x03\x04") or not zipfile.is_zipfile(path := self.on_disk()):
            return self
        try:
            archive = self._cleanup.enter_context(zipfile.ZipFile(path))
            if {"[Content_Types].xml", "xl/workbook.xml", "content.xml"} & set(archive.namelist()):
                return self
            files = [name for name in archive.namelist() if not _HIDDEN_OR_FOLDER.search(name)]
            if len(tables := [name for name in files if not _DOCUMENT.search(name)] or files) != 1:
                listed = ", ".join(map(quoted, tables[:20])) or "no table"
                raise ValueError(f"{self.name} is a zip archive of {listed}. Unpack it, and name one table.")
            limits.check_packing(self.name, path.stat().st_size, archive.getinfo(tables[0]).file_size)
            return ByteStream(self.name, self._cleanup.enter_context(archive.open(tables[0])), self._cleanup)
        except DAMAGE as error:
            raise ValueError(f"{self.name} is damaged, or protected by a password: {error}.") from None

    def _read_block(self, size: int) -> bytes:
        try:
            block = bytearray(piece := self._content.read1(size))
            deadline = time.monotonic() + PATIENCE_SECONDS
            self.idle = False
            while piece and len(block) < size and not self.idle:
                wait = max(0.0, deadline - time.monotonic())
                if self.is_pipe and os.name == "posix" and not select.select([self._file], [], [], wait)[0]:
                    self.idle = True
                else:
                    block += (piece := self._content.read1(size - len(block)))
            # Ending on ASCII keeps a character's bytes together for the choice of an encoding.
            while piece and not piece[-1:].isascii() and len(block) < 2 * size:
                block += (piece := self._content.read(1))
        except DAMAGE as error:
            raise ValueError(f"{self.name} is damaged or cut short: {error}.") from None
        self._unpacked += len(block)
        if self._packed:
            limits.check_packing(self.name, self._packed, self._unpacked)
        return bytes(block)


def open_stream(path: str, cleanup: ExitStack) -> ByteStream:
    if path == "-":
        file: Any = sys.stdin.buffer
        if not isinstance(file, io.BufferedReader):
            cleanup.callback((file := io.BufferedReader(file)).detach)
        return ByteStream("standard input", file, cleanup)
    try:
        file = cleanup.enter_context(Path(path).open("rb"))  # noqa: SIM115
    except OSError as error:
        raise ValueError(f"Cannot read {path}: {error.strerror}.") from None
    return ByteStream(path, file, cleanup, None if _is_pipe(file) else Path(path))


def _is_pipe(file: Any) -> bool:
    try:
        return not stat.S_ISREG(os.fstat(file.fileno()).st_mode)
    except io.UnsupportedOperation:
        return False
