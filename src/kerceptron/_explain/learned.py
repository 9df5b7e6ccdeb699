"""The learned kernel as a subject. Its matrix is the lift before the columns mix."""

from typing import Any

import numpy as np

from kerceptron._columns import Column, Columns
from kerceptron._config import current_device
from kerceptron._engine import Matrix
from kerceptron._estimators.base import Estimator, checked_rows
from kerceptron._explain.cells import Cell, Record, date_cell, plain, roundest
from kerceptron._explain.subject import Subject
from kerceptron._explain.walks import Walks
from kerceptron._functions.encoders import CategoryEncoder, NumberEncoder
from kerceptron._functions.learned import LearnedFunction

# The lifted rows may have been rounded to float32.
_ROUNDING = 2.0**-23


class LearnedSubject(Subject):
    def __init__(self, estimator: Estimator) -> None:
        super().__init__(estimator)
        assert isinstance(self.fitted.function, LearnedFunction)
        self._function = self.fitted.function
        self._lift = self._function.lift
        self.sources = np.tile(self._lift.sources, 2)

    def read(self, data: Any) -> tuple[Matrix, list[Record]]:
        columns: Columns = checked_rows(self.estimator, data, self.fitted)
        records = [dict(enumerate(row)) for row in zip(*map(_cells, columns), strict=True)]
        return self._lift.unmixed(columns), records

    def matrix(self, data: Any) -> Matrix:
        return self._lift.unmixed(checked_rows(self.estimator, data, self.fitted))

    def features(self, matrix: Matrix) -> Matrix:
        return self._lift.mix(matrix)

    def walks(self, background: Matrix) -> Walks | None:
        is_usable = current_device() == "cpu" and Walks.fit_in_memory(self._function, len(background))
        return Walks(self._function, background) if is_usable else None

    def held(self, positions: np.ndarray) -> Matrix:
        return self._lift.bend(self._unbent(positions)[0])

    def _unbent(self, positions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the vectors' features, from G back through its rising curves, and how far each may be off."""
        features, errors = np.empty((2, self._lift.width, len(positions)))
        heights_of_rows = self._function.ridge.vectors[positions].T
        for j, (knots, (heights, _)) in enumerate(self._lift.curves()):
            blur = _ROUNDING * np.abs(heights).max()
            low, high = np.interp(heights_of_rows[j] + [[-blur], [blur]], heights, knots)
            # A knot within reach is the value itself, as an indicator's 0 or 1 must be.
            knot = knots[np.searchsorted(knots, low).clip(max=len(knots) - 1)]
            features[j], errors[j] = np.where(knot <= high, knot, (low + high) / 2), (high - low) / 2
        return features, errors

    def held_records(self, positions: np.ndarray) -> list[Record]:
        lift, records = self._lift, list[Record]({} for _ in positions)
        features, errors = np.full((2, lift.starts[-1], len(positions)), np.nan)
        features[lift.kept], errors[lift.kept] = self._unbent(positions)
        for column, (encoder, start) in enumerate(zip(lift.encoders, lift.starts, strict=False)):
            for record, own, error in zip(records, features[start:].T, errors[start], strict=True):
                if isinstance(encoder, CategoryEncoder):
                    record[column] = _level(encoder, own[: encoder.indicators])
                elif isinstance(encoder, NumberEncoder) and encoder.flags_missing and own[1] > 0.5:
                    record[column] = None
                elif isinstance(encoder, NumberEncoder):
                    value, error = (encoder.fill, 0.0) if np.isnan(own[0]) else (float(own[0]), error)
                    record[column] = (date_cell if lift.kinds[column] == "date" else roundest)(value, error)
        return records


def _level(encoder: CategoryEncoder, indicators: np.ndarray) -> Cell:
    if (indicators > 0.5).any():
        return encoder.levels[int((indicators > 0.5).argmax())] or None
    # A constant column's indicator is dropped, and so is NaN here.
    others = encoder.levels if np.isnan(indicators).all() else encoder.levels[encoder.indicators :]
    return others[0] or None if len(others) == 1 else "(a rarer value)"


def _cells(column: Column) -> list[Cell]:
    if column.has_levels:
        return np.append(column.levels, [None])[column.values].tolist()
    return list(map(date_cell if column.kind == "date" else plain, column.values.tolist()))
