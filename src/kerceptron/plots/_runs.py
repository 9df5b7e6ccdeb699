"""The perceptron's runs on a scene: under six kernels, after the lift, and update by update as a GIF."""

from collections.abc import Sequence
from functools import partial
from itertools import combinations, product
from pathlib import Path
from typing import Any

import numpy as np

from kerceptron._runtime.output import PathLike, atomic_path, check_output
from kerceptron.features import Lift
from kerceptron.plots import _drawing as drawing
from kerceptron.plots._drawing import Axes
from kerceptron.plots._lessons.dataset import load_dataset
from kerceptron.plots._lessons.exercise import Exercise
from kerceptron.plots._lessons.kernel_choices import KernelChoice, choose_kernels
from kerceptron.plots._lessons.recording import Run, record_flat, record_kernel
from kerceptron.plots._lessons.scene import Scene, make_scene
from kerceptron.plots._words import literal, words

_SYMBOLS = {"degree": "d", "gamma": "γ", "coef0": "c₀"}
_MOST_UPDATES = 40
_FRAME_MS, _VERDICT_MS = 500, 2500


def plot_kernels(data: Any, y: Any = None, *, axes: Any = None, lang: str = "en") -> np.ndarray:
    """Draw the kernel perceptron with each of the six kernels, on six axes, which it returns.

    `data` and `y` are as for `watch`, and so are the kernels' settings.
    """
    return draw_kernels(make_scene(load_dataset(data, y)), Exercise(), axes, lang)


def draw_kernels(scene: Scene, exercise: Exercise, axes: Any, lang: str) -> np.ndarray:
    text, example = words(lang), scene.dataset.example
    axes = np.asarray(drawing.new_figure(11, 8).subplots(2, 3) if axes is None else axes)
    if axes.size != 6:
        raise ValueError(f"There are six kernels, so this needs six axes, not {axes.size}.")
    choices = choose_kernels(scene.points, example, exercise)
    for ax, (name, choice) in zip(axes.flat, choices.items(), strict=True):
        run = record_kernel(scene.points, scene.signs, choice, exercise.suited_to(example))
        _draw_kernel_score(ax, scene, choice, run)
        _draw_scene(ax, scene, lang, legend=name == "linear")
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


def _draw_scene(ax: Axes, scene: Scene, lang: str, *, legend: bool = True) -> None:
    names = [scene.classes[0] or words(lang)["rest"], scene.classes[1]]
    drawing.draw_points(ax, scene.points, np.where(scene.signs > 0, names[1], names[0]), names, legend=legend)
    drawing.frame(ax, scene.bounds, scene.features)


def plot_lift(
    data: Any = "circles", y: Any = None, *, axes: Any = None, lang: str = "en"
) -> tuple[Axes, Axes]:
    """Draw the points in 2D and, lifted to (x₁, x₂, x₁² + x₂²), in 3D.

    `data` and `y` are as for `watch`. `axes` is a pair whose second has `projection="3d"`; it is returned.
    """
    return draw_lift(make_scene(load_dataset(data, y)), axes, lang)


def _flat_score(weights: np.ndarray, points: np.ndarray) -> np.ndarray:
    """Return the points' scores under (w₁, w₂, b), or (w₁, w₂, w₃, b) after the lift."""
    features = Lift().fit_transform(points) if len(weights) == 4 else points
    return features @ weights[:-1] + weights[-1]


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

    drawing.draw_score(flat, partial(_flat_score, weights), scene.bounds)
    _draw_scene(flat, scene, lang)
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


def save_gif(
    path: PathLike,
    data: Any,
    y: Any = None,
    *,
    lift: bool = False,
    start: Sequence[float] | None = None,
    seed: int | None = None,
    rate: float = 1.0,
    tie: str = "mistake",
    epochs: int | None = None,
    lang: str = "en",
) -> None:
    """Write the perceptron's run, or with `lift` its run after the lift, as a GIF that ends on the verdict.

    The other arguments are as for `watch`. Of more than 40 updates it shows 40, evenly spaced.
    """
    write_gif(path, make_scene(load_dataset(data, y)), Exercise(start, seed, rate, tie, epochs), lift, lang)


def write_gif(path: PathLike, scene: Scene, exercise: Exercise, lift: bool, lang: str) -> None:
    text = words(lang)
    check_output(path)
    if Path(path).suffix.lower() != ".gif":
        raise ValueError(f"An animation is written as a GIF, so its name must end in .gif, unlike {path}.")
    figure = drawing.matplotlib("figure").Figure(figsize=(5, 5.2), dpi=90)
    canvas = drawing.matplotlib("backends.backend_agg").FigureCanvasAgg(figure)
    from PIL import Image  # It comes with matplotlib.

    X, start = scene.points, exercise.starting_weights(len(scene.dataset.features))
    if lift:
        X, start = Lift().fit_transform(X), np.insert(start, 2, 0)
    run = record_flat(X, scene.signs, start, exercise.suited_to(scene.dataset.example))
    ax = figure.add_axes((0.15, 0.1, 0.81, 0.82))
    _draw_scene(ax, scene, lang)
    backdrop = set(ax.get_children())

    def shoot(done: int, title: str, *, missed: bool) -> Any:
        _draw_update(ax, scene, run, done, missed)
        ax.set_title(title)
        canvas.draw()
        for artist in set(ax.get_children()) - backdrop:
            artist.remove()
        return Image.fromarray(np.asarray(canvas.buffer_rgba())).convert("RGB")

    count = len(run.rows)
    frames = [shoot(0, text["start.title"], missed=False)]
    for done in np.linspace(1, count, min(count, _MOST_UPDATES)).round().astype(int):
        frames.append(shoot(done, text["update"].format(done, count, run.epochs[done - 1]), missed=True))
    frames.append(shoot(count, text["verdict.no" if run.errors else "verdict.yes"], missed=False))
    durations = [_FRAME_MS] * (len(frames) - 1) + [_VERDICT_MS]
    with atomic_path(path) as draft:
        frames[0].save(draft, "GIF", save_all=True, append_images=frames[1:], duration=durations, loop=0)


def _draw_update(ax: Any, scene: Scene, run: Run, done: int, missed: bool) -> None:
    drawing.draw_score(ax, partial(_flat_score, run.weights[done]), scene.bounds)
    if missed:
        before = drawing.on_grid(partial(_flat_score, run.weights[done - 1]), scene.bounds)
        drawing.draw_zero(ax, before, drawing.GREY, "dashed")
        point = scene.points[run.rows[done - 1]]
        ax.scatter(*point, s=320, facecolors="none", edgecolors=drawing.VIOLET, linewidths=2.5, zorder=5)
