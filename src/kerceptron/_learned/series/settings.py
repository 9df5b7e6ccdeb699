"""The settings of the variances among which every series chooses."""

import numpy as np
from scipy.stats import qmc

from kerceptron._learned.series.kalman import FIRST_SEASON, LEVEL, QUICK_SWING, SLOPE, SLOW_SWING
from kerceptron._learned.series.seasons import Season

# Ranges of variances, in units of the noise's, and of lifetimes, in steps. They were chosen on the benchmark's
# tables, at origins earlier than those that it judges.
LEVEL_STEP, SLOPE_STEP, FIRST_SLOPE, SLOPE_LIFE = (1e-3, 10), (3e-7, 1), (1e-4, 0.3), (5, 200)
QUICK_SIZE, QUICK_LIFE, SLOW_SIZE, SLOW_LIFE = (0.02, 5), (1, 3), (3e-3, 10), (8, 100)
SEASON_SIZE, SEASON_DRIFT, SEASON_SMOOTHNESS = (1, 1000), (3e-4, 1), 3
UNKNOWN_LEVEL, TREND = 1e6, (1e-4, 10)
# The share of the settings that lack a given season, and that lack a straight trend.
WITHOUT_SEASON, WITHOUT_TREND = 0.12, 0.5


def variance_settings(seasons: list[Season], fineness: float, faintness: float, count: int) -> np.ndarray:
    """Return settings spread evenly over those ranges, as `filter_series` takes them.

    A window of `fineness` times the usual steps has a slower level and slope, and smoother swings. Every variance
    may be smaller by `faintness`. The last two states are the slope of a straight trend, and the multiple of the
    season that the other series have in common.
    """
    uniform = iter(qmc.Sobol(11 + 3 * len(seasons), scramble=False).random(count).T + 0.5 / count)

    def draw(low: float, high: float) -> np.ndarray:
        return np.asarray(low * (high / low) ** next(uniform))

    ends = FIRST_SEASON + np.cumsum([0, *(len(season.frequencies) for season in seasons)])
    start, wander, decay = settings = np.zeros((3, ends[-1] + 2, count))
    start[LEVEL], decay[LEVEL] = UNKNOWN_LEVEL, 1
    wander[LEVEL] = faintness * draw(LEVEL_STEP[0] / fineness, LEVEL_STEP[1])
    wander[SLOPE], life = faintness**2 * draw(*SLOPE_STEP) / fineness**3, draw(*SLOPE_LIFE) * fineness
    start[SLOPE] = faintness * draw(*FIRST_SLOPE) / fineness**2 + wander[SLOPE] * life / 2
    decay[SLOPE] = np.exp(-1 / life)
    for swing, sizes, lives in (QUICK_SWING, QUICK_SIZE, QUICK_LIFE), (SLOW_SWING, SLOW_SIZE, SLOW_LIFE):
        start[swing] = draw(faintness * sizes[0], fineness * sizes[1])
        decay[swing] = np.exp(-1 / draw(*lives))
        wander[swing] = start[swing] * (1 - decay[swing] ** 2)
    smoothness = SEASON_SMOOTHNESS * next(uniform)
    for season, states in zip(seasons, map(slice, ends, ends[1:]), strict=True):
        shape = season.frequencies[:, None] ** -smoothness
        shape *= 2 * (next(uniform) > WITHOUT_SEASON) / shape.sum(axis=0)
        size = faintness * draw(*SEASON_SIZE)
        start[states] = size * shape
        wander[states] = draw(*SEASON_DRIFT) * np.sqrt(size) * shape / season.period
    start[-1], wander[-1] = settings[:2, FIRST_SEASON:].sum(axis=1) / 2
    start[-2] = faintness * draw(*TREND) / fineness**2 * (next(uniform) > WITHOUT_TREND)
    return settings
