"""The interactive page, as an object that a notebook shows and that can be saved."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from html import escape
from typing import Any

from kerceptron._data.reading import ReadOptions
from kerceptron._runtime.output import PathLike, atomic_path
from kerceptron.plots._lessons.dataset import load_dataset
from kerceptron.plots._lessons.exercise import Exercise
from kerceptron.plots._lessons.lesson import make_lesson
from kerceptron.plots._lessons.scene import make_scene
from kerceptron.plots._page import check_language, notice_text, render_page


@dataclass(frozen=True)
class Page:
    """What `watch` returns: the whole page's `html`, and its `notices` on what was sampled or left out."""

    html: str = field(repr=False)
    notices: tuple[str, ...]

    def save(self, path: PathLike) -> None:
        """Write one file that works offline."""
        with atomic_path(path) as draft:
            draft.write_text(self.html, encoding="utf-8")

    def _repr_html_(self) -> str:
        style = "width:100%;height:820px;border:1px solid #ddd"
        frame = f'title="Kerceptron" sandbox="allow-scripts" style="{style}"'
        return f'<iframe {frame} srcdoc="{escape(self.html)}"></iframe>'


def watch(
    data: Any = "blobs",
    y: Any = None,
    *,
    features: Sequence[str | int] | None = None,
    target: str | int | None = None,
    positive: object = None,
    start: Sequence[float] | None = None,
    seed: int | None = None,
    rate: float = 1.0,
    tie: str = "mistake",
    epochs: int | None = None,
    gamma: float | None = None,
    degree: int | None = None,
    lang: str = "en",
    read: ReadOptions | None = None,
) -> Page:
    """Make a page on which the perceptron, its lift and six kernels learn, from raw values in row order.

    Its reader can step through each run, move the points, change the settings, and practise the updates
    and the kernel trick by hand.

    Parameters
    ----------
    data : an example's name, a path, a data frame, or an array of points whose labels are `y`.
    features : the two columns to draw, by name or by number from 1. By default the first two numeric ones.
    target : the label column, by default the last.
    positive : the class to call +1, by default the last in sorted order. All others are -1.
    start, seed : the starting (w1, w2, b), or a seed for random ones. By default zeros.
    rate : η in `w += η·y·x`.
    tie : a score of exactly 0 is a "mistake" (`y·z <= 0`), or predicts the "positive" class.
    epochs : the most passes over the rows: by default 200, and fewer for an example.
    gamma, degree : replace the settings that are chosen for the kernels.
    lang : the language in which the page opens, "en" or "es".
    read : how to read a file that is ambiguous.

    Examples
    --------
    >>> watch([[1], [2], [3], [4]], [-1, -1, -1, 1]).notices
    ('There is one feature, so x₂ is 0 in every row.',)
    """
    check_language(lang)
    exercise = Exercise(start, seed, rate, tie, epochs, gamma, degree)
    scene = make_scene(load_dataset(data, y, features=features, target=target, read=read), positive)
    html = render_page(scene.dataset.example or "own", make_lesson(scene, exercise), lang)
    return Page(html, tuple(notice_text(notice, lang) for notice in scene.notices))
