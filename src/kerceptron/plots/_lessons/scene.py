"""A dataset as a two-class task in the plane, with the part of the plane that a picture shows."""

from dataclasses import dataclass

import numpy as np

from kerceptron._table_model.labels import find_class
from kerceptron.plots._lessons.dataset import Dataset, Notice

Bounds = tuple[float, float, float, float]

# The lift's scores are fourth powers of the values, summed over thousands of updates.
_LARGEST, _SMALLEST = 1e30, 1e-30
# Beyond this ratio of ranges, equal scales would flatten the points onto one line.
_MOST_UNEQUAL = 5


@dataclass(frozen=True, eq=False)
class Scene:
    """Points in the plane with labels of -1 and +1, and what a picture of them needs.

    `classes` names -1 and then +1. The first is None where it stands for all the other classes.
    """

    points: np.ndarray
    signs: np.ndarray
    classes: tuple[str | None, str]
    features: list[str]
    bounds: Bounds
    notices: list[Notice]
    dataset: Dataset


def view_of(points: np.ndarray, most_unequal: float = _MOST_UNEQUAL) -> tuple[Bounds, bool]:
    """Return the left, right, bottom and top of a square picture, and whether its axes share a scale."""
    low, high = points.min(axis=0), points.max(axis=0)
    middle, spans = (low + high) / 2, high - low
    equal = bool(spans.min() == 0 or spans.max() <= most_unequal * spans.min())
    if equal:
        spans = np.full(2, spans.max() or 1)
    # A handful of points, as in an exercise, sends its lines further afield.
    reach = np.maximum(spans * (0.6 if len(points) > 8 else 1), 1e-9 * np.abs(middle))
    (left, bottom), (right, top) = (middle - reach).tolist(), (middle + reach).tolist()
    return (left, right, bottom, top), equal


def make_scene(dataset: Dataset, positive: object = None) -> Scene:
    """Return the task of telling `positive`, by default the last class, from all the others."""
    points, features, notices = dataset.X, dataset.features, list(dataset.notices)
    for name, peak in zip(features, np.abs(points).max(axis=0), strict=True):
        if peak > _LARGEST or 0 < peak < _SMALLEST:
            raise ValueError(
                f"The values of {name!r} reach {peak:g}. Rescale them to between 1e-30 and 1e30."
            )
    if len(features) == 1:
        points, features = np.column_stack([points, np.zeros(len(points))]), [*features, "x₂"]
        notices.append({"key": "one_feature"})

    classes = dataset.classes
    chosen = classes[-1] if positive is None else find_class(positive, classes, "--positive")
    others = [name for name in classes if name != chosen]
    if len(others) > 1:
        notices.append({"key": "one_against_rest", "count": len(classes), "positive": chosen})
    signs = np.where(dataset.labels == classes.index(chosen), 1, -1)

    bounds, equal = view_of(points)
    if not equal:
        notices.append({"key": "stretched"})
    names = (others[0] if len(others) == 1 else None, chosen)
    return Scene(points, signs, names, features, bounds, notices, dataset)
