"""What the plots share: the look of the classes, and a score drawn over the plane."""

from collections.abc import Callable, Sequence
from types import ModuleType
from typing import TYPE_CHECKING, Any

import numpy as np
from sklearn.utils import check_array, check_consistent_length, column_or_1d

from kerceptron._runtime.errors import import_extra
from kerceptron.plots._lessons.scene import Bounds
from kerceptron.plots._words import literal

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure
else:  # matplotlib is an extra, and is imported only to draw.
    Axes = Figure = Any

ORANGE, BLUE, INK, GREY, VIOLET = "#d46b08", "#1765ad", "#1c2330", "#5f6877", "#6b2fb3"
# Nine colours against eight shapes, so that no two of 72 classes look alike.
_COLOURS = (ORANGE, BLUE, "#009e73", VIOLET, "#cc79a7", "#56b4e9", "#b98900", GREY, "#7a3b12")
_SHAPES = "so^DvPX*"
_MOST_IN_LEGEND = 12


def matplotlib(module: str) -> ModuleType:
    import_extra("matplotlib", "plot")
    return import_extra(f"matplotlib.{module}", "plot")


def new_figure(width: float, height: float) -> Figure:
    figure = matplotlib("pyplot").figure(figsize=(width, height), layout="constrained")
    figure.get_layout_engine().set(w_pad=0.1, h_pad=0.1)
    return figure


def class_colour(index: int) -> str:
    return _COLOURS[index % len(_COLOURS)]


def diverging_colours() -> Any:
    return matplotlib("colors").LinearSegmentedColormap.from_list("kerceptron", [ORANGE, "white", BLUE])


def planar(X: Any, y: Any) -> tuple[np.ndarray, np.ndarray, list[str]]:
    """Return the points, their labels and the names of the two axes."""
    points, labels = check_array(X, dtype=np.float64), column_or_1d(y)
    check_consistent_length(points, labels)
    if points.shape[1] != 2:
        raise ValueError(
            f"A picture has two axes, and X has {points.shape[1]} features. Pick two, as in X[:, [0, 1]]."
        )
    return points, labels, [str(name) for name in getattr(X, "columns", ("x₁", "x₂"))]


def _marker_size(count: int) -> int:
    if count > 600:
        return 8
    return 26 if count > 30 else 60


def draw_points(
    ax: Any, points: np.ndarray, labels: np.ndarray, classes: Sequence[Any], *, legend: bool = True
) -> None:
    size = _marker_size(len(points))
    marks = [
        ax.scatter(
            *points[labels == label].T,
            s=size,
            color=class_colour(index),
            marker=_SHAPES[index % len(_SHAPES)],
            edgecolors="white",
            linewidths=size / 60,
            zorder=3,
        )
        for index, label in enumerate(classes)
    ]
    if legend and len(classes) <= _MOST_IN_LEGEND:
        ax.legend(marks, [literal(label) for label in classes], loc="upper left", fontsize="small")


def frame(ax: Axes, bounds: Bounds, features: Sequence[str]) -> None:
    ax.set(xlim=bounds[:2], ylim=bounds[2:], xlabel=literal(features[0]), ylabel=literal(features[1]))
    ax.set_box_aspect(1)
    ax.tick_params(color="#d9dde3", labelcolor=GREY)
    ax.spines[:].set_color("#d9dde3")


def on_grid(function: Callable[[np.ndarray], Any], bounds: Bounds, size: int = 200) -> tuple[np.ndarray, ...]:
    """Return the x and y of a square grid over the bounds, and the function's value at each place."""
    xs, ys = np.meshgrid(np.linspace(*bounds[:2], size), np.linspace(*bounds[2:], size))
    return xs, ys, np.asarray(function(np.column_stack([xs.ravel(), ys.ravel()]))).reshape(xs.shape)


def draw_zero(ax: Axes, grid: tuple[np.ndarray, ...], colour: str = INK, style: str = "solid") -> None:
    if grid[2].min() < 0 < grid[2].max():
        ax.contour(*grid, levels=[0], colors=colour, linestyles=style, linewidths=1.8, zorder=4)


def draw_score(ax: Axes, score: Callable[[np.ndarray], Any], bounds: Bounds) -> None:
    """Shade the plane blue where the score is positive and orange where not, and draw the boundary."""
    grid = on_grid(score, bounds)
    xs, ys, scores = grid
    shades = np.sign(scores) * np.sqrt(np.abs(scores) / (np.abs(scores).max() or 1))
    extent = (xs.min(), xs.max(), ys.min(), ys.max())
    ax.imshow(shades, diverging_colours(), vmin=-2.8, vmax=2.8, extent=extent, origin="lower", aspect="auto")
    draw_zero(ax, grid)


def above(bounds: Bounds, left: float, bottom: float) -> Bounds:
    """Return the part of the bounds that is right of `left` and above `bottom`."""
    return max(left, bounds[0]), bounds[1], max(bottom, bounds[2]), bounds[3]
