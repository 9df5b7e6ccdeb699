"""What a model without importances of its own relies on, found by shuffling a sample of rows."""

from dataclasses import replace

import numpy as np

from kerceptron._table_model.answers import predict_cells
from kerceptron._table_model.cells import Cells, SparseCells, shuffled
from kerceptron._table_model.model import TableModel
from kerceptron.tables._evaluation.metrics import Outcomes, standard_error

_MOST_COLUMNS, _SHUFFLED_ROWS = 1000, 50_000


def beats_guess(judged: Outcomes) -> bool:
    """Return whether the answers beat a guess that ignores the inputs, by two standard errors."""
    truth = judged.truth
    if judged.scores is None:
        gains = (truth - judged.mean(truth)) ** 2 - (truth - judged.predicted) ** 2
    elif judged.probabilities is None or truth.max() >= judged.probabilities.shape[1]:
        gains = 1.0 * (truth == judged.predicted) - (truth == np.bincount(truth).argmax())
    else:
        stated = judged.probabilities[np.arange(len(truth)), truth].clip(min=1e-15)
        gains = np.log(stated * len(truth) / np.bincount(truth)[truth])
    return judged.mean(gains) > 2 * standard_error(gains, judged.weights)


def _outputs(model: TableModel, cells: Cells) -> np.ndarray:
    """Return probabilities, failing those scores, or the predicted numbers or rates; of shape (n_rows, n_outputs)."""
    answer = predict_cells(replace(model, exposure=None), cells)
    found = next(part for part in (answer.probabilities, answer.scores, answer.values) if part is not None)
    return found.reshape(len(cells), -1)


def shuffled_relevance(model: TableModel, sample: Cells) -> tuple[dict[str, float], dict[str, float]]:
    """Return each column's share of how far the outputs move when it is shuffled, the largest first, and margins."""
    names = list(model.columns)
    if isinstance(sample, SparseCells):
        columns, counts = np.unique(sample.matrix.indices, return_counts=True)
        commonest = columns[np.argsort(-counts)[:_MOST_COLUMNS]]
        names = list(map(str, commonest + sample.base)) or names
    random = np.random.default_rng(0)
    rows = sample.take(random.permutation(len(sample))[: max(50, _SHUFFLED_ROWS // len(names))])
    usual, order = _outputs(model, rows), random.permutation(len(rows))
    outputs = (_outputs(model, shuffled(rows, name, order)) for name in names)
    moves = np.array([abs(moved - usual).mean(axis=1) for moved in outputs])
    moves /= moves.mean(axis=1).sum() or 1
    shares, margins = moves.mean(axis=1), 1.96 * moves.std(axis=1) / np.sqrt(len(rows))
    ranked = {names[j]: float(shares[j]) for j in np.argsort(-shares, kind="stable")}
    return ranked, dict(zip(names, margins.tolist(), strict=True))
