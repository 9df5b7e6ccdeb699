"""The points beside their lift, with the perceptron's plane and the circle that it makes."""

from __future__ import annotations

from collections.abc import Callable
from itertools import combinations, product
from typing import TYPE_CHECKING, Any

import numpy as np

from kerceptron.features import Lift
from kerceptron.plots import _drawing as drawing
from kerceptron.plots._boundary import draw_scene
from kerceptron.plots._lessons.dataset import load_dataset
from kerceptron.plots._lessons.exercise import Exercise
from kerceptron.plots._lessons.recording import record_flat
from kerceptron.plots._lessons.scene import Scene, make_scene
from kerceptron.plots._words import literal, words

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def plot_lift(
    data: Any = "circles", y: Any = None, *, axes: Any = None, lang: str = "en"
) -> tuple[Axes, Axes]:
    """Draw the points in 2D and, lifted to (x₁, x₂, x₁² + x₂²), in 3D.

    `data` and `y` are as for `watch`. `axes` is a pair whose second has `projection="3d"`; it is returned.
    """
    return draw_lift(make_scene(load_dataset(data, y)), axes, lang)


def flat_score(weights: np.ndarray) -> Callable[[np.ndarray], np.ndarray]:
    """Return the function that scores points under (w₁, w₂, b), or (w₁, w₂, w₃, b) after the lift."""

    def score(points: np.ndarray) -> np.ndarray:
        features = Lift().fit_transform(points) if len(weights) == 4 else points
        return features @ weights[:-1] + weights[-1]

    return score


def draw_lift(scene: Scene, axes: Any, lang: str) -> tuple[Axes, Axes]:
    text = words(lang)
    if axes is None:
        figure = drawing.new_figure(10.5, 5)
        axes = figure.add_subplot(121), figure.add_subplot(122, projection="3d")
    if len(axes) != 2 or axes[1].name != "3d":
        raise ValueError('The lift needs two axes, the second made with projection="3d".')
    flat, space = axes
    lifted = Lift().fit_transform(scene.points)
    weights = record_flat(lifted, scene.signs, np.zeros(4), Exercise()).weights[-1]

    drawing.draw_score(flat, flat_score(weights), scene.bounds)
    draw_scene(flat, scene, lang)
    flat.set_title(text["flat"])

    drawing.draw_points(space, lifted, scene.signs, [-1, 1], legend=False)
    for marks in space.collections[-2:]:
        marks.set_depthshade(False)
    low, high = lifted[:, 2].min(), lifted[:, 2].max()
    heights = (low - 0.1 * (high - low or 1), high + 0.1 * (high - low or 1))
    if outline := _plane_outline(weights, np.array([scene.bounds[:2], scene.bounds[2:], heights])):
        from mpl_toolkits.mplot3d.art3d import Poly3DCollection

        space.add_collection3d(Poly3DCollection([outline], facecolor="#aab2c255", edgecolor=drawing.GREY))
    space.set(xlim=scene.bounds[:2], ylim=scene.bounds[2:], zlim=heights, zlabel="x₁² + x₂²")
    space.set(xlabel=literal(scene.features[0]), ylabel=literal(scene.features[1]), title=text["raised"])
    space.locator_params(nbins=4)
    space.tick_params(labelcolor=drawing.GREY)
    space.set_box_aspect((1, 1, 0.9), zoom=0.98)
    space.view_init(elev=19, azim=-125)
    return flat, space


def _plane_outline(weights: np.ndarray, box: np.ndarray) -> list[np.ndarray]:
    """Return the points where the plane cuts the edges of the box, in order around it."""
    corners = np.array(list(product(*box)))
    scores = corners @ weights[:3] + weights[3]
    crossings = []
    for a, b in combinations(range(len(corners)), 2):
        is_edge = np.count_nonzero(corners[a] != corners[b]) == 1
        if is_edge and (scores[a] > 0) != (scores[b] > 0):
            share = scores[a] / (scores[a] - scores[b])
            crossings.append(corners[a] + share * (corners[b] - corners[a]))
    cuts = np.array(crossings)
    if len(cuts) < 3:
        return []
    sizes = box[:, 1] - box[:, 0]
    face_on = np.delete((cuts - cuts.mean(axis=0)) / sizes, np.abs(weights[:3] * sizes).argmax(), axis=1)
    return list(cuts[np.argsort(np.arctan2(*face_on.T))])
