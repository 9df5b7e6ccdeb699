"""An estimator together with all that it takes to apply it to a user's file."""

import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from kerceptron._estimators.calibration import Calibration
from kerceptron._estimators.labels import places
from kerceptron._reading import ReadOptions, open_table
from kerceptron._tables.cells import Cells
from kerceptron._tables.decision import Cutoff, class_scores, top_classes
from kerceptron._tables.encoding import Encoding
from kerceptron._tables.matching import Layout, Matcher

_BLOCK_CELLS = 2_000_000


@dataclass(frozen=True, eq=False)
class Prediction:
    """`classes` holds positions in the model's classes, and the matrices have a column for each."""

    classes: np.ndarray
    scores: np.ndarray
    probabilities: np.ndarray | None


@dataclass(frozen=True, eq=False)
class TableModel:
    """What `fit_file` learns. `kerceptron.save` and `kerceptron.load` keep all of it.

    Attributes
    ----------
    estimator : the fitted estimator, which sees encoded rows.
    layout : the training file's columns, and which of them was the label.
    encoding : the gap filling, scaling and categories.
    calibration : turns scores into probabilities; without it, the estimator's own methods are used.
    cutoff : overrides the top score, where `threshold` was given.
    rows : how many rows it learned from.
    accuracy : on rows that it had not seen, as reported when it was fitted.
    """

    estimator: Any
    layout: Layout
    encoding: Encoding
    calibration: Calibration | None = None
    cutoff: Cutoff | None = None
    rows: int | None = None
    accuracy: float | None = None
    # Those of a stream's `rows` that came before its latest file, which --skip-seen must not count.
    _earlier_rows: int = 0

    @property
    def classes(self) -> list[str]:
        return [str(label) for label in self.estimator.classes_]

    def predict(self, data: Any, *, read: ReadOptions | None = None) -> np.ndarray:
        """The label of each row of a file or a data frame."""
        return self.estimator.classes_[np.concatenate([part.classes for part in self._stream(data, read)])]

    def predict_proba(self, data: Any, *, read: ReadOptions | None = None) -> np.ndarray:
        """For each row of a file or a data frame, the probability of each of `classes`."""
        require_probabilities(self)
        return np.concatenate([part.probabilities for part in self._stream(data, read)])

    def _stream(self, data: Any, read: ReadOptions | None) -> Iterator[Any]:
        with open_table(data, read, expected=self.layout.columns) as source:
            matcher = Matcher(self.layout, self.encoding, source)
            for chunk in source.chunks():
                yield predict_cells(self, matcher.cells(chunk))
        for notice in (*source.notices, *matcher.notices()):
            warnings.warn(notice, stacklevel=3)


def require_probabilities(model: TableModel) -> None:
    if model.calibration is None and not hasattr(model.estimator, "predict_proba"):
        raise ValueError("This model gives no probabilities; fit it again with probability=True.")


def encoded_blocks(encoding: Encoding, cells: Cells) -> Iterator[Any]:
    """A few megabytes of features at a time, however many categories there are."""
    step = max(1, len(cells) if encoding.stays_sparse else _BLOCK_CELLS // encoding.feature_count)
    for start in range(0, len(cells), step):
        yield encoding.encode(cells.take(slice(start, start + step)))


def _decide(model: TableModel, calibration: Calibration, scores: np.ndarray) -> Prediction:
    top = top_classes(scores)
    # Class weights and a cut-off move the decision on purpose; otherwise the likeliest class is predicted.
    agree = model.cutoff is None and model.estimator.class_weight is None
    probabilities = calibration.probabilities(scores, top if agree else None)
    classes = top if model.cutoff is None else model.cutoff.decide(probabilities, model.classes)
    return Prediction(classes, scores, probabilities)


def _ask_estimator(estimator: Any, X: Any) -> Prediction:
    """For an estimator fitted in Python, whose own settings say how scores become labels."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "X does not have valid feature names")  # They are matched already.
        classes = places(estimator.classes_, estimator.predict(X))
        probabilities = estimator.predict_proba(X) if hasattr(estimator, "predict_proba") else None
        count = len(estimator.classes_)
        scores = class_scores(estimator, X) if count == 2 else np.eye(count)[classes]
    return Prediction(classes, scores, probabilities)


def predict_cells(model: TableModel, cells: Cells) -> Prediction:
    blocks = encoded_blocks(model.encoding, cells)
    if model.calibration is not None:
        return _decide(
            model, model.calibration, np.concatenate([class_scores(model.estimator, X) for X in blocks])
        )
    parts = [_ask_estimator(model.estimator, X) for X in blocks]
    probabilities = [part.probabilities for part in parts if part.probabilities is not None]
    return Prediction(
        np.concatenate([part.classes for part in parts]),
        np.concatenate([part.scores for part in parts]),
        np.concatenate(probabilities) if probabilities else None,
    )
