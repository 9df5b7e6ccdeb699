"""A fitted model's boundary."""

from collections.abc import Callable
from typing import Any

import numpy as np

from kerceptron.kernels._standard import NegativeValueError
from kerceptron.plots import _drawing as drawing
from kerceptron.plots._drawing import Axes
from kerceptron.plots._lessons.scene import Bounds, view_of
from kerceptron.plots._words import words


def plot_boundary(model: Any, X: Any, y: Any, *, ax: Axes | None = None, lang: str = "en") -> Axes:
    """Draw the points over the regions of any classifier that was fitted on their two features."""
    text = words(lang)
    points, labels, features = drawing.planar(X, y)
    bounds = view_of(points, most_unequal=1.5)[0]
    ax = ax or drawing.new_figure(5.5, 5.5).add_subplot()

    def as_fitted(grid: np.ndarray) -> Any:
        return type(X)(grid, columns=X.columns) if hasattr(X, "iloc") else grid

    try:
        _draw_regions(ax, model, as_fitted, bounds)
    except NegativeValueError:  # Chi-squared has no value where the picture's margin dips below zero.
        _draw_regions(ax, model, as_fitted, drawing.above(bounds, 0, 0))
    unknown = [label for label in np.unique(labels) if label not in model.classes_]
    drawing.draw_points(ax, points, labels, [*model.classes_, *unknown])
    drawing.frame(ax, bounds, features)
    ax.set_title(text["boundary"])
    return ax


def _draw_regions(ax: Axes, model: Any, as_fitted: Callable[[np.ndarray], Any], bounds: Bounds) -> None:
    if not hasattr(model, "classes_"):
        raise ValueError("plot_boundary draws a fitted classifier. Call its fit first.")
    if len(model.classes_) == 2 and hasattr(model, "decision_function"):
        drawing.draw_score(ax, lambda grid: model.decision_function(as_fitted(grid)), bounds)
        return
    xs, ys, predicted = drawing.on_grid(lambda grid: model.predict(as_fitted(grid)), bounds, 400)
    for index, label in enumerate(model.classes_):
        inside = np.where(predicted == label, 0.5, -0.5)
        ax.contourf(xs, ys, inside, levels=[0, 1], colors=drawing.class_colour(index), alpha=0.18)
        drawing.draw_zero(ax, (xs, ys, inside))
