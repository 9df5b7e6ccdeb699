"""Fuzz the readers of text tables: CSV, ARFF, Orange and JSON Lines.

Any bytes give a table or a refusal that names the file, and the same with or without Arrow's splitting.

pip install atheris
python fuzz/text_tables.py -max_total_time=120 -rss_limit_mb=1024 -timeout=5 -max_len=200
"""

import io
import sys
from unittest import mock

import atheris

with atheris.instrument_imports(include=["kerceptron._data.reading"]):
    from kerceptron._data.reading import LibsvmSource, delimited, open_table, streams

# The first byte chooses a head, long enough to be judged alone, so that the rest is read as the bulk.
HEADS = [
    "",
    "x,y\n" + "1,a\n" * 200,
    "x;y;\n" + "1,5;a;\n" * 200,
    "x\ty\n" + "1\ta\n" * 200,
    "x y\n" + "1 a\n" * 200,
    "'x','y'\n" + "1,'a'\n" * 200,
    "@relation r\n@attribute x real\n",
    "@relation r\n@attribute x real\n@attribute y {a,b}\n@data\n",
    "x\ty\nc\td\n",
    '{"x": 1}\n',
]
# Coverage does not see inside a regular expression, so most high bytes stand for pieces of a table.
PIECES = [
    *",,;\t \n\n\"'.-#%\\é€",
    *("1", "1.234", "0,5", "NA", "2024-01-31", "31/1/24", " 12:30", " GMT+2", "Total", "x,y", "---", "\n1,a"),
    *("\n@data\n", "\n@attribute ", "\tclass\n", '{"x":', "}\n", "[1]", "null", '"\\ud800"', "1e999"),
]


def outcome(content: bytes) -> object:
    with mock.patch.object(sys, "stdin", io.TextIOWrapper(io.BytesIO(content))):
        try:
            with open_table("-") as source:
                table = source.read()
            if isinstance(source, LibsvmSource):
                return None
            found: list[object] = [table.row_numbers.tolist(), source.notices]
            for name in table.columns:
                kind = table.infer(name)
                found += [name, kind, table.text(name), table.categories(name).strings().tolist()]
                if kind.kind in ("number", "date"):
                    found.append(str(table.numbers(name, kind).tolist()))
            return found
        except ValueError as error:
            if not str(error).startswith("standard input"):
                raise
            return str(error)


def check(data: bytes) -> None:
    head = HEADS[data[0] % len(HEADS)].encode() if data else b""
    body = b"".join(PIECES[b % len(PIECES)].encode() if 128 <= b < 250 else bytes([b]) for b in data[1:])
    with mock.patch.object(streams, "BLOCK_BYTES", len(head) or 64):
        quick = outcome(head + body)
        with mock.patch.object(delimited, "split_regular", return_value=None):
            assert quick == outcome(head + body)


if __name__ == "__main__":
    atheris.Setup(sys.argv, check)
    atheris.Fuzz()
