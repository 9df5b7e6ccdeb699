import numpy as np
import pytest

from kerceptron._learned.lift.curves import LEAST_NOISE, Curves
from kerceptron._learned.lift.gradient import loss_and_gradient
from kerceptron._learned.lift.loops import neighbourly_order
from kerceptron._learned.lift.sample import Sample
from kerceptron.kernels._split import LaplacianTimesRBF


def refitted_loss(curves, vector, positions, sample):
    """In float64, by fitting kernel ridge again without each group."""
    p = curves.split(vector)
    heights = np.split(curves.heights(p), curves.firsts[1:-1], axis=1)
    G, H = (
        np.column_stack(
            [
                np.interp(at, np.arange(own.shape[1]), own[half])
                for at, own in zip(positions.T, heights, strict=True)
            ]
        )
        for half in range(2)
    )
    H = H + H @ p.mixing
    distances = np.abs(G[:, None] - G)
    distances[:, :, -1] = (G[:, None, -1] + G[:, -1]) * (positions[:, None, -1] != positions[:, -1])
    K = np.exp(-distances.sum(axis=2) - ((H[:, None] - H) ** 2).sum(axis=2))
    A, loss = K + np.diag(curves.noise(vector) / sample.weights + LEAST_NOISE), 0
    for group in np.unique(sample.groups):
        out = sample.groups == group
        errors = sample.Y[out] - K[out][:, ~out] @ np.linalg.solve(A[~out][:, ~out], sample.Y[~out])
        loss += (sample.weights[out, None] * errors**2).sum() / 2
    return loss


@pytest.mark.parametrize("groups", [np.arange(18), np.append(np.arange(12) // 3, np.arange(4, 10))])
def test_the_gradient_is_that_of_refitting_without_each_group(rng, groups):
    """The last feature is a category, whose levels from 2 on share a knot."""
    rises = [np.array([1.0, 0.5, 2.0]), np.array([1.6]), np.array([0.7, 1.0])]
    curves = Curves(rises, [np.array([0.5, -1.0])], np.array([0, 1, 1, 2]))
    positions = np.column_stack([rng.random((18, 3)) * [3, 1, 2], np.arange(18) % 5]).astype(np.float32)
    sample = Sample(rng.normal(size=(18, 2)).astype(np.float32), rng.uniform(0.5, 2, 18), groups)
    vector = 0.3 * rng.normal(size=len(curves.priors))
    loss, gradient = loss_and_gradient(curves, vector, positions, sample)
    differences = [
        (
            refitted_loss(curves, vector + step, positions, sample)
            - refitted_loss(curves, vector - step, positions, sample)
        )
        / 2e-5
        for step in 1e-5 * np.eye(len(vector))
    ]
    assert loss == pytest.approx(refitted_loss(curves, vector, positions, sample), rel=1e-4)
    np.testing.assert_allclose(gradient, differences, atol=1e-3 * np.abs(differences).max())


def test_cells_hold_neighbours(rng):
    rows = rng.random((1010, 2)).astype(np.float32)
    order = neighbourly_order(LaplacianTimesRBF(1), rows, 20, rng)
    assert sorted(order) == list(range(1010))
    assert rows[order[:1000]].reshape(50, 20, 2).std(axis=1).mean() < 0.25 * rows.std()
