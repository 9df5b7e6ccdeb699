"""The learned kernel as a subject. Its matrix is the lift before the columns mix, then each column's effects,
and then the features that are in pairs.
"""

from typing import Any

import numpy as np

from kerceptron._core.estimator import Estimator, checked_rows
from kerceptron._data.columns import Columns
from kerceptron._explain.cells import Cell, Record, column_records, date_cell, roundest
from kerceptron._explain.shapley import shares_of_effects
from kerceptron._explain.subject import Subject
from kerceptron._learned.model.additive import CurveTerm
from kerceptron._learned.model.encoders import CategoryEncoder, LevelEncoder, NumberEncoder
from kerceptron._learned.model.function import EncodedRows, LearnedFunction
from kerceptron._learned.model.pairs import pair_scores
from kerceptron.kernels._engine import Matrix


class LearnedSubject(Subject):
    def __init__(self, estimator: Estimator) -> None:
        super().__init__(estimator)
        assert isinstance(self.fitted.function, LearnedFunction)
        self.function = self.fitted.function
        self._lift = lift = self.function.lift
        self._outputs = len(self.function.intercept)
        of_effects = np.arange(len(lift.kinds)).repeat(self._outputs)
        self.sources = np.concatenate(
            [lift.sources, lift.sources, of_effects, lift.columns[self.function.paired]]
        )
        self._of_effects = slice(2 * lift.width, 2 * lift.width + len(of_effects))

    def read(self, data: Any) -> tuple[Matrix, list[Record]]:
        columns: Columns = checked_rows(self.estimator, data, self.fitted)
        return self.function.map_rows(columns, self._matrix_of), column_records(columns)

    def matrix(self, data: Any) -> Matrix:
        return self.function.map_rows(checked_rows(self.estimator, data, self.fitted), self._matrix_of)

    def _matrix_of(self, rows: EncodedRows) -> np.ndarray:
        effects = self.function.effects(rows)
        return np.hstack(
            [
                self._lift.bend(rows.features),
                effects.reshape(len(effects), -1),
                rows.features[self.function.paired].T,
            ]
        )

    def features(self, matrix: Matrix) -> Matrix:
        return self._lift.mix(np.ascontiguousarray(matrix[:, : 2 * self._lift.width]))

    def _effects(self, matrix: Matrix) -> np.ndarray:
        return matrix[:, self._of_effects].reshape(len(matrix), -1, self._outputs)

    def _paired(self, matrix: Matrix) -> dict[int, np.ndarray]:
        return dict(zip(self.function.paired, matrix[:, self._of_effects.stop :].T, strict=True))

    def _scores(self, matrix: Matrix) -> np.ndarray:
        term = self.function.kernel_term
        kernel = term.scores(self.features(matrix)) if len(term.support) else term.intercept
        of_pairs = pair_scores(self.function.pairs, self._paired(matrix))
        return self.function.link(kernel + self._effects(matrix).sum(axis=1) + of_pairs)

    def additive_contributions(self, matrix: Matrix, picks: np.ndarray) -> np.ndarray:
        """Return the contributions against `neutral`, for a model without a kernel."""

        def answer(sums: np.ndarray) -> np.ndarray:
            outputs = self.outputs_of_scores(self.function.link(self.function.intercept + sums))
            return outputs[np.arange(len(sums)), picks]

        effects = self._effects(matrix).copy()
        for column, half in self.function.halves_of_pairs(self._paired(matrix)):
            effects[:, column] += half
        return shares_of_effects(effects, answer)

    def neutral(self) -> tuple[Matrix, str]:
        row = np.zeros((1, len(self.sources)))
        row[:, self._of_effects.stop :] = np.nan
        return row, "a row in which every column has its mean effect"

    def stored_rows(self, positions: np.ndarray) -> Matrix:
        features = self._lift.unbend(self.function.kernel_term.vectors[positions])[0]
        return self._matrix_of(EncodedRows(self._lift, None, features))

    def stored_records(self, positions: np.ndarray) -> list[Record]:
        lift = self._lift
        records: list[Record] = [{} for _ in positions]
        features, errors = lift.unbend(self.function.kernel_term.vectors[positions])
        # The lift does not keep a column that has a direction, though it varies.
        curves = (term for term in self.function.additive_terms if isinstance(term, CurveTerm))
        unknown = {feature for term in curves for feature in term.features} - set(lift.kept)
        for column, (encoder, start) in enumerate(zip(lift.encoders, lift.starts, strict=False)):
            for record, found, error in zip(records, features[start:].T, errors[start], strict=True):
                if isinstance(encoder, CategoryEncoder):
                    record[column] = _level(encoder, found[: encoder.indicators])
                elif isinstance(encoder, LevelEncoder) and encoder.levels:
                    record[column] = (*encoder.levels, "")[round(np.nan_to_num(found[0]))] or None
                elif isinstance(encoder, NumberEncoder) and encoder.flags_missing and found[1] > 0.5:
                    record[column] = None
                elif isinstance(encoder, NumberEncoder) and start not in unknown:
                    value, error = (encoder.fill, 0.0) if np.isnan(found[0]) else (float(found[0]), error)
                    record[column] = (date_cell if lift.kinds[column] == "date" else roundest)(value, error)
        return records


def _level(encoder: CategoryEncoder, indicators: np.ndarray) -> Cell:
    """Return the level that these indicators stand for, as far as they tell."""
    if (indicators > 0.5).any():
        return encoder.levels[int((indicators > 0.5).argmax())] or None
    # A constant column's indicator is dropped, and so is NaN here.
    others = encoder.levels if np.isnan(indicators).all() else encoder.levels[encoder.indicators :]
    return (others[0] or None) if len(others) == 1 else "(a rarer value)"
