import os
import sys
import tracemalloc

import pytest

from kerceptron._reading import ColumnType, open_table, streams
from tests.reading.files import read, write, write_parquet


@pytest.fixture
def small_blocks(monkeypatch):
    monkeypatch.setattr(streams, "BLOCK_BYTES", 2000)


def numbered(rows):
    return "x,y\n" + "".join(f"{row},a\n" for row in range(rows))


@pytest.mark.usefixtures("small_blocks")
def test_chunks_are_the_same_in_every_form(tmp_path):
    parquet = write_parquet(tmp_path, "SELECT range AS x, 'a' AS y FROM range(2500)")
    for path in (write(tmp_path, numbered(2500)), parquet):
        with open_table(path) as source:
            chunks = [chunk.numbers("x").tolist() for chunk in source.chunks(1000)]
        assert chunks == [list(range(start, min(start + 1000, 2500))) for start in (0, 1000, 2000)]


def test_memory_does_not_grow_with_the_rows(tmp_path, monkeypatch):
    monkeypatch.setattr(streams, "BLOCK_BYTES", 20_000)
    path = write(tmp_path, "x,y\n" + "".join(f"{row},{row:a>2000}\n" for row in range(5000)))
    tracemalloc.start()
    with open_table(path) as source:
        assert sum(map(len, source.chunks(50))) == 5000
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < path.stat().st_size / 2


@pytest.mark.usefixtures("small_blocks")
def test_the_top_of_a_file_settles_its_last_chunk(tmp_path):
    with open_table(
        write(tmp_path, "x;d\n" + "0,5;31/01/2024\n" * 1000 + "1.200;01/02/2024\n" * 999)
    ) as source:
        *_, last = source.chunks(100)
    assert (last.numbers("x", ColumnType("number"))[-1], last.numbers("d")[-1]) == (1200, 19754)


@pytest.mark.usefixtures("small_blocks")
def test_an_accent_far_down(tmp_path):
    for encoding in ("cp1252", "utf-8"):
        assert read(write(tmp_path, (numbered(2000) + "1,ñ\n").encode(encoding))).text("y")[-1] == "ñ"
    with pytest.raises(ValueError, match=r"row 2003: the text is not valid utf-8.*--encoding"):
        read(write(tmp_path, ("ñ\n" + numbered(2000)).encode() + b"1,\xf1\n"))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_a_block_may_end_inside_a_character(tmp_path, monkeypatch, encoding):
    path = write(tmp_path, ("x,y\r" + "1,🙂é\r" * 9).encode(encoding))
    for size in range(16, 32):
        monkeypatch.setattr(streams, "BLOCK_BYTES", size)
        assert read(path).text("y") == ["🙂é"] * 9


@pytest.mark.skipif(os.name != "posix", reason="only POSIX can wait on a pipe")
@pytest.mark.parametrize(
    ("first", "later"), [(b"x,y\n1,a\n2,b\n", b"3,a\n"), (b"1 1:1\n0 1:2\n", b"1 2:1\n")]
)
def test_an_open_pipe_gives_rows_as_they_arrive(monkeypatch, first, later):
    monkeypatch.setattr(streams, "PATIENCE_SECONDS", 0.01)
    outlet, inlet = os.pipe()
    with os.fdopen(outlet) as stdin, os.fdopen(inlet, "wb", buffering=0) as writer:
        monkeypatch.setattr(sys, "stdin", stdin)
        writer.write(first)
        with open_table("-") as source:
            chunks = source.chunks()
            assert len(next(chunks)) == 2
            writer.write(later)
            assert len(next(chunks)) == 1
