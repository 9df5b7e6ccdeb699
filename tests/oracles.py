"""Plain float64 formulas and textbook loops, which share no code with the library."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np

from kerceptron.kernels import RBF, Chi2, Laplacian, Linear, Polynomial, Sigmoid


def _chi2(x, z):
    return ((x - z) ** 2 / np.where(x + z == 0, 1, x + z)).sum(-1)


# Each kernel, beside its formula over broadcast rows.
KERNELS = {
    "linear": (Linear(), lambda x, z: (x * z).sum(-1)),
    "poly": (Polynomial(3, 0.2, 1), lambda x, z: (0.2 * (x * z).sum(-1) + 1) ** 3),
    "sigmoid": (Sigmoid(0.1, -0.3), lambda x, z: np.tanh(0.1 * (x * z).sum(-1) - 0.3)),
    "rbf": (RBF(0.3), lambda x, z: np.exp(-0.3 * ((x - z) ** 2).sum(-1))),
    "laplacian": (Laplacian(0.2), lambda x, z: np.exp(-0.2 * abs(x - z).sum(-1))),
    "chi2": (Chi2(0.4), lambda x, z: np.exp(-0.4 * _chi2(x, z))),
}


def plain_matrix(name, X, Y):
    Y = np.asarray(Y, np.float64)
    return np.array([KERNELS[name][1](x, Y) for x in np.asarray(X, np.float64)])


def textbook(X, y, epochs, margin=0):
    """Every (w, b) in turn, one after each row, and the number of mistakes. y is +1 or -1."""
    w, b, models, mistakes = np.zeros(X.shape[1]), 0.0, [], 0
    for _ in range(epochs):
        for x, sign in zip(X, y, strict=True):
            if sign * (w @ x + b) <= margin:
                w, b, mistakes = w + sign * x, b + sign, mistakes + 1
            models.append((w, b))
    return models, mistakes


def textbook_dual(K, y, epochs):
    """The signed count of mistakes on each row, and the bias."""
    alpha, b = np.zeros(len(y)), 0.0
    for _ in range(epochs):
        for row, sign in enumerate(y):
            if sign * (K[row] @ alpha + b) <= 0:
                alpha[row] += sign
                b += sign
    return alpha, b


def noisy_classes(rows, classes=2, features=4, noise=0.6, seed=0):
    """Non-negative rows, so that every kernel takes them."""
    rng = np.random.default_rng(seed)
    y = np.arange(rows) % classes
    rng.shuffle(y)
    centres = np.random.default_rng(classes).uniform(1, 3, (classes, features))
    return abs(centres[y] + noise * rng.standard_normal((rows, features))), y


def start_python(code, **environment):
    return subprocess.Popen(
        [sys.executable, "-c", code],
        env={**os.environ, **environment},
        cwd=Path(__file__).parents[1],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    )


def finish(process):
    out, err = process.communicate(timeout=240)
    assert process.returncode == 0, err
    return out, err
