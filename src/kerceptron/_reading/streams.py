"""From a path or a pipe to blocks of bytes, and from those to numbered lines."""

import bz2
import codecs
import gzip
import io
import lzma
import os
import re
import select
import stat
import sys
import time
import zlib
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import Any, NamedTuple

from kerceptron._reading import limits

# Small enough for the cells of a block to stay in the processor's cache while they are split.
BLOCK_BYTES = 2**17
PATIENCE_SECONDS = 0.5
_UNPACKERS: dict[bytes, Any] = {b"\x1f\x8b": gzip.open, rb"BZh\d1AY": bz2.open, b"\xfd7zXZ": lzma.open}
_ENCODINGS = ["utf_8", "cp1252"]
_UNUSED_CONTROLS = re.compile("[\x00-\x08\x0e-\x19]")


class Lines(NamedTuple):
    first: int
    """The number of the first of them, counted from 1."""
    lines: list[str]


class _Metered:
    """The packed side of a stream: counts its bytes, and never waits for more than have arrived."""

    def __init__(self, file: Any) -> None:
        self._file, self.consumed = file, 0

    def read(self, size: int) -> bytes:
        data = self._file.read1(size)
        self.consumed += len(data)
        return data


class ByteStream:
    """The unpacked content of a file, or of standard input for "-"."""

    def __init__(self, path: str, cleanup: ExitStack) -> None:
        self.name = "standard input" if path == "-" else path
        self.idle = False
        """Whether the last block was cut short because a pipe had no more for now."""
        self._file = self._content = _open(path, cleanup)
        self._can_wait = os.name == "posix" and _is_pipe(self._file)
        self._packed: _Metered | None = None
        self._unpacked = 0
        for signature, unpacker in _UNPACKERS.items():
            if re.match(signature, self._file.peek(8)):
                self._packed = _Metered(self._file)
                self._content = cleanup.enter_context(unpacker(self._packed))
        plain = path != "-" and self._packed is None and Path(path).is_file()
        self.path = Path(path) if plain else None
        """Where the same bytes lie on disk, if they do."""
        self.start = self._read_block()

    def blocks(self) -> Iterator[bytes]:
        block = self.start
        while block:
            yield block
            block = self._read_block()

    def _read_block(self) -> bytes:
        try:
            block = bytearray(piece := self._content.read1(BLOCK_BYTES))
            deadline = time.monotonic() + PATIENCE_SECONDS
            self.idle = False
            while piece and len(block) < BLOCK_BYTES:
                if not self._arrives_by(deadline):
                    self.idle = True
                    break
                block += (piece := self._content.read1(BLOCK_BYTES - len(block)))
            # Ending on ASCII keeps a character's bytes together for the choice of an encoding.
            while piece and not piece[-1:].isascii() and len(block) < 2 * BLOCK_BYTES:
                block += (piece := self._content.read(1))
        except (OSError, EOFError, zlib.error, lzma.LZMAError) as error:
            raise ValueError(f"{self.name} is damaged or cut short: {error}.") from None
        if self._packed is not None:
            self._unpacked += len(block)
            limits.check_packing(self.name, self._packed.consumed, self._unpacked)
        return bytes(block)

    def _arrives_by(self, deadline: float) -> bool:
        if not self._can_wait:
            return True
        return bool(select.select([self._file], [], [], max(0.0, deadline - time.monotonic()))[0])


def _open(path: str, cleanup: ExitStack) -> Any:
    if path == "-":
        if isinstance(sys.stdin.buffer, io.BufferedReader):
            return sys.stdin.buffer
        stand_in: Any = sys.stdin.buffer
        buffered = io.BufferedReader(stand_in)
        cleanup.callback(buffered.detach)
        return buffered
    try:
        return cleanup.enter_context(Path(path).open("rb"))
    except FileNotFoundError:
        raise ValueError(f"{path} does not exist.") from None
    except IsADirectoryError:
        raise ValueError(f"{path} is a folder; name a file in it.") from None
    except OSError as error:
        raise ValueError(f"Cannot read {path}: {error.strerror}.") from None


def _is_pipe(file: Any) -> bool:
    try:
        return not stat.S_ISREG(os.fstat(file.fileno()).st_mode)
    except io.UnsupportedOperation:
        return False


def read_lines(stream: ByteStream, encoding: str | None, notices: list[str]) -> Iterator[Lines]:
    """Batches of whole lines, without their line ends."""
    first, unfinished = 1, ""
    newlines = io.IncrementalNewlineDecoder(None, translate=True)
    try:
        for text in _decode(stream, encoding, notices):
            # NULs pad fixed-width exports, Ctrl-Z ends DOS files, and joined files keep their BOMs.
            text = newlines.decode(text).replace("\0", "").replace("\x1a", "").replace("\ufeff", "")
            lines = text.split("\n")
            lines[0] = unfinished + lines[0]
            if len(longest := max(lines, key=len)) > limits.MAX_LINE_CHARACTERS:
                raise ValueError(
                    f"{stream.name}, row {first + lines.index(longest)}: the line is longer than the limit "
                    f"of {limits.MAX_LINE_CHARACTERS:,} characters."
                )
            unfinished = lines.pop()
            if lines:
                yield Lines(first, lines)
                first += len(lines)
    except UnicodeError as error:
        before = error.object[: error.start] if isinstance(error, UnicodeDecodeError) else b""
        row = first + before.count(b"\n")
        raise ValueError(
            f"{stream.name}, row {row}: the text is not valid {getattr(error, 'encoding', encoding)}. "
            "Name its encoding with --encoding, or save the file as UTF-8."
        ) from None
    if unfinished:
        yield Lines(first, [unfinished])


def _decode(stream: ByteStream, encoding: str | None, notices: list[str]) -> Iterator[str]:
    decoder = codecs.getincrementaldecoder(encoding)() if encoding else None
    for block in stream.blocks():
        # ASCII says nothing about the encoding, and the first accent may come a million rows down.
        if decoder is None and not block.isascii():
            decoder = codecs.getincrementaldecoder(encoding := _encoding_of(block, stream.name))()
            if encoding == "cp1252":
                notices.append("Read the text as Windows-1252. If its letters look wrong, use --encoding.")
        text = decoder.decode(block) if decoder else block.decode("ascii")
        if block is stream.start and len(_UNUSED_CONTROLS.findall(text, 0, 1000)) > 3 + len(text[:1000]) / 20:
            raise _not_text(stream.name)
        yield text
    if decoder:
        yield decoder.decode(b"", final=True)


def _encoding_of(block: bytes, name: str) -> str:
    from charset_normalizer import from_bytes

    if block.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return "utf_16"  # A block of it may end in the middle of a character, and so fail any trial.
    # A table is not prose, so nothing is rejected for looking messy, and valid UTF-8 is always UTF-8.
    matches = from_bytes(block, cp_isolation=_ENCODINGS, threshold=100, preemptive_behaviour=False)
    possible = {encoding for match in matches for encoding in match.could_be_from_charset}
    if not possible:
        raise _not_text(name)
    return min(possible, key=_ENCODINGS.index)


def _not_text(name: str) -> ValueError:
    return ValueError(
        f"{name} is not a workbook, a Parquet file, or text in UTF-8, UTF-16 or Windows-1252. "
        "If it is text in another encoding, name that with --encoding."
    )
