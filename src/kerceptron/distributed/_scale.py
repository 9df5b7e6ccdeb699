"""gamma="scale" over all the parts, with the value that it has on one machine."""

from typing import Any

import numpy as np
from scipy import sparse

from kerceptron import _engine
from kerceptron._engine import Formula, Matrix, formulas
from kerceptron._estimators.batch import Batch
from kerceptron.distributed._parts import Spread, joined
from kerceptron.kernels._inputs import cast, same_layout, stored_values
from kerceptron.kernels._resolve import _variance

_LANDMARKS = 32


def _landmarks(step: int, part: Batch) -> Batch:
    return part.take(np.flatnonzero(part.numbers % step == 0))


def _first_rows(part: Batch) -> Batch:
    return part.take(np.arange(min(len(part), _LANDMARKS)))


def few_rows(spread: Spread) -> Batch:
    """Rows evenly spaced through the table, unless zero weights leave too few of those."""
    few = joined(spread.ask(_landmarks, -(-spread.rows // _LANDMARKS)))
    if len(few) >= min(spread.rows, _LANDMARKS) // 2:
        return few
    fullest = spread.parts[spread.counts.sum(axis=1).argmax()]
    return spread.cluster.ask(spread.cluster.job(_first_rows), [fullest])[0]


def _moments(part: Batch) -> tuple[float, float]:
    """The mean and variance of all values. A constant's mean is exact, so its variance is 0 overall too."""
    if len(part) == 0:
        return 0.0, 0.0
    values, size = stored_values(part.X).ravel(), part.X.shape[0] * part.X.shape[1]
    origin = np.float64(0 if sparse.issparse(part.X) and len(values) < size else values[0])
    return float(origin + (values - origin).sum() / size), _variance(part.X)


def _total_distance(metric: Any, few: Matrix, part: Batch) -> float:
    if len(part) == 0:
        return 0.0
    X, few = same_layout(cast(part.X, np.float64), cast(few, np.float64))
    shares = np.full((few.shape[0], 1), 1 / few.shape[0])
    return float(_engine.prepare(Formula(metric, formulas.identity), X).apply(few, shares).sum())


def scale_gamma(kernel: Any, spread: Spread, few: Matrix) -> float:
    metric, sizes = kernel._steps[0], spread.counts.sum(axis=1)
    with np.errstate(over="ignore", invalid="ignore"):
        if metric in (formulas.dot, formulas.squared_l2):
            means, variances = np.array(spread.ask(_moments)).T
            means -= means[sizes.argmax()]
            means -= np.average(means, weights=sizes)
            width = few.shape[1] * np.average(variances + means**2, weights=sizes)
        else:
            width = sum(spread.ask(_total_distance, metric, few)) / spread.rows / 2
    if not np.isfinite(width):
        raise ValueError('The spread of X overflows, so gamma="scale" has no value. Scale the features.')
    return float(1 / width) if width > 1e-300 else 1.0
