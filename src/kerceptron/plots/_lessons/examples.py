"""The built-in examples. Values have two decimals, so that every step can be checked by hand."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from sklearn.datasets import make_blobs, make_circles, make_moons

from kerceptron._runtime import arguments

Arrays = tuple[np.ndarray, np.ndarray]
STORY_SEED = 2


class Example(NamedTuple):
    make: Callable[[], Arrays]
    kernels: dict[str, dict[str, float]]
    epochs: int = 25
    """The limit on epochs: enough for a kernel that can split it, and within the limit on updates."""


def _xor() -> Arrays:
    corners = [(1, 1), (-1, 1), (-1, -1), (1, -1)]
    X, corner = make_blobs(120, centers=corners, cluster_std=0.33, random_state=1)
    return X, corner % 2


def _settings(degree: int, sigmoid: tuple[float, float], rbf: float, laplacian: float, chi2: float) -> dict:
    return {
        "poly": {"degree": degree, "gamma": 1, "coef0": 1},
        "sigmoid": {"gamma": sigmoid[0], "coef0": sigmoid[1]},
        "rbf": {"gamma": rbf},
        "laplacian": {"gamma": laplacian},
        "chi2": {"gamma": chi2},
    }


EXAMPLES = {
    "blobs": Example(
        lambda: make_blobs(60, centers=[(1.6, 0.2), (1.0, 2.4)], cluster_std=0.42, random_state=65),
        _settings(degree=2, sigmoid=(0.2, -1), rbf=0.5, laplacian=0.5, chi2=1),
    ),
    "circles": Example(
        lambda: make_circles(200, factor=0.3, noise=0.05, random_state=0),
        _settings(degree=2, sigmoid=(1, -1), rbf=2, laplacian=1.5, chi2=4),
        epochs=12,
    ),
    "xor": Example(_xor, _settings(degree=2, sigmoid=(0.5, -1), rbf=1, laplacian=1, chi2=3)),
    "moons": Example(
        lambda: make_moons(150, noise=0.1, random_state=0),
        _settings(degree=3, sigmoid=(0.5, -3), rbf=2, laplacian=1.5, chi2=6),
    ),
    "overlap": Example(
        lambda: make_blobs(120, centers=[(-0.7, -0.5), (0.7, 0.5)], cluster_std=0.8, random_state=2),
        _settings(degree=3, sigmoid=(0.5, -1), rbf=1, laplacian=1, chi2=3),
    ),
}


def example(name: str) -> Arrays:
    """Return the points and the labels, -1 or +1, of "blobs", "circles", "xor", "moons" or "overlap".

    >>> X, y = example("circles")
    >>> X.shape, sorted(set(y.tolist()))
    ((200, 2), [-1, 1])
    """
    X, y = EXAMPLES[arguments.choice("The example", name, EXAMPLES)].make()
    return X.round(2), 2 * y - 1


def story() -> Arrays:
    """Return the story's points, by turns. From the start of `STORY_SEED`, the perceptron misses one of each class."""
    positive = [(2, 1), (-1, 2.5), (1, 2), (2.5, -0.5), (0.5, 1)]
    negative = [(-1, -2), (-2, 0), (1.5, -2), (-2, -1.5), (0, -1)]
    return np.hstack([positive, negative]).reshape(-1, 2), np.tile([1, -1], len(positive))
