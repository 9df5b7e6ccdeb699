"""Fuzz the LIBSVM parser: any text gives the rows that a plain reading gives, or a refusal with its row.

pip install atheris
python fuzz/libsvm_lines.py -max_total_time=120 -rss_limit_mb=1024 -timeout=5 -max_len=200
"""

import re
import sys

import atheris

with atheris.instrument_imports(include=["kerceptron._data.reading"]):
    from kerceptron._data.reading.libsvm import looks_like_libsvm, parse_lines
    from kerceptron._data.reading.lines import Lines

# Coverage does not see inside a regular expression, so half of all bytes stand for pieces of the format.
PIECES = [
    *"0123456789::  \n\t#,.-+e",
    "qid:",
    " 1:1",
    " 2:.5",
    "\n1 ",
    "nan",
    "67108864",
    "\x85",
    "٣",
    "\u2003",
]


def plain_pairs(line: str) -> list[tuple[int, float]]:
    tokens = [token.split(":") for token in line.partition("#")[0].split()]
    return sorted((int(token[0]), float(token[1])) for token in tokens if token[1:] and token[0] != "qid")


def check(data: bytes) -> None:
    lines = "".join(chr(byte) if byte < 128 else PIECES[byte % len(PIECES)] for byte in data).split("\n")
    looks_like_libsvm(lines)
    try:
        rows = parse_lines(Lines(1, "\n".join(lines)), "fuzz")
    except ValueError as error:
        if not re.fullmatch(r"fuzz, row \d+: .{10,}", str(error)):
            raise
        return
    matrix, unseen = rows.matrix(rows.base, rows.width(rows.base))
    matrix.check_format()
    assert unseen == 0
    assert len(rows) == matrix.shape[0] == len(rows.labels.codes)
    for number, start, end in zip(rows.row_numbers, matrix.indptr, matrix.indptr[1:], strict=False):
        pairs = zip(matrix.indices[start:end] + rows.base, matrix.data[start:end], strict=True)
        assert list(pairs) == plain_pairs(lines[number - 1])


if __name__ == "__main__":
    atheris.Setup(sys.argv, check)
    atheris.Fuzz()
