"""A kernel matrix and a confusion matrix."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from sklearn.metrics import confusion_matrix
from sklearn.utils import check_array, check_consistent_length
from sklearn.utils.multiclass import unique_labels

from kerceptron.plots import _drawing as drawing
from kerceptron.plots._drawing import Axes
from kerceptron.plots._words import literal, words

_MOST_ROWS = 1000
_MOST_WITH_NUMBERS = 12
_MOST_CLASSES = 100
_FONT_SIZES = ((4, "large"), (8, "medium"), (_MOST_WITH_NUMBERS, "x-small"))


def plot_kernel_matrix(
    kernel: Callable[..., Any], X: Any, y: Any = None, *, ax: Axes | None = None, lang: str = "en"
) -> Axes:
    """Draw `kernel(X, X)`, grouped by class if `y` is given. Of more than 1,000 rows it takes every nth."""
    text, X = words(lang), check_array(X, accept_sparse="csr")
    check_consistent_length(X, y)
    rows = np.arange(X.shape[0]) if y is None else np.argsort(np.asarray(y), kind="stable")
    rows = rows[:: math.ceil(len(rows) / _MOST_ROWS)]
    K = np.asarray(kernel(X[rows], X[rows]))
    ax = ax or drawing.new_figure(6.4, 5.4).add_subplot()
    image = _draw_matrix(ax, K, "{:.3g}")
    ax.figure.colorbar(image, ax=ax, label="k(x, x′)", shrink=0.85).ax.set_ylim(min(0, K.min()), None)
    if y is None:
        ticks = np.unique(np.linspace(0, len(rows) - 1, min(len(rows), 6)).astype(int))
        _name_cells(ax, ticks, rows[ticks] + 1)
    else:
        classes, starts, counts = np.unique(np.asarray(y)[rows], return_index=True, return_counts=True)
        _name_cells(ax, starts + (counts - 1) / 2, classes)
        for start in starts[1:]:
            ax.axhline(start - 0.5, color=drawing.INK, linewidth=0.8)
            ax.axvline(start - 0.5, color=drawing.INK, linewidth=0.8)
    label = text["table.row" if y is None else "by_class"]
    ax.set(title=text["matrix.title"], xlabel=label, ylabel=label)
    return ax


def plot_confusion(y_true: Any, y_pred: Any, *, ax: Axes | None = None, lang: str = "en") -> Axes:
    """Draw how many rows of each true class were predicted as each class."""
    classes = unique_labels(y_true, y_pred)
    _check_class_count(classes)
    return draw_confusion(confusion_matrix(y_true, y_pred, labels=classes), list(classes), ax, lang)


def draw_confusion(counts: np.ndarray, classes: Sequence[Any], ax: Axes | None, lang: str) -> Axes:
    text = words(lang)
    _check_class_count(classes)
    ax = ax or drawing.new_figure(6, 5.5).add_subplot()
    image = _draw_matrix(ax, counts, "{:d}")
    if len(classes) > _MOST_WITH_NUMBERS:
        ax.figure.colorbar(image, ax=ax, shrink=0.85).ax.set_ylim(0, None)
    _name_cells(ax, np.arange(len(classes)), classes)
    ax.set(title=text["confusion"], xlabel=text["predicted"], ylabel=text["true"])
    return ax


def _check_class_count(classes: Any) -> None:
    if len(classes) > _MOST_CLASSES:
        raise ValueError(
            f"A confusion matrix can show {_MOST_CLASSES} classes, and these are {len(classes):,}."
        )


def _draw_matrix(ax: Axes, values: np.ndarray, style: str) -> Any:
    peak = np.abs(values).max() or 1
    if len(values) <= _MOST_WITH_NUMBERS:
        size = next(size for most, size in _FONT_SIZES if len(values) <= most)
        for (row, column), value in np.ndenumerate(values):
            colour = "white" if abs(value) > 0.65 * peak else drawing.INK
            ax.text(column, row, style.format(value), ha="center", va="center", color=colour, size=size)
    return ax.imshow(values, drawing.diverging_colours(), vmin=-peak, vmax=peak, interpolation="nearest")


def _name_cells(ax: Axes, places: np.ndarray, labels: Any) -> None:
    names = [literal(label) for label in labels]
    crowded = len(names) * max(map(len, names)) > 48
    ax.set_xticks(places, names, rotation=45 if crowded else 0, ha="right" if crowded else "center")
    ax.set_yticks(places, names)
