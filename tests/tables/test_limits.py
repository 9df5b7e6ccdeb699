"""Each limit of docs/commands.md, from both sides."""

import numpy as np
import pandas as pd
import pytest

from kerceptron._data.reading import open_table
from kerceptron._table_model.encoding import learn_features
from kerceptron._table_model.examples import gather_examples
from kerceptron._table_model.settings import FitSettings
from kerceptron.tables import evaluate_file, fit_file
from kerceptron.tables._evaluation.splits import choose_splits
from kerceptron.tables._workflows import evaluate as _evaluate
from kerceptron.tables._workflows import matrix as _matrix
from kerceptron.tables._workflows import stream as _stream
from tests.tables.samples import rings, write_csv


def examples(**columns):
    with open_table(pd.DataFrame(columns)) as source:
        return gather_examples(source, source.read(), FitSettings(), complete=True)


def words(count):
    return [f"w{number}" for number in range(count)] * 3


def test_classes():
    assert len(examples(x=0.5, y=words(1000)).labels.levels) == 1000
    with pytest.raises(ValueError, match="1,001 different values, and the limit is 1,000 classes"):
        examples(x=0.5, y=words(1001))


def test_classes_that_arrive_late_in_a_stream(tmp_path, monkeypatch):
    for name, value in {"MAX_CLASSES": 3, "CHUNK_ROWS": 30, "OPENING_ROWS": 30}.items():
        monkeypatch.setattr(_stream, name, value)
    rows = [*rings(30), [5, 5, "third"]]
    assert len(fit_file(write_csv(tmp_path / "t.csv", rows), budget=10).model.classes) == 3
    with pytest.raises(ValueError, match="over 3 classes"):
        fit_file(write_csv(tmp_path / "t.csv", [*rows, [6, 6, "fourth"]]), budget=10)


@pytest.mark.parametrize("count", [500, 501])
def test_categories(count):
    found = examples(x=words(count), y=["a", "b", "b"] * count)
    assert learn_features(found.cells).feature_count == 500
    assert any("500 commonest" in notice for notice in found.notices) == (count > 500)


@pytest.mark.parametrize(("rows", "folds"), [(20_000, 5), (20_001, 1)])
def test_cross_validated_rows(rows, folds):
    assert len(choose_splits(np.arange(rows) % 2, np.arange(rows) // 100, seed=0)) == folds


def test_ranked_columns(tmp_path, monkeypatch):
    path = write_csv(tmp_path / "t.csv", rings(30))
    model = fit_file(path).model
    monkeypatch.setattr(_evaluate, "MAX_RANKED_COLUMNS", 2)
    assert len(evaluate_file(model, path, importance=True).importance) == 2
    monkeypatch.setattr(_evaluate, "MAX_RANKED_COLUMNS", 1)
    with pytest.raises(ValueError, match="ranks up to 1 columns, and this model has 2"):
        evaluate_file(model, path, importance=True)


def test_rows_of_a_kernel_matrix(tmp_path, monkeypatch):
    def matrix(rows):
        path = write_csv(tmp_path / "t.csv", rings(rows))
        return _matrix.table_kernel(path, FitSettings(), labelled=True, raw=False)[0]

    monkeypatch.setattr(_matrix, "MAX_MATRIX_ROWS", 20)
    assert matrix(20).shape == (20, 20)
    with pytest.raises(ValueError, match="over 20 rows"):
        matrix(21)
