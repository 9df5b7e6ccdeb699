"""A kernel matrix as ONNX nodes, from the engine's own formulas."""

from functools import reduce
from operator import mul

import numpy as np

from kerceptron._io.export.graph import Value
from kerceptron.kernels import Chi2, Kernel
from kerceptron.kernels import _validated as validated
from kerceptron.kernels._base import Product, Scaled, Sum
from kerceptron.kernels._engine import Formula, Matrix, formulas
from kerceptron.kernels._split import LaplacianTimesRBF, SameLevel
from kerceptron.kernels._standard import BY_NAME

# Up to this gamma times squared radius, a distance from dot products moves a kernel value by about 1e-12.
_SAFE_REACH = 1e3


def matrix(kernel: Kernel, X: Value, stored: Matrix) -> Value:
    """Return the kernel matrix between the rows of X and the stored rows, of shape (rows, n_stored)."""
    if type(kernel) is Sum:
        return matrix(kernel.k1, X, stored) + matrix(kernel.k2, X, stored)
    if type(kernel) is Product:
        return matrix(kernel.k1, X, stored) * matrix(kernel.k2, X, stored)
    if type(kernel) is Scaled:
        return float(kernel.scale) * matrix(kernel.kernel, X, stored)
    if type(kernel) is LaplacianTimesRBF:
        factors, every = kernel.factors(stored.shape[1]), np.arange(stored.shape[1])
        return reduce(mul, (matrix(each, X.columns(every[span]), stored[:, span]) for each, span in factors))
    formula = validated.formula_of(kernel) if type(kernel) in (*BY_NAME.values(), SameLevel) else None
    if formula is None:
        raise ValueError(
            "its kernel is a Python callable, which ONNX cannot run. "
            "Build the kernel from kerceptron.kernels with + and *."
        )
    if isinstance(kernel, Chi2):
        X = X + (-X.reduce("Min", 1) > 0.0).refused("X holds a negative value")
    return formula.profile(X.graph, _totals(formula, X, X.graph.dense(stored)), *formula.numbers)


def against_own_rows(kernel: Kernel, X: Value, others: Value, features: int) -> Value:
    """Return the learned kernel between each row and its own `others`, which have shape (rows, n_others, features)."""
    assert isinstance(kernel, LaplacianTimesRBF)
    values = []
    for factor, span in kernel.factors(features):
        formula, columns = validated.formula_of(factor), np.arange(features)[span]
        assert formula is not None
        rows = X.columns(columns).with_axis(1)
        terms = formula.metric(X.graph, rows, others.then("Gather", columns, axis=2))
        values.append(formula.profile(X.graph, terms.reduce("Sum", 2, keep=False), *formula.numbers))
    return reduce(mul, values)


def _totals(formula: Formula, X: Value, Z: np.ndarray) -> Value:
    """Return the metric between each row of X and of Z, summed over the features."""
    graph = X.graph
    graph.holds(len(Z))
    if formula.metric is formulas.dot:
        return X @ Z.T
    if formula.metric is formulas.squared_l2:
        # A matrix product is far faster, but cancels for rows far from the centre.
        centre = Z.mean(axis=0)
        norms = np.square(Z - centre).sum(axis=1)
        if formula.gamma * norms.max() <= _SAFE_REACH:
            X = X - centre
            return graph.maximum(X @ (-2 * (Z - centre).T) + norms + (X * X).reduce("Sum", 1), 0.0)
    graph.holds(Z.size)
    return formula.metric(graph, X.with_axis(2), graph.constant(Z.T)).reduce("Sum", 1, keep=False)
