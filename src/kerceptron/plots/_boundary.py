"""A fitted model's boundary, and the six kernels' side by side."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

from kerceptron.kernels._standard import NegativeValueError
from kerceptron.plots import _drawing as drawing
from kerceptron.plots._lessons.dataset import Dataset, load_dataset
from kerceptron.plots._lessons.exercise import Exercise
from kerceptron.plots._lessons.kernel_choices import KernelChoice, choose_kernels
from kerceptron.plots._lessons.recording import Run, record_kernel
from kerceptron.plots._lessons.scene import Bounds, Scene, make_scene, view_of
from kerceptron.plots._words import words

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_SYMBOLS = {"degree": "d", "gamma": "γ", "coef0": "c₀"}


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


def plot_kernels(data: Any, y: Any = None, *, axes: Any = None, lang: str = "en") -> np.ndarray:
    """Draw the kernel perceptron with each of the six kernels, on six axes, which it returns.

    `data` and `y` are as for `watch`, and so are the kernels' settings.
    """
    return draw_kernels(load_dataset(data, y), None, Exercise(), axes, lang)


def draw_kernels(dataset: Dataset, positive: object, exercise: Exercise, axes: Any, lang: str) -> np.ndarray:
    text, scene = words(lang), make_scene(dataset, positive)
    axes = np.asarray(drawing.new_figure(11, 8).subplots(2, 3) if axes is None else axes)
    if axes.size != 6:
        raise ValueError(f"There are six kernels, so this needs six axes, not {axes.size}.")
    exercise = exercise.suited_to(dataset.example)
    choices = choose_kernels(scene.points, dataset.example, exercise)
    for ax, (name, choice) in zip(axes.flat, choices.items(), strict=True):
        run = record_kernel(scene.points, scene.signs, choice, exercise)
        _draw_kernel_score(ax, scene, choice, run)
        draw_scene(ax, scene, lang, legend=name == "linear")
        details = [", ".join(f"{_SYMBOLS[key]} = {value:g}" for key, value in choice.settings.items())]
        if choice.shift.any():
            details.append(text["shifted"].format(*choice.shift))
        # Rounded down, so that 100% means every row.
        right = text["right"].format(share=np.floor(100 - 100 * run.errors / len(scene.points)) / 100)
        ax.set_title(f"{text[f'kernel.{name}']}: {right}\n{'; '.join(details)}", fontsize="medium")
        ax.label_outer()
    return axes


def _draw_kernel_score(ax: Axes, scene: Scene, choice: KernelChoice, run: Run) -> None:
    support, alphas = np.unique(run.rows, return_counts=True)
    weights, rows = (alphas * scene.signs[support]).astype(float), scene.points[support] + choice.shift
    bounds = drawing.above(scene.bounds, *-choice.shift) if choice.name == "chi2" else scene.bounds
    drawing.draw_score(
        ax, lambda grid: choice.kernel.apply(grid + choice.shift, rows, weights) + weights.sum(), bounds
    )


def class_names(scene: Scene, lang: str) -> np.ndarray:
    return np.array([scene.classes[0] or words(lang)["rest"], scene.classes[1]])


def draw_scene(ax: Axes, scene: Scene, lang: str, *, legend: bool = True) -> None:
    names = class_names(scene, lang)
    drawing.draw_points(
        ax, scene.points, np.where(scene.signs > 0, names[1], names[0]), list(names), legend=legend
    )
    drawing.frame(ax, scene.bounds, scene.features)
