"""From a model and some rows to an explanation."""

import os
from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.pipeline import Pipeline
from sklearn.svm import LinearSVC, LinearSVR

from kerceptron._engine import Matrix
from kerceptron._errors import require_memory
from kerceptron._estimators.base import Estimator, fitted_state
from kerceptron._explain.background import background_of
from kerceptron._explain.explanation import Explanation
from kerceptron._explain.learned import LearnedSubject
from kerceptron._explain.liblinear import LiblinearSubject
from kerceptron._explain.pipeline import PipelineSubject
from kerceptron._explain.shapley import Game, shapley_values
from kerceptron._explain.similar import similar_rows
from kerceptron._explain.subject import Subject
from kerceptron._explain.table import TableSubject
from kerceptron._functions.learned import LearnedFunction
from kerceptron._model_files import load
from kerceptron._tables.model import TableModel
from kerceptron._tables.words import listing


def explain(model: Any, rows: Any, *, background: Any = None, output: Any = None) -> Explanation:
    """Return each column's contribution to the prediction for each row, and the most similar training rows.

    The contributions are Shapley values. For each row, they add up to its `value` less the `baseline`.

    Parameters
    ----------
    model : a fitted estimator of Kerceptron's, a pipeline that ends in one, a `TableModel`, or a saved model's path.
    rows : what the model's `predict` takes.
    background : rows to compare with, such as the training rows. By default, rows that the model holds.
    output : the class to explain, or the position of one of a regressor's targets. By default it is the
        positive class of two, the predicted class of more, and the first target.

    Examples
    --------
    >>> from kerceptron import Perceptron
    >>> model = Perceptron(shuffle=False).fit([[1, 0], [0, 1], [-1, 0], [0, -1]], [1, 1, 0, 0])
    >>> found = explain(model, [[2, -1]])
    >>> bool(np.allclose(found.contributions, model.coef_ * [2, -1]))
    True
    """
    return Explainer(model, background, output)(rows)


def subject_of(model: Any) -> Subject:
    if isinstance(model, TableModel):
        return TableSubject(model, subject_of(model.estimator))
    if isinstance(model, Pipeline):
        return PipelineSubject(model, subject_of(model[-1]))
    if isinstance(model, LinearSVC | LinearSVR):
        return LiblinearSubject(model)
    if not isinstance(model, Estimator):
        raise ValueError(
            f"explain takes an estimator of Kerceptron's, a pipeline that ends in one, or a TableModel, "
            f"and not a {type(model).__name__}."
        )
    return (LearnedSubject if isinstance(fitted_state(model).function, LearnedFunction) else Subject)(model)


class Explainer:
    """Explains batch after batch against one background. The arguments are those of `explain`."""

    def __init__(self, model: Any, background: Any = None, output: Any = None) -> None:
        self.subject = subject_of(load(model) if isinstance(model, str | os.PathLike) else model)
        self._given, self._output = background, output
        self._chosen: tuple[Matrix, np.ndarray, str] | None = None

    def __call__(self, rows: Any, similar: int = 3) -> Explanation:
        subject = self.subject
        matrix, records = subject.read(rows)
        count, width = matrix.shape[0], len(subject.names)
        require_memory(
            8 * count * width, f"A table of {count:,} x {width:,} contributions", "Explain fewer rows."
        )
        if self._chosen is None:  # After the first rows, from which a pipeline learns what kind it takes.
            chosen, words = background_of(subject, self._given)
            self._chosen = chosen, subject.outputs(chosen), words
        background, usual, words = self._chosen
        if sparse.issparse(matrix) != sparse.issparse(background):
            matrix, background = sparse.csr_array(matrix), sparse.csr_array(background)
        outputs = subject.outputs(matrix)
        predicted = subject.predicted(matrix) if subject.classes else None
        picks = self._picks(predicted, *outputs.shape)
        contributions, exact = np.empty((count, width)), np.empty(count, bool)
        for i, pick in enumerate(picks.tolist()):
            game = Game(
                self._function(pick),
                matrix[i : i + 1],
                outputs[i, pick],
                background,
                usual[:, pick],
                subject.sources,
            )
            contributions[i], exact[i] = shapley_values(game, width)
        values = outputs[np.arange(count), picks]
        if predicted is not None:
            predictions = [subject.classes[place] for place in predicted]
        else:
            predictions = (np.where(values > 0, 1, -1) if subject.quantity == "score" else values).tolist()
        return Explanation(
            columns=subject.names,
            contributions=contributions,
            baseline=usual.mean(axis=0)[picks],
            value=values,
            quantity=subject.quantity,
            output=[subject.classes[pick] if subject.classes else pick for pick in picks.tolist()],
            task="classify" if subject.classes else "outliers" if subject.quantity == "score" else "regress",
            prediction=predictions,
            background=words,
            exact=exact,
            inputs=[{subject.names[j]: cell for j, cell in record.items()} for record in records],
            similar=similar_rows(subject, matrix, similar),
        )

    def _function(self, pick: int) -> Callable[[Matrix], np.ndarray]:
        return lambda blends: self.subject.outputs(blends)[:, pick]

    def _picks(self, predicted: np.ndarray | None, count: int, outputs: int) -> np.ndarray:
        """Return the position of the output to explain, for each row."""
        classes, wanted = self.subject.classes, self._output
        if wanted is None and predicted is not None:
            return np.full(count, self.subject.positive) if len(classes) == 2 else predicted
        choices = classes or list(range(outputs))
        for place, choice in enumerate(choices):
            if wanted is None or wanted == choice or str(wanted) == str(choice):
                return np.full(count, place)
        kind = "class" if classes else "output"
        raise ValueError(
            f"The model has no {kind} {wanted!r} to explain. It has {listing(map(str, choices))}."
        )
