"""Labels or numbers, as the columns that kernel ridge fits."""

import numpy as np

from kerceptron._solvers.lift.rows import DistinctRows
from kerceptron._solvers.lift.sample import Sample

# A target that lies this many times the others' range beyond them would be all that a squared loss sees.
OUTLYING_RANGES = 10


def class_columns(labels: np.ndarray) -> np.ndarray:
    """Return a 0/1 column for each class. Two classes share one, for the second."""
    classes = np.arange(labels.max() + 1)
    return np.asarray(labels[:, None] == (classes if len(classes) > 2 else classes[-1:]), np.float64)


def without_outliers(y: np.ndarray) -> np.ndarray:
    """Return y with any huge outlier moved to the edge of the other values."""
    if len(y) < 10:
        return y
    trimmed = max(1, len(y) // 200)
    low, high = np.sort(y)[[trimmed, -1 - trimmed]]
    inside = np.clip(y, low, high)
    return np.where(np.abs(y - inside) > OUTLYING_RANGES * (high - low), inside, y) if high > low else y


def standard_sample(
    Y: np.ndarray, rows: DistinctRows, random: np.random.Generator
) -> tuple[Sample, np.ndarray, float]:
    """Return the sample for Y of shape (n_samples, n_outputs), with the means and the one scale that it lost."""
    means = Y[0] + np.average(Y - Y[0], axis=0, weights=rows.weights)  # Exact for a constant.
    peak = float(np.abs(Y - means).max()) or 1.0  # Squares of the raw values might overflow.
    scale = (
        peak * float(np.sqrt(np.average(((Y - means) / peak) ** 2, axis=0, weights=rows.weights).mean()))
        or 1.0
    )
    groups = random.permutation(rows.groups.max() + 1)[rows.groups]
    return Sample(((Y - means) / scale).astype(np.float32), rows.weights, groups), means, scale
