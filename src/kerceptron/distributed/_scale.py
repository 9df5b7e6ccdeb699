"""gamma="scale" over all the parts, with the value that it has on one machine."""

import math
from functools import partial

import numpy as np

from kerceptron._core.batch import Batch
from kerceptron._core.estimator import Estimator, kernel_for
from kerceptron.distributed._parts import Parts, joined
from kerceptron.kernels import Kernel
from kerceptron.kernels._engine import Matrix
from kerceptron.kernels._engine.formulas import Metric
from kerceptron.kernels._resolve import LANDMARKS, mean_distance, moments, scale_gamma
from kerceptron.kernels._standard import FormulaKernel


def _landmarks(step: int, part: Batch) -> Batch:
    return part.take(np.flatnonzero(part.numbers % step == 0))


def _first_rows(part: Batch) -> Batch:
    return part.take(np.arange(min(len(part), LANDMARKS)))


def few_rows(training: Parts) -> Batch:
    """Return a small sample: rows evenly spaced through the table or, if zero weights leave too few, a part's first."""
    few = joined(training.gathered(partial(_landmarks, math.ceil(training.rows / LANDMARKS))))
    return few if len(few) >= min(training.rows, LANDMARKS) // 2 else training.ask_fullest(_first_rows)


def _moments(part: Batch) -> tuple[float, float]:
    return moments(part.X) if len(part) else (0.0, 0.0)


def _mean_distance(metric: Metric, few: Matrix, part: Batch) -> float:
    return mean_distance(metric, few, part.X) if len(part) else 0.0


def kernel_over(estimator: Estimator, training: Parts, few: Matrix) -> Kernel | None:
    """Return the estimator's kernel, with gamma fixed on all the rows."""
    sizes = training.counts.sum(axis=1)

    def total_variance() -> float:
        means, variances = np.array(training.gathered(_moments)).T
        means -= means[sizes.argmax()]  # So that a constant's variance is exactly 0 overall too.
        means -= np.average(means, weights=sizes)
        return float(few.shape[1] * np.average(variances + means**2, weights=sizes))

    def distance(metric: Metric) -> float:
        return float(np.average(training.gathered(partial(_mean_distance, metric, few)), weights=sizes))

    kernel, given = kernel_for(estimator, few), estimator.get_params(deep=False)
    if isinstance(given.get("kernel"), str) and hasattr(kernel, "gamma") and given["gamma"] == "scale":
        assert isinstance(kernel, FormulaKernel)
        kernel.set_params(gamma=scale_gamma(kernel, total_variance, distance))
    return kernel
