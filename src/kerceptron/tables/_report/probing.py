"""What a model does on a sample of rows when one of their columns is changed."""

from dataclasses import dataclass, replace

import numpy as np

from kerceptron._data.columns.column import SECONDS_A_DAY
from kerceptron._table_model.cells import Cells, SparseCells, shuffled
from kerceptron._table_model.model import TableModel, predict_cells

# A value is drawn only if this many rows have it, so that no name or code of one person is in the page.
_COMMON = 5
_FEW_NUMBERS, _MOST_LEVELS, _GRID = 8, 12, 25
_MOST_ROWS, _MOST_COLUMNS, _SHUFFLED_ROWS = 200, 1000, 50_000


@dataclass(frozen=True, eq=False)
class Effect:
    """Partial dependence: `means[i]` is the mean output with the column set to `grid[i]` in every row.

    The grid holds numbers, dates as days since 1970, or the names of categories. A category's other
    levels are `left_out`.
    """

    column: str
    kind: str
    grid: np.ndarray
    means: np.ndarray
    left_out: int


def outputs(model: TableModel, cells: Cells) -> np.ndarray:
    """Return probabilities, failing those scores, or the predicted numbers or rates; of shape (n_rows, n_outputs)."""
    answer = predict_cells(replace(model, exposure=None), cells)
    found = next(part for part in (answer.probabilities, answer.scores, answer.values) if part is not None)
    return found.reshape(len(cells), -1)


def shuffled_relevance(model: TableModel, sample: Cells) -> dict[str, float]:
    """Return each column's share of how far the outputs move when one is shuffled, the largest first."""
    names = list(model.columns)
    if isinstance(sample, SparseCells):
        columns, counts = np.unique(sample.matrix.indices, return_counts=True)
        names = [
            str(column + sample.base) for column in columns[np.argsort(-counts)[:_MOST_COLUMNS]]
        ] or names
    random = np.random.default_rng(0)
    rows = sample.take(random.permutation(len(sample))[: max(50, _SHUFFLED_ROWS // len(names))])
    usual, order = outputs(model, rows), random.permutation(len(rows))
    moves = np.array([np.abs(outputs(model, shuffled(rows, name, order)) - usual).mean() for name in names])
    return {names[j]: float(moves[j] / (moves.sum() or 1)) for j in np.argsort(-moves, kind="stable")}


def effect_of(model: TableModel, sample: Cells, name: str) -> Effect | None:
    """Return the column's effect, or None for free text and for a column without two common values."""
    kind, values = model.encoding.kinds[name], sample.values_of(name)
    if kind == "text":
        return None
    grid = _common_codes(values) if kind == "category" else _number_grid(values)
    if len(grid) < 2:
        return None
    rows = np.random.default_rng(0).permutation(len(sample))[:_MOST_ROWS]
    changed = sample.take(np.tile(rows, len(grid))).with_values(name, grid.repeat(len(rows)))
    means = outputs(model, changed).reshape(len(grid), len(rows), -1).mean(axis=1)
    left_out = 0
    if kind == "category" and not isinstance(sample, SparseCells):
        left_out = len(sample.named[name].levels) - int(np.sum(grid >= 0))
        grid = np.array([*sample.named[name].levels, "(missing)"], object)[grid]
    return Effect(name, kind, grid / SECONDS_A_DAY if kind == "date" else grid, means, left_out)


def _number_grid(values: np.ndarray) -> np.ndarray:
    """Return the few values that the column takes, or even steps across all but its extremes."""
    values = np.sort(values[np.isfinite(values)])
    if len(values) < 2 * _COMMON:
        return values[:0]
    cut = max(_COMMON - 1, len(values) // 50)
    distinct = np.unique(values[cut:-cut])
    if len(distinct) == 1:  # Nearly constant, so its effect lies in the extremes.
        distinct = np.unique(values[_COMMON - 1 : 1 - _COMMON])
    return distinct if len(distinct) <= _FEW_NUMBERS else np.linspace(distinct[0], distinct[-1], _GRID)


def _common_codes(values: np.ndarray) -> np.ndarray:
    codes, counts = np.unique(values, return_counts=True)
    return codes[np.argsort(-counts, kind="stable")[: min(_MOST_LEVELS, (counts >= _COMMON).sum())]]
