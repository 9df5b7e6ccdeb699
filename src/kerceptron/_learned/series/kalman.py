"""The Kalman filter of one series, under many settings of its variances at once.

A value is `level + swings + seasons · coefficients + noise`. The level moves by the slope at each step. The slope and
the swings decay towards 0, and every state takes a random step. Variances are in units of the noise's.
"""

import numpy as np

from kerceptron._runtime.compile import compiled

# The positions of the states. The seasons' coefficients follow these.
SLOPE, LEVEL, QUICK_SWING, SLOW_SWING, FIRST_SEASON = range(5)
# So many settings run side by side, in vector registers.
LANES = 32


@compiled(reorder_sums=True)
def filter_series(
    values: np.ndarray, weights: np.ndarray, loadings: np.ndarray, settings: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the mean and the variance of each step's value without its noise, given the earlier steps.

    Parameters
    ----------
    values : several versions of the series, in shape (n_versions, n_steps).
    weights : the precision of each step's noise. It is 0 for a gap, and for the future.
    loadings : what each state adds to each step's value, in shape (n_steps, n_states).
    settings : each state's first variance, the variance of its random step, and its decay, in shape
        (3, n_states, n_settings).
    """
    (versions, steps), (_, states, count) = values.shape, settings.shape
    means, variances = np.empty((versions, steps, count)), np.empty((steps, count))
    for first in range(0, count, LANES):
        start, wander, decay = settings[:, :, first : first + LANES].copy()
        lanes = start.shape[1]
        # The first rows are the states' covariance, and the others their means for each version. All move alike.
        moments = np.zeros((states + versions, states, lanes))
        loaded, gain = np.empty((states + versions, lanes)), np.empty((states, lanes))
        precision = np.empty(lanes)
        for i in range(states):
            moments[i, i] = start[i]
        for step in range(steps):
            loaded[:] = 0.0
            precision[:] = 0.0
            for row in range(states + versions):
                for i in range(states):
                    loading = loadings[step, i]
                    for lane in range(lanes):
                        loaded[row, lane] += loading * moments[row, i, lane]
            for i in range(states):
                for lane in range(lanes):
                    precision[lane] += loadings[step, i] * loaded[i, lane]
            for lane in range(lanes):
                variances[step, first + lane] = precision[lane]
                precision[lane] = weights[step] / (1 + weights[step] * precision[lane])
                for version in range(versions):
                    means[version, step, first + lane] = loaded[states + version, lane]
                    loaded[states + version, lane] -= values[version, step]
            if weights[step]:
                _observe(moments, loaded, precision, gain)
            _advance(moments, wander, decay)
    return means, variances


@compiled(reorder_sums=True)
def _observe(moments: np.ndarray, loaded: np.ndarray, precision: np.ndarray, gain: np.ndarray) -> None:
    """Take a value in. `loaded` has the states' covariance with it, and then each version's error."""
    rows, states, lanes = moments.shape
    for i in range(states):
        for lane in range(lanes):
            gain[i, lane] = loaded[i, lane] * precision[lane]
    for row in range(rows):
        for i in range(states):
            for lane in range(lanes):
                moments[row, i, lane] -= loaded[row, lane] * gain[i, lane]


@compiled(reorder_sums=True)
def _advance(moments: np.ndarray, wander: np.ndarray, decay: np.ndarray) -> None:
    """Move on by one step: along the rows of the moments, and then along the covariance's columns."""
    rows, states, lanes = moments.shape
    for row in range(rows):
        for lane in range(lanes):
            moments[row, LEVEL, lane] += moments[row, SLOPE, lane]
        for i in range(FIRST_SEASON):
            for lane in range(lanes):
                moments[row, i, lane] *= decay[i, lane]
    for column in range(states):
        for lane in range(lanes):
            moments[LEVEL, column, lane] += moments[SLOPE, column, lane]
        for i in range(FIRST_SEASON):
            for lane in range(lanes):
                moments[i, column, lane] *= decay[i, lane]
        for lane in range(lanes):
            moments[column, column, lane] += wander[column, lane]
