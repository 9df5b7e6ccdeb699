"""The course of a fit on a cluster."""

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import numpy as np

from kerceptron._estimators.base import (
    convergence_warning,
    generator_from,
    learning,
    set_state,
    warn_unconverged,
)
from kerceptron._estimators.batch import Batch
from kerceptron._estimators.budget import BudgetPerceptron
from kerceptron._estimators.classifier import Classes, Classifier, calibrated_classes
from kerceptron._estimators.kernel_perceptron import KernelPerceptron
from kerceptron._estimators.max_margin import MaxMarginPerceptron
from kerceptron._estimators.perceptron import Perceptron
from kerceptron._estimators.state import Fitted, Solution
from kerceptron._solvers.monitor import Monitor
from kerceptron.distributed._blocks import blocks, blocks_beside, in_whole_rows
from kerceptron.distributed._budget import fit_budget
from kerceptron.distributed._calibration import solve_with_folds
from kerceptron.distributed._cluster import running_client
from kerceptron.distributed._linear import fit_linear
from kerceptron.distributed._loading import spread_out
from kerceptron.distributed._max_margin import fit_max_margin
from kerceptron.distributed._parts import Spread
from kerceptron.distributed._scale import few_rows, kernel_over

Model = TypeVar("Model", bound=Classifier)
Method = Callable[[Any, Spread, Batch, int, Monitor], Solution]

_METHODS: dict[type, Method] = {
    Perceptron: fit_linear,
    BudgetPerceptron: fit_budget,
    MaxMarginPerceptron: fit_max_margin,
}
_REFUSED: dict[str, tuple[Callable[[Any], bool], str]] = {
    "predictor": (lambda value: value == "vote", 'it keeps every missed row. Use "average"'),
    "half_life": (lambda value: value is not None, "forgetting needs the rows in order. Use partial_fit"),
    "warm_start": (bool, "a fit there always starts from zero"),
    "kernel": (lambda value: value == "precomputed", "the workers need the rows themselves"),
}


def fit(estimator: Model, X: Any, y: Any, client: Any = None, *, sample_weight: Any = None) -> Model:
    """Fit `estimator` on a Dask cluster, and return it as an ordinary fitted estimator.

    Parameters
    ----------
    estimator : a `Perceptron`, `BudgetPerceptron` or `MaxMarginPerceptron`. Its `verbose` shows progress.
    X : a Dask array, of dense or SciPy sparse blocks, or a Dask data frame of numbers.
    y, sample_weight : Dask arrays or series, with a value for each row.
    client : a `distributed.Client`. None is the current one.
    """
    method_for(estimator)
    X = in_whole_rows(X)
    rows, labels = blocks(X), blocks_beside(X, y, "y")
    weights = (
        [None] * len(rows) if sample_weight is None else blocks_beside(X, sample_weight, "sample_weight")
    )
    return fit_partitions(estimator, list(zip(rows, labels, weights, strict=True)), running_client(client))


def method_for(estimator: object) -> Method:
    """Refuses what a cluster cannot do."""
    if isinstance(estimator, KernelPerceptron):
        raise ValueError(
            "KernelPerceptron cannot be fitted on a cluster: its support vectors grow with the data, and "
            "every worker would need them all. Use BudgetPerceptron, whose size is fixed."
        )
    method = next((method for kind, method in _METHODS.items() if isinstance(estimator, kind)), None)
    if method is None:
        raise ValueError(
            f"A cluster fits a Perceptron, BudgetPerceptron or MaxMarginPerceptron, not {estimator!r}."
        )
    for name, (is_refused, reason) in _REFUSED.items():
        if hasattr(estimator, name) and is_refused(value := getattr(estimator, name)):
            raise ValueError(f"{name}={value!r} cannot be used on a cluster: {reason}.")
    return method


def fit_partitions(estimator: Model, partitions: Sequence[tuple[Any, ...]], client: Any) -> Model:
    """Each partition is a lazy X, y and weights or None."""
    method = method_for(estimator)
    with learning(estimator) as monitor:
        # As on one machine, the widest margin comes out the same each time, even with no seed.
        unseeded = method is fit_max_margin and estimator.random_state is None
        seed = 0 if unseeded else int(generator_from(estimator.random_state).integers(2**63))
        monitor.report(0, "reading and shuffling")
        spread, inputs = spread_out(estimator, partitions, client, seed)
        few = few_rows(spread)
        few.kernel = kernel_over(estimator, spread, few.X)

        def solve(spread: Spread, monitor: Monitor) -> Solution:
            return method(estimator, spread, few, seed, monitor)

        task = Classes(few.classes, few.class_weights)
        if estimator.probability:
            solution, held_out = solve_with_folds(solve, spread, seed, monitor)
            task = calibrated_classes(estimator, task, held_out)
        else:
            solution = solve(spread, monitor)
        fitted = Fitted(inputs, solution, task, few.rows_given)
        if method is fit_linear:  # It tries the model on rows, and those stay where they are.
            fullest = spread.parts[int(np.argmax(spread.counts.sum(axis=1)))]
            [warning] = spread.cluster.ask(
                spread.cluster.job(convergence_warning, estimator, fitted), [fullest]
            )
        else:
            warning = convergence_warning(estimator, fitted, few)
        set_state(estimator, fitted)
    warn_unconverged(estimator, warning, stacklevel=3)
    return estimator
