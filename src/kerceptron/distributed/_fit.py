"""The course of a fit on a cluster."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, TypeVar

from scipy.linalg import LinAlgError

from kerceptron._core.batch import Batch
from kerceptron._core.classifier import Classes, Classifier, calibrated_classes, score_fold
from kerceptron._core.estimator import (
    Estimator,
    convergence_warning,
    fit_sample,
    generator_from,
    learning,
    set_state,
    warn_unconverged,
)
from kerceptron._core.folds import calibration_plan, calibration_split
from kerceptron._core.functions.base import Function
from kerceptron._core.held_out import HeldOut
from kerceptron._core.state import Fitted, Solution
from kerceptron._perceptrons.budget import BudgetPerceptron
from kerceptron._perceptrons.kernel_perceptron import KernelPerceptron
from kerceptron._perceptrons.perceptron import Perceptron
from kerceptron._ridge.kernel_ridge import KernelRidge
from kerceptron._runtime.monitor import Monitor
from kerceptron.distributed._blocks import blocks_together, cut_like, in_whole_rows
from kerceptron.distributed._budget import fit_budget
from kerceptron.distributed._cluster import check_versions, running_client
from kerceptron.distributed._linear import fit_linear
from kerceptron.distributed._loading import Partition
from kerceptron.distributed._max_margin import fit_max_margin
from kerceptron.distributed._parts import Parts
from kerceptron.distributed._ridge import RidgeModel, draw_sample
from kerceptron.distributed._scale import few_rows, kernel_over
from kerceptron.distributed._shuffle import deal_rows
from kerceptron.svm._svc import MaxMarginPerceptron

Model = TypeVar("Model", bound=Estimator)
Method = Callable[[Any, Parts, Batch, int, Monitor], Solution]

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


def fit(
    estimator: Model,
    X: Any,
    y: Any,
    client: Any = None,
    *,
    sample_weight: Any = None,
    centres: int | None = None,
) -> Model:
    """Fit `estimator` on a Dask cluster, and return it as an ordinary fitted estimator.

    Parameters
    ----------
    estimator : a `LearnedKernelClassifier`, `LearnedKernelRegressor`, `KernelRidge`, `svm.SVC`,
        `MaxMarginPerceptron`, `BudgetPerceptron` or `Perceptron`. Its `verbose` shows progress.
    X : a Dask array, of dense or SciPy sparse blocks, or a Dask data frame of numbers. A learned kernel takes
        a raw frame, with categories, dates, text and missing values.
    y, sample_weight : Dask arrays or series, with a value for each row. `KernelRidge` takes several targets too.
    client : a `distributed.Client`. None is the current one.
    centres : how many rows a large table's model keeps: by default 4,000 for `KernelRidge`. More come closer
        to the exact fit, and each pass takes longer in proportion. A learned kernel by default keeps the rows of
        its cells too, and with `centres` it has no cells.
    """
    _check_model(estimator, centres)
    X = in_whole_rows(X)
    y = cut_like(X, y, "y", several=isinstance(estimator, KernelRidge))
    if sample_weight is None:
        partitions = [(rows, targets, None) for rows, targets in blocks_together(X, y)]
    else:
        partitions = blocks_together(X, y, cut_like(X, sample_weight, "sample_weight"))
    return fit_partitions(estimator, partitions, running_client(client), centres)


def _check_model(estimator: object, centres: int | None) -> None:
    """Refuse what a cluster cannot do."""
    if isinstance(estimator, KernelPerceptron):
        raise ValueError(
            "KernelPerceptron cannot be fitted on a cluster: its support vectors grow with the data, and "
            "every worker would need them all. Use BudgetPerceptron, whose size is fixed."
        )
    if not isinstance(estimator, RidgeModel):
        if not isinstance(estimator, tuple(_METHODS)):
            raise ValueError(
                f"{estimator!r} cannot be fitted on a cluster. For classes, use Kerceptron's "
                "LearnedKernelClassifier, svm.SVC, MaxMarginPerceptron, BudgetPerceptron or Perceptron, and for "
                "numbers its LearnedKernelRegressor or KernelRidge. Or fit a sample on one machine: "
                "distributed.predict takes any fitted model."
            )
        if centres is not None:
            raise ValueError(
                f"centres is for KernelRidge and the learned kernel, not {type(estimator).__name__}."
            )
    if isinstance(estimator, Perceptron) and (
        estimator.early_stopping or (estimator.tol, estimator.n_iter_no_change) != ("auto", 5)
    ):
        raise ValueError(
            "Perceptron's tol, n_iter_no_change and early_stopping cannot be changed on a cluster, where "
            "it stops by its count of mistakes. Use max_iter or max_time."
        )
    for name, (is_refused, reason) in _REFUSED.items():
        if hasattr(estimator, name) and is_refused(value := getattr(estimator, name)):
            raise ValueError(f"{name}={value!r} cannot be used on a cluster: {reason}.")


def fit_partitions(
    estimator: Model, partitions: Sequence[Partition], client: Any, centres: int | None = None
) -> Model:
    check_versions(client)
    with learning(estimator) as monitor:
        monitor.report(0, "reading")
        if isinstance(estimator, RidgeModel):
            fitted, warning = _fit_by_sums(estimator, partitions, client, centres, monitor)
        else:
            assert isinstance(estimator, Classifier)
            fitted, warning = _fit_in_rounds(estimator, partitions, client, monitor)
        set_state(estimator, fitted)
    warn_unconverged(estimator, warning, stacklevel=3)
    return estimator


def _fit_by_sums(
    estimator: RidgeModel, partitions: Sequence[Partition], client: Any, centres: int | None, monitor: Monitor
) -> tuple[Fitted, str]:
    """Return the fitted state, and the text of any warning."""
    sample, inputs = draw_sample(estimator, partitions, client, centres)
    try:
        fitted = fit_sample(estimator, sample, inputs, monitor)
    except LinAlgError:
        raise ValueError(
            f"{sample.kernel!r} is not positive semi-definite on these rows, which a fit on a cluster needs. "
            'Use another kernel, such as "rbf".'
        ) from None
    return fitted, convergence_warning(estimator, fitted, sample)


def _fit_in_rounds(
    estimator: Classifier, partitions: Sequence[Partition], client: Any, monitor: Monitor
) -> tuple[Fitted, str]:
    """Return the fitted state, and the text of any warning."""
    method = next(method for kind, method in _METHODS.items() if isinstance(estimator, kind))
    # As on one machine, the widest margin comes out the same each time, even with no seed.
    unseeded = method is fit_max_margin and estimator.random_state is None
    seed = 0 if unseeded else int(generator_from(estimator.random_state).integers(2**63))
    training, inputs = deal_rows(estimator, partitions, client, seed)
    few = few_rows(training)
    few.kernel = kernel_over(estimator, training, few.X)
    count, used = calibration_plan(training.rows) if estimator.probability else (0, 0)
    solution, held_out = method(estimator, training, few, seed, monitor.share(0, used + 1)), []
    for number in range(used):
        rest = training.mapped(partial(_training_part, fold := (count, seed, number)))
        without_fold = method(estimator, rest, few, seed, monitor.share(number + 1, used + 1))
        functions = training.shared((without_fold.function, solution.function))
        held_out += training.gathered(partial(_score, fold), functions)
    task = Classes(few.classes, few.class_weights)
    task = calibrated_classes(estimator, task, held_out) if held_out else task
    fitted = Fitted(inputs, solution, task, few.rows_given)
    if method is not fit_linear:
        return fitted, convergence_warning(estimator, fitted, few)
    # The linear model's warning tries it on rows, and those stay where they are.
    return fitted, training.ask_fullest(partial(convergence_warning, estimator, fitted))


def _training_part(fold: tuple[int, int, int], part: Batch) -> Batch:
    return part.take(calibration_split(part.y, *fold)[0])


def _score(fold: tuple[int, int, int], part: Batch, functions: tuple[Function, Function]) -> HeldOut:
    """Return a part's held-out logits in a fold, given that fold's function and the final one."""
    return score_fold(part, calibration_split(part.y, *fold), *functions)
