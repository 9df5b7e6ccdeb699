"""gamma="scale" over all the parts, with the value that it has on one machine."""

import math
from typing import Any

import numpy as np

from kerceptron._core.batch import Batch
from kerceptron._core.estimator import Estimator, kernel_for
from kerceptron.distributed._parts import TrainingParts, joined
from kerceptron.kernels import Kernel
from kerceptron.kernels._engine import Matrix
from kerceptron.kernels._resolve import LANDMARKS, mean_distance, moments, scale_gamma


def _landmarks(step: int, part: Batch) -> Batch:
    return part.take(np.flatnonzero(part.numbers % step == 0))


def _first_rows(part: Batch) -> Batch:
    return part.take(np.arange(min(len(part), LANDMARKS)))


def few_rows(training: TrainingParts) -> Batch:
    """Return a small sample: rows evenly spaced through the table or, if zero weights leave too few, a part's first."""
    few = joined(training.ask(_landmarks, math.ceil(training.rows / LANDMARKS)))
    if len(few) >= min(training.rows, LANDMARKS) // 2:
        return few
    return training.ask_fullest(_first_rows)


def _moments(part: Batch) -> tuple[float, float]:
    return moments(part.X) if len(part) else (0.0, 0.0)


def _mean_distance(metric: Any, few: Matrix, part: Batch) -> float:
    return mean_distance(metric, few, part.X) if len(part) else 0.0


def kernel_over(estimator: Estimator, training: TrainingParts, few: Matrix) -> Kernel | None:
    """Return the estimator's kernel, with gamma fixed on all the rows."""
    kernel, name = kernel_for(estimator, few), getattr(estimator, "kernel", None)
    if isinstance(name, str) and hasattr(kernel, "gamma") and estimator.get_params()["gamma"] == "scale":
        assert kernel is not None
        kernel.set_params(gamma=_scale_gamma(kernel, training, few))
    return kernel


def _scale_gamma(kernel: Any, training: TrainingParts, few: Matrix) -> float:
    sizes = training.counts.sum(axis=1)

    def total_variance() -> float:
        means, variances = np.array(training.ask(_moments)).T
        means -= means[sizes.argmax()]  # So that a constant's variance is exactly 0 overall too.
        means -= np.average(means, weights=sizes)
        return float(few.shape[1] * np.average(variances + means**2, weights=sizes))

    return scale_gamma(
        kernel,
        total_variance,
        lambda metric: float(np.average(training.ask(_mean_distance, metric, few), weights=sizes)),
    )
