"""The kernel's part of the design: a weight for each of some rows, the centres. On few rows, those are all."""

from dataclasses import dataclass

import numpy as np

from kerceptron._learned.fit.design import Part
from kerceptron._learned.model.posterior import JITTER
from kerceptron._runtime import lapack
from kerceptron.kernels import Kernel
from kerceptron.kernels import _validated as validated


@dataclass(frozen=True, eq=False)
class Centres:
    """`rows` numbers the centres, and `fair` those of them that stand for all rows.

    The part's coefficients are whitened, so that they share one plain ridge.
    """

    rows: np.ndarray
    fair: np.ndarray
    part: Part

    @classmethod
    def of(cls, kernel: Kernel, lifted: np.ndarray, rows: np.ndarray, fair: np.ndarray) -> "Centres":
        matrix = validated.prepare(kernel, lifted[rows]).matrix(lifted)
        among = matrix[rows].astype(np.float64)
        among.flat[:: len(rows) + 1] += JITTER[lifted.dtype.name]
        whitening = lapack.invert_triangle(lapack.cholesky(among)).astype(lifted.dtype)
        return cls(rows, fair, Part(matrix, whitening, np.zeros(len(rows), int), ["kernel"]))


def choose_centres(
    curvatures: np.ndarray, count: int, random: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Return `count` rows of positive curvature, and those of them that are a fair sample of all.

    The others are drawn from where the fit is unsure.
    """
    rows = random.permutation(np.flatnonzero(curvatures))
    if len(rows) <= count:
        return np.sort(rows), rows
    fair, others = np.split(rows, [count // 2])
    priorities = random.exponential(size=len(others)) / curvatures[others]
    return np.union1d(fair, others[np.argsort(priorities)[: count - len(fair)]]), fair
