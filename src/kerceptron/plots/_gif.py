"""A run as an animated GIF."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from kerceptron._runtime.output import PathLike, atomic_path, check_output
from kerceptron.features import Lift
from kerceptron.plots import _drawing as drawing
from kerceptron.plots._boundary import draw_scene
from kerceptron.plots._lessons.dataset import Dataset, load_dataset
from kerceptron.plots._lessons.exercise import Exercise
from kerceptron.plots._lessons.recording import Run, record_flat
from kerceptron.plots._lessons.scene import Scene, make_scene
from kerceptron.plots._lift import flat_score
from kerceptron.plots._words import words

_MOST_UPDATES = 40
_FRAME_MS, _VERDICT_MS = 500, 2500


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
    write_gif(path, load_dataset(data, y), None, Exercise(start, seed, rate, tie, epochs), lift, lang)


def write_gif(
    path: PathLike, dataset: Dataset, positive: object, exercise: Exercise, lift: bool, lang: str
) -> None:
    text = words(lang)
    check_output(path)
    if Path(path).suffix.lower() != ".gif":
        raise ValueError(f"An animation is written as a GIF, so its name must end in .gif, unlike {path}.")
    figure = drawing.matplotlib("figure").Figure(figsize=(5, 5.2), dpi=90)
    canvas = drawing.matplotlib("backends.backend_agg").FigureCanvasAgg(figure)
    from PIL import Image  # It comes with matplotlib.

    scene, start = make_scene(dataset, positive), exercise.starting_weights(len(dataset.features))
    X = scene.points
    if lift:
        X, start = Lift().fit_transform(X), np.insert(start, 2, 0)
    run = record_flat(X, scene.signs, start, exercise.suited_to(dataset.example))
    ax = figure.add_axes((0.15, 0.1, 0.81, 0.82))
    draw_scene(ax, scene, lang)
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
    drawing.draw_score(ax, flat_score(run.weights[done]), scene.bounds)
    if missed:
        before = drawing.on_grid(flat_score(run.weights[done - 1]), scene.bounds)
        drawing.draw_zero(ax, before, drawing.GREY, "dashed")
        point = scene.points[run.rows[done - 1]]
        ax.scatter(*point, s=320, facecolors="none", edgecolors=drawing.VIOLET, linewidths=2.5, zorder=5)
