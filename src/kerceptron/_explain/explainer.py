"""From a model and some rows to an explanation."""

import os
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.pipeline import Pipeline
from sklearn.svm import LinearSVC, LinearSVR

from kerceptron._core.estimator import Estimator, fitted_state
from kerceptron._data.words import listing
from kerceptron._explain.background import background_of
from kerceptron._explain.cells import Record
from kerceptron._explain.explanation import Explanation, scaled
from kerceptron._explain.learned import LearnedSubject
from kerceptron._explain.pipeline import PipelineSubject
from kerceptron._explain.shapley import ALWAYS_EXACT, Game, Steps, shapley_values
from kerceptron._explain.similar import similar_rows
from kerceptron._explain.subject import LiblinearSubject, Subject
from kerceptron._explain.table import TableSubject
from kerceptron._explain.walks import Walks
from kerceptron._io.model_files import load
from kerceptron._learned.model.function import LearnedFunction
from kerceptron._runtime import arguments
from kerceptron._runtime.config import own_config
from kerceptron._runtime.errors import require_memory
from kerceptron._runtime.threads import for_each, serial_blas
from kerceptron._table_model.model import TableModel
from kerceptron.kernels._engine import Matrix

# Preparing the walks costs about as much as explaining this many rows without them.
_ROWS_WORTH_WALKS = 8


def explain(
    model: Any, rows: Any, *, background: Any = None, output: Any = None, similar: int = 0
) -> Explanation:
    """Return each column's contribution to the prediction for each row.

    The contributions are Shapley values, or an additive model's own effects on the scale of its answer. For each
    row, they add up to its `value` less the `baseline`.

    Parameters
    ----------
    model : a fitted estimator of Kerceptron's, a pipeline that ends in one, a `TableModel`, or a saved model's path.
    rows : what the model's `predict` takes.
    background : rows to compare with, such as the training rows. By default, rows that the model holds.
    output : the class to explain, or the position of one of a regressor's targets. By default it is the
        positive class of two, the predicted class of more, and the first target.
    similar : how many of the most similar training rows to add. Those are other people's data.

    Examples
    --------
    >>> from kerceptron import Perceptron
    >>> model = Perceptron(shuffle=False).fit([[1, 0], [0, 1], [-1, 0], [0, -1]], [1, 1, 0, 0])
    >>> found = explain(model, [[2, -1]])
    >>> bool(np.allclose(found.contributions, model.coef_ * [2, -1]))
    True
    """
    return Explainer(model, background, output)(rows, arguments.whole("similar", similar, at_least=0))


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
        self._walks: Walks | None = None
        # A learned kernel has quicker ways, unless a pipeline's steps come before it.
        inner = self.subject.inner if isinstance(self.subject, TableSubject) else self.subject
        self._learned = inner if isinstance(inner, LearnedSubject) else None

    @cached_property
    def _background(self) -> tuple[Matrix, np.ndarray, str]:
        """Its rows, the outputs there, and its words. A pipeline must first see what kind of rows it takes."""
        rows, words = background_of(self.subject, self._given)
        return rows, self.subject.outputs(rows), words

    def __call__(self, rows: Any, similar: int = 0) -> Explanation:
        with own_config(threads=getattr(self.subject.estimator, "n_jobs", None)):
            if not isinstance(self.subject, TableSubject) or (exposure := self.subject.exposure) is None:
                return self._explain(*self.subject.read(rows), similar)
            cells = self.subject.cells(rows)
            found = scaled(self._explain(*self.subject.read(cells), similar), cells.values_of(exposure.name))
        words = f"{found.background}, at this row's {listing([exposure.name])}"
        return replace(found, prediction=found.value.tolist(), background=words)

    def _explain(self, matrix: Matrix, records: list[Record], similar: int) -> Explanation:
        subject, (_, usual, words), count = self.subject, self._background, matrix.shape[0]
        outputs = subject.outputs(matrix)
        predicted = subject.predicted(matrix) if subject.classes else None
        picks = self._picks(predicted, *outputs.shape)
        values = outputs[np.arange(count), picks]
        contributions, exact = self._contributions(matrix, picks, values)
        if predicted is not None:
            task, predictions = "classify", [subject.classes[place] for place in predicted]
        elif subject.quantity == "score":
            task, predictions = "outliers", np.where(values > 0, 1, -1).tolist()
        else:
            task, predictions = "regress", values.tolist()
        return Explanation(
            columns=subject.names,
            contributions=contributions,
            baseline=usual.mean(axis=0)[picks],
            value=values,
            quantity=subject.quantity,
            output=[subject.classes[pick] if subject.classes else pick for pick in picks.tolist()],
            task=task,
            prediction=predictions,
            background=words,
            exact=exact,
            inputs=subject.named(records),
            similar=similar_rows(subject, matrix, similar),
        )

    def _contributions(
        self, matrix: Matrix, picks: np.ndarray, values: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return the Shapley values, and for each row whether they are exact."""
        subject, learned, (background, usual, _) = self.subject, self._learned, self._background
        count, width = matrix.shape[0], len(subject.names)
        table = f"A table of {count:,} x {width:,} contributions"
        require_memory(8 * count * width, table, "Explain fewer rows.")
        if learned and self._given is None and not len(learned.function.kernel_term.support):
            return learned.additive_contributions(matrix, picks), np.ones(count, bool)
        if sparse.issparse(matrix) != sparse.issparse(background):
            matrix, background = sparse.csr_array(matrix), sparse.csr_array(background)
        wants_walks = self._walks is None and count >= _ROWS_WORTH_WALKS and width > ALWAYS_EXACT
        if wants_walks and learned and Walks.suits(learned.function, len(background)):
            self._walks = Walks(learned.function, background)
        walks, contributions, exact = self._walks, np.empty((count, width)), np.empty(count, bool)

        def solve(i: int) -> None:
            row, pick = matrix[i : i + 1], picks[i]

            def function(blends: Matrix) -> np.ndarray:
                return subject.outputs(blends)[:, pick]

            def shortcut(steps: Steps) -> np.ndarray | None:
                scores = walks.scores(row[0], steps) if walks else None
                return None if scores is None else subject.outputs_of_scores(scores)[:, pick]

            game = Game(function, row, values[i], background, usual[:, pick], subject.sources, shortcut)
            contributions[i], exact[i] = shapley_values(game, width)

        # Without walks the engine shares each row's work among threads, and a user's own code stays on one thread.
        with serial_blas():
            for_each(solve, range(count), threads=None if walks else 1)
        return contributions, exact

    def _picks(self, predicted: np.ndarray | None, count: int, outputs: int) -> np.ndarray:
        """Return the position of the output to explain, for each row."""
        classes, wanted = self.subject.classes, self._output
        if wanted is None and predicted is not None:
            return np.full(count, self.subject.positive) if len(classes) == 2 else predicted
        choices = classes or list(range(outputs))
        for spelled in (str, lambda label: str(label).casefold()):
            for place, choice in enumerate(choices):
                if wanted is None or wanted == choice or spelled(wanted) == spelled(choice):
                    return np.full(count, place)
        if not classes and outputs == 1:
            raise ValueError(f"The model has no classes and one output, so there is no {wanted!r} to pick.")
        kind, known = "class" if classes else "output", listing(map(str, choices))
        raise ValueError(f"The model has no {kind} {wanted!r} to explain. It has {known}.")
