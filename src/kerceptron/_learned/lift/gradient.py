"""The gradient of kernel ridge's exact leave-one-out error on a batch of rows.

With A the inverse of the kernel matrix plus the ridge, row i's error without itself is `(A y)[i] / A[i, i]`.
Rows that share a group are left out together, which puts their block of A in the place of `A[i, i]`.
"""

import numpy as np

from kerceptron._learned.lift.curves import LEAST_NOISE, Curves
from kerceptron._learned.lift.loops import signed_sums
from kerceptron._learned.lift.sample import Sample
from kerceptron._learned.model.lift import mixed
from kerceptron._runtime import lapack
from kerceptron.kernels import _validated as validated


def loss_and_gradient(
    curves: Curves, vector: np.ndarray, positions: np.ndarray, batch: Sample
) -> tuple[float, np.ndarray]:
    """Return half the weighted sum of squared leave-one-out errors, and its gradient in `vector`."""
    gradient, width = np.empty_like(vector), curves.width
    p, into = curves.split(vector), curves.split(gradient)
    unmixed = curves.unmixed(p, positions)
    lifted = mixed(unmixed, p.mixing)
    K = validated.prepare(curves.kernel, lifted).matrix(lifted)

    noises = curves.noise(vector) / batch.weights
    A = K.copy()
    A.flat[:: len(A) + 1] += noises + LEAST_NOISE
    A = lapack.invert(lapack.cholesky(A))
    loss, W = _loss_and_matrix_gradient(A, batch)
    into.noise[0] = W.diagonal() @ noises

    W *= K  # Now the gradient in the kernel's exponent.
    G, H = lifted[:, :width], lifted[:, width:]
    dG = -2 * signed_sums(W, np.ascontiguousarray(G.T), width - curves.kernel.categories)
    dH = 4 * (W @ H - W.sum(axis=1)[:, None] * H)
    if p.mixing.size:
        into.mixing[:] = unmixed[:, width:].T @ dH
        dH += dH @ p.mixing.T.astype(np.float32)
    curves.gradient(p, positions, dG, dH, into)
    return loss, gradient


def _loss_and_matrix_gradient(A: np.ndarray, batch: Sample) -> tuple[float, np.ndarray]:
    weights, diagonal = batch.weights[:, None].astype(np.float32), A.diagonal()[:, None]
    alpha = A @ batch.Y
    errors = alpha / diagonal
    pulls = weights * errors / diagonal
    sizes = (pulls * errors).sum(axis=1)

    order = np.argsort(batch.groups)
    repeats = np.flatnonzero(np.diff(batch.groups[order]) == 0)
    if len(repeats):
        shared = np.union1d(order[repeats], order[repeats + 1])
        together = batch.groups[shared, None] == batch.groups[shared]
        factor = lapack.cholesky((A[np.ix_(shared, shared)] * together).astype(np.float64))
        errors[shared] = lapack.solve(factor, alpha[shared])
        pulls[shared] = lapack.solve(factor, (weights * errors)[shared])
        sizes[shared] = 0

    scaled, back = A * np.sqrt(sizes), A @ pulls / 2
    W = scaled @ scaled.T
    W -= np.hstack([back, alpha]) @ np.hstack([alpha, back]).T
    if len(repeats):
        blocks = pulls[shared] @ errors[shared].T * together
        W += A[:, shared] @ ((blocks + blocks.T) / 2) @ A[shared]
    return float((weights * errors**2).sum()) / 2, W
