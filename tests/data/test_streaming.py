import os
import random
import sys
import tracemalloc

import pyarrow as pa
import pytest

from kerceptron._data.columns import ColumnType
from kerceptron._data.reading import delimited, open_table, streams
from kerceptron._data.reading.lines import Lines
from tests.data.files import notices, read, write, write_parquet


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
    path = write(tmp_path, "x,y\n" + "".join(f"{row},{row:a>2000}\n" for row in range(10_000)))
    tracemalloc.start()
    with open_table(path) as source:
        before = pa.total_allocated_bytes()
        held = [pa.total_allocated_bytes() - before for _ in source.chunks(50)]
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert len(held) == 200
    assert peak + max(held) < path.stat().st_size / 2


@pytest.mark.usefixtures("small_blocks")
def test_the_top_of_a_file_settles_its_last_chunk(tmp_path):
    with open_table(
        write(tmp_path, "x;d\n" + "0,5;31/01/2024\n" * 1000 + "1.200;01/02/2024\n" * 999)
    ) as source:
        *_, last = source.chunks(100)
    assert (last.numbers("x", ColumnType("number"))[-1], last.numbers("d")[-1]) == (1200, 19754 * 86_400)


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


@pytest.mark.usefixtures("small_blocks")
@pytest.mark.parametrize(
    ("line", "said"), [("x,y", "1 repeated header"), (" ,", "1 empty row"), ("# ok", "1 comment"), ("", "")]
)
def test_clutter_is_skipped_far_down(tmp_path, line, said):
    path = write(tmp_path, numbered(3000).replace("\n2000,", f"\n{line}\n2000,") + "Total,9\n")
    table = read(path)
    assert table.numbers("x").tolist() == list(range(3000))
    assert table.row_numbers[[1999, 2000]].tolist() == [2001, 2003]
    assert said in notices(path)


@pytest.mark.usefixtures("small_blocks")
@pytest.mark.parametrize(
    ("line", "cause"),
    [("1", "found 1 cell"), ("1,a,b", "found 3 cells"), ('1,"a', "quote"), ("x1,a", "'x1'")],
)
def test_a_fault_is_named_far_down(tmp_path, line, cause):
    with pytest.raises(ValueError, match=f"row 2002.*{cause}"):
        read(write(tmp_path, numbered(3000).replace("\n2000,a", f"\n{line}"))).numbers("x")


def test_arrow_splits_as_the_csv_module_does():
    rng, agreed = random.Random(0), 0
    for _ in range(1500):
        dialect = delimited.Dialect(rng.choice(",\t "), rng.choice(['"', "'", None]))
        pieces = ["a", "é", *[dialect.separator] * 2, " ", '"', "'", "\\", "\n"]
        block = Lines(3, "".join(rng.choices(pieces, k=rng.randrange(1, 9))))
        if regular := delimited.split_regular(block, dialect):
            (numbers, rows), open_record = delimited.split_any(block, dialect, "f")
            trimmed = [[cell.strip() for cell in row] for row in regular.as_lists().rows]
            assert trimmed == [[cell.strip() for cell in row] for row in rows if row], (block, dialect)
            assert (regular.numbers.tolist(), open_record) == (numbers[: len(trimmed)], None)
            agreed += 1
    assert agreed > 300
