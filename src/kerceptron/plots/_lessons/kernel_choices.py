"""The six kernels, each with settings that suit the points."""

from dataclasses import dataclass

import numpy as np

from kerceptron.kernels import Kernel
from kerceptron.kernels._engine.formulas import chi_squared
from kerceptron.kernels._standard import BY_NAME
from kerceptron.plots._lessons.examples import EXAMPLES
from kerceptron.plots._lessons.exercise import Exercise
from kerceptron.plots._lessons.scene import view_of


@dataclass(frozen=True, eq=False)
class KernelChoice:
    """A kernel's name and settings, and the shift that is added to the points before it sees them."""

    name: str
    settings: dict[str, float]
    shift: np.ndarray

    @property
    def kernel(self) -> Kernel:
        return BY_NAME[self.name](**self.settings)


def choose_kernels(points: np.ndarray, example: str | None, exercise: Exercise) -> dict[str, KernelChoice]:
    """Return the six kernels by name, with the exercise's γ and degree or else ones that suit the points."""
    shift = _shift_for(points)
    suited = EXAMPLES[example].kernels if example else _suited_to(points, shift)
    given = {"gamma": exercise.gamma, "degree": exercise.degree}
    choices = {}
    for name, usual in {"linear": {}, **suited}.items():
        settings = {key: given.get(key) or value for key, value in usual.items()}
        choices[name] = KernelChoice(name, settings, shift if name == "chi2" else np.zeros(2))
    return choices


def _shift_for(points: np.ndarray) -> np.ndarray:
    """Return a round shift for each column with a negative value, which makes the picture non-negative."""
    (left, _, bottom, _), _ = view_of(points)
    needed = np.where(points.min(axis=0) < 0, [-left, -bottom], 0)
    return np.array([_round(1.05 * amount) for amount in needed])


def _suited_to(points: np.ndarray, shift: np.ndarray) -> dict[str, dict[str, float]]:
    """Return settings that give bumps about half as wide as the cloud, and dot products of about 1."""
    variance = float(points.var(axis=0).sum()) or 1.0
    size = float((points**2).sum(axis=1).mean()) or 1.0
    # NumPy measures this, since the page must not wait for compiled code.
    shifted = (points + shift)[:: 1 + len(points) // 500]
    chi2_distance = float(chi_squared(np, shifted[:, None], shifted).sum(axis=2).mean()) or 2.0
    return {
        "poly": {"degree": 3, "gamma": _round(1 / size), "coef0": 1},
        "sigmoid": {"gamma": _round(1 / size), "coef0": -1},
        "rbf": {"gamma": _round(2 / variance)},
        "laplacian": {"gamma": _round(1.5 / variance**0.5)},
        "chi2": {"gamma": _round(4 / chi2_distance)},
    }


def _round(value: float) -> float:
    return float(f"{value:.2g}")
