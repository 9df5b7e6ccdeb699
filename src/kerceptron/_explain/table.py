"""A table model as a subject. A category's features all belong to its one column."""

from typing import Any

import numpy as np
from scipy import sparse

from kerceptron._data.columns.column import SECONDS_A_DAY
from kerceptron._explain.cells import Record, column_records, date_cell, matrix_records, roundest
from kerceptron._explain.subject import Subject, Wrapper
from kerceptron._table_model.answers import decide, names_matched
from kerceptron._table_model.cells import Cells, SparseCells
from kerceptron._table_model.encoding import ColumnEncoding, SparseEncoding
from kerceptron._table_model.model import TableModel, read_cells
from kerceptron.kernels._engine import Matrix

# What undoing the scaling may lose, relative to the column's size.
_ROUNDING = 1e-13


class TableSubject(Wrapper):
    def __init__(self, model: TableModel, inner: Subject) -> None:
        super().__init__(inner)
        self._model, encoding = model, model.encoding
        self.names, self.exposure = list(encoding.kinds), model.exposure
        categories = encoding.categories if isinstance(encoding, ColumnEncoding) else ()
        self._widths = np.array(
            [1] * (len(self.names) - len(categories)) + [len(c.levels) for c in categories]
        )
        self.sources = np.repeat(np.arange(len(self.names)), self._widths)[inner.sources]
        self.classes = model.labels.tolist() if inner.classes else []
        self.positive = model.positive_position

    def read(self, data: Any) -> tuple[Matrix, list[Record]]:
        if isinstance(cells := self.cells(data), SparseCells):
            assert isinstance(self._model.encoding, SparseEncoding)
            return self.matrix(cells), matrix_records(cells.matrix[:, self._model.encoding.columns])
        return self.matrix(cells), column_records(cells.named[name] for name in self.names)

    def matrix(self, data: Any) -> Matrix:
        with names_matched():
            return self.inner.matrix(self._model.encoding.encode(self.cells(data)))

    def cells(self, data: Any) -> Cells:
        if isinstance(data, Cells):
            return data
        [cells] = read_cells(self._model, data, None, whole=True)
        return cells

    def predicted(self, matrix: Matrix) -> np.ndarray:
        if self._model.threshold is None:
            return super().predicted(matrix)
        return decide(self.outputs(matrix), self.positive, self._model.threshold)

    def stored_rows(self, positions: np.ndarray) -> Matrix | None:
        return self.inner.stored_rows(positions)

    def stored_targets(self, positions: np.ndarray) -> list[Any]:
        if self.exposure is None or self.expansion is None:
            return super().stored_targets(positions)
        return list(map((self._model.held_labels or {}).get, self.expansion.support[positions].tolist()))

    def stored_records(self, positions: np.ndarray) -> list[Record]:
        records, encoding = self.inner.stored_records(positions), self._model.encoding
        if self._model.takes_columns or type(self.inner) is not Subject:
            return records
        if isinstance(encoding, SparseEncoding):
            return [
                {j: _unscaled(x, encoding.offset[j], encoding.scale[j]) for j, x in record.items()}
                for record in records
            ]
        return [self._decoded(record, encoding) for record in records]

    def _decoded(self, features: Record, encoding: ColumnEncoding) -> Record:
        record: Record = {}
        for j, (column, number) in enumerate(encoding.numbers):
            value = _unscaled(features.get(j, 0.0), number.offset, number.scale)
            record[j] = date_cell(SECONDS_A_DAY * value) if column.kind == "date" else value
        starts = np.cumsum(self._widths) - self._widths
        for j, column in enumerate(encoding.categories, len(encoding.numbers)):
            found = (value for place, value in enumerate(column.levels, starts[j]) if features.get(place))
            record[j] = next(found, "(a rarer value)") or None
        return record

    def neutral(self) -> tuple[Matrix, str]:
        encoding = self._model.encoding
        scales = encoding.scales if isinstance(encoding, ColumnEncoding) else None
        if scales is None or np.isnan([number.fill for number in scales]).any():
            return self.inner.neutral()  # LIBSVM rows, or a model fitted in Python: neither is centred.
        row = np.repeat(1 / self._widths, self._widths)[None]
        row[:, : len(scales)] = 0
        words = "a row with each number at its training mean"
        if len(scales) < len(self.names):
            words += ", and all categories alike"
        return sparse.csr_array(row) if encoding.stays_sparse else row, words


def _unscaled(feature: Any, offset: float, scale: float) -> float:
    value = float(feature * scale + offset)
    return roundest(value, _ROUNDING * (abs(value) + abs(offset)))
