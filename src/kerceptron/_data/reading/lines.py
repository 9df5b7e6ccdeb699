"""From blocks of bytes to numbered blocks of whole lines."""

import codecs
import io
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import NamedTuple

import chardet

from kerceptron._data.reading import limits
from kerceptron._data.reading.source import Origin

_ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "cp1252"]
_ADVICE = "Name its encoding with --encoding, or save the table as UTF-8 text, xlsx or Parquet."


class Lines(NamedTuple):
    first: int
    """The number of the first of them, counted from 1."""
    text: str
    """The lines, with a line feed between each two."""

    def split(self) -> list[str]:
        return self.text.split("\n")


def read_lines(blocks: Iterable[bytes], origin: Origin) -> Iterator[Lines]:
    first, unfinished, encoding = 1, "", origin.options.encoding
    decoder = codecs.getincrementaldecoder(encoding or "ascii")()
    newlines = io.IncrementalNewlineDecoder(None, translate=True)
    for block in chain(blocks, [b""]):
        # ASCII says nothing about the encoding, and the first accent may come a million rows down.
        if not encoding and not block.isascii():
            encoding = _detect(block, first, origin)
            decoder = codecs.getincrementaldecoder(encoding)()
        try:
            text = newlines.decode(decoder.decode(block, not block), not block)
        except UnicodeError as error:
            row = first + block.count(b"\n", 0, getattr(error, "start", 0))
            raise ValueError(
                f"{origin.name}, row {row}: the text is not valid {encoding}. {_ADVICE}"
            ) from None
        # NULs pad fixed-width exports, Ctrl-Z ends DOS files, and joined files keep their BOMs.
        for sign in "\0\x1a\ufeff":
            text = text.replace(sign, "")
        text = unfinished + text
        limits.check_first_line(origin.name, first, text)  # The others lie within one block.
        whole, line_feed, unfinished = text.rpartition("\n")
        if line_feed:
            yield Lines(first, whole)
            first += whole.count("\n") + 1
    if unfinished:
        yield Lines(first, unfinished)


def _detect(block: bytes, row: int, origin: Origin) -> str:
    encoding = chardet.detect(block, max_bytes=len(block), include_encodings=_ENCODINGS)["encoding"]
    if encoding is None:
        raise ValueError(f"{origin.name}, row {row}: the bytes are not text in a known encoding. {_ADVICE}")
    if not encoding.lower().startswith("utf"):
        origin.notices.append(f"Read the text as {encoding}. If its letters look wrong, use --encoding.")
    return encoding


def after_line(skipped: int, blocks: Iterable[Lines]) -> Iterator[Lines]:
    """Yield the blocks without the lines up to number `skipped`."""
    for first, text in blocks:
        count = max(0, skipped + 1 - first)
        if rest := text.split("\n", count)[count:]:
            yield Lines(first + count, rest[0])
