import gzip
import io
import random

import numpy as np
import pytest
from sklearn.datasets import dump_svmlight_file

from kerceptron._data.reading import open_table
from kerceptron._data.reading.libsvm import parse_lines
from kerceptron._data.reading.lines import Lines
from tests.data.files import read, write


def dense(rows):
    return rows.matrix(rows.base, rows.width(rows.base))[0].toarray().tolist()


def test_what_scikit_learn_writes_comes_back_whole_and_in_chunks(tmp_path):
    rng = np.random.default_rng(0)
    X, y = rng.integers(-9, 9, (50, 7)) / 8 * (rng.random((50, 7)) < 0.5), rng.integers(3, size=50)
    dump_svmlight_file(X, y, saved := io.BytesIO(), comment="made up")
    path = write(tmp_path, gzip.compress(saved.getvalue()))
    assert dense(read(path)) == X.tolist()
    with open_table(path) as source:
        chunks = list(source.chunks(16))
    assert np.vstack([chunk.matrix(0, 7)[0].toarray() for chunk in chunks]).tolist() == X.tolist()
    assert [int(label) for chunk in chunks for label in chunk.labels.strings()] == y.tolist()


def test_the_base_is_remembered(tmp_path):
    train = read(write(tmp_path, "0 0:1\n1 1:1\n"))
    test = read(write(tmp_path, "1 1:7\n"))
    assert (train.base, test.base) == (0, 1)
    assert test.matrix(train.base, train.width(train.base))[0].toarray().tolist() == [[0, 7]]
    assert dense(read(write(tmp_path, "1 1:7\n"), index_base=0)) == [[0, 7]]
    with pytest.raises(ValueError, match=r"row 1: found index 0.*--index-base"):
        train.matrix(1, 2)


def test_narrow_rows_are_padded_and_unseen_indices_counted(tmp_path):
    matrix, unseen = read(write(tmp_path, "1 1:5 9:1\n0 8:1\n1 2:3\n")).matrix(1, 3)
    assert (matrix.toarray().tolist(), unseen) == ([[5, 0, 0], [0, 0, 0], [0, 3, 0]], 2)


def test_extras(tmp_path):
    rows = read(write(tmp_path, "# made up\r\n+1 qid:8 3:1 1:2 # note\r\n\r\n-1\r\n1.0\t2:1e-1 \r\n2:4"))
    assert dense(rows) == [[2, 0, 1], [0, 0, 0], [0, 0.1, 0], [0, 4, 0]]
    assert rows.labels.strings().tolist() == ["1", "-1", "1", ""]
    assert rows.row_numbers.tolist() == [2, 4, 5, 6]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("1 2:1 3:1 2:5", "the index 2 is repeated"),
        ("1 2:0 2:0", "the index 2 is repeated"),
        ("1 5000000000:1", "the index 5000000000 is above the limit"),
        ("1,2 3:1", "'1,2' is a list of labels"),
        *(
            (f"1 {pair}", f"'{pair}' is not")
            for pair in ["2:", ":1", "2", "-2:1", "2:nan", "2:1e999", "2:1.2.3"]
        ),
    ],
)
def test_a_bad_line_is_named(tmp_path, line, cause):
    with pytest.raises(ValueError, match=f"table.csv, row 3: {cause}"):
        read(write(tmp_path, f"1 1:1\n0 1:2\n{line}\n"))


def test_any_line_is_read_or_refused_with_a_reason():
    rng = random.Random(0)
    pieces = ["1", "0", "-", ":", " ", " 2:3", "qid:", "e", ".", ",", "#", "\t", "\x85", "٣", "9" * 12]
    refusals = []
    for _ in range(1500):
        try:
            parse_lines(
                Lines(1, "".join(rng.choices(pieces, k=rng.randrange(8)))), "f"
            ).written.check_format()
        except ValueError as error:
            refusals.append(str(error))
    assert 100 < len(refusals) < 1400
    assert all(refusal.startswith("f, row 1: ") and len(refusal) > 20 for refusal in refusals)


def test_times_of_day_are_not_pairs(tmp_path):
    assert read(write(tmp_path, "2024-01-01 10:30,5\n2024-01-02 11:30,6\n")).columns == (
        "column_1",
        "column_2",
    )
