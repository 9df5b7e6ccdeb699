"""The reasons of an additive model, which follow from its effects without any sampling."""

from collections.abc import Callable

import numpy as np

_NODES, _STEP = 16, 1e-4


def shares_of_effects(effects: np.ndarray, answer: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
    """Return each column's part of the change in `answer` from an average row, whose effects are all 0.

    `effects` has shape (n_rows, n_columns, n_outputs), and `answer` takes one sum of them for each row. All the
    effects grow from 0 together, and each earns the answer's mean slope on the way: these are Aumann-Shapley
    values. With one output, the change is simply shared in proportion to the effects.
    """
    sums = effects.sum(axis=1)
    slopes, (nodes, weights) = np.zeros_like(sums), np.polynomial.legendre.leggauss(_NODES)
    for share, weight in zip((nodes + 1) / 2, weights / 2, strict=True):
        for output, step in enumerate(_STEP * np.eye(sums.shape[1])):
            rise = answer(share * sums + step) - answer(share * sums - step)
            slopes[:, output] += weight * rise / (2 * _STEP)
    # What the quadrature missed goes along the path, so that the parts add up exactly.
    missed, lengths = answer(sums) - answer(0 * sums) - (slopes * sums).sum(axis=1), (sums**2).sum(axis=1)
    slopes += sums * np.divide(missed, lengths, out=np.zeros_like(missed), where=lengths > 1e-20)[:, None]
    return np.asarray(np.einsum("ijk,ik->ij", effects, slopes))
