"""The engine against the plain formulas, callable from a process with other compiler settings."""

import numpy as np
from scipy import sparse

from kerceptron.kernels._engine import tiled
from kerceptron.kernels._engine.cpu import TILE
from tests.oracles import KERNELS, plain_matrix


def assert_close(actual, expected, dtype):
    tolerance = 4e-6 if dtype == np.float32 else 1e-13
    assert actual.shape == expected.shape
    np.testing.assert_allclose(actual, expected, rtol=tolerance, atol=tolerance * abs(expected).max())


def check_tile_edges(name, dtype):
    rng, kernel, width = np.random.default_rng(0), KERNELS[name][0], TILE.width(np.dtype(dtype).itemsize)
    sizes = sorted({1, TILE.rows - 1, TILE.rows, TILE.rows + 1, width - 1, width, width + 1, 191, 192, 193})
    for rows in sizes:
        for columns in sizes:
            features, outputs = rng.integers(1, 10), rng.integers(1, 4)
            X, Y = rng.random((rows, features)).astype(dtype), rng.random((columns, features)).astype(dtype)
            weights, expected = rng.random((columns, outputs)).astype(dtype), plain_matrix(name, X, Y)
            assert_close(kernel(X, Y), expected, dtype)
            assert_close(kernel.apply(X, Y, weights), expected @ weights, dtype)


def check_sparse(name, dtype):
    rng, kernel = np.random.default_rng(0), KERNELS[name][0]
    X, Y = ((rng.random((rows, 30)) * (rng.random((rows, 30)) < 0.2)).astype(dtype) for rows in (19, 37))
    X[3], Y[5], Y[6] = 0, 0, X[7]
    weights, expected = rng.random(len(Y)).astype(dtype), plain_matrix(name, X, Y)
    assert_close(kernel(sparse.csr_array(X), sparse.csr_array(Y)), expected, dtype)
    assert_close(kernel.apply(sparse.csr_array(X), Y, weights), expected @ weights, dtype)
    assert_close(kernel.diagonal(sparse.csr_array(X)), plain_matrix(name, X, X).diagonal(), dtype)


def _guarded(values, guard):
    """A copy of `values` in the middle of guards, and the guards. Tiles are beyond Numba's bounds checks."""
    buffer = np.full(values.size + 2048, guard, values.dtype)
    inside = buffer[1024:-1024].reshape(values.shape)
    inside[:] = values
    return inside, (buffer[:1024], buffer[-1024:])


def check_guards(name, dtype):
    """A read outside an input would bring in NaN, and a write outside an output would change a guard."""
    rng, formula = np.random.default_rng(0), KERNELS[name][0]._formula()
    fill, accumulate = tiled._loops((formula.metric,), formula.profile, formula.whole_degree)
    for rows, columns in rng.integers(1, 220, (20, 2)):
        X, Y = rng.random((rows, 3)).astype(dtype), rng.random((columns, 3)).astype(dtype)
        weights, expected = rng.random((columns, 2)), plain_matrix(name, Y, X)
        panels = _guarded(tiled.TiledRows(formula, X)._panels, np.nan)[0]
        Y, weights = (tiled.read_only(_guarded(values, np.nan)[0]) for values in (Y, weights))
        out, out_guards = _guarded(np.zeros((columns, rows), dtype), 7)
        totals, total_guards = _guarded(np.zeros((2, rows)), 7)
        assert not fill(panels, 0, len(panels), Y, formula.numbers, out)
        assert not accumulate(panels, 0, len(panels), Y, formula.numbers, weights, totals)
        assert_close(out, expected, dtype)
        assert_close(totals, weights.T @ expected, dtype)
        assert all((guard == 7).all() for guard in (*out_guards, *total_guards))
