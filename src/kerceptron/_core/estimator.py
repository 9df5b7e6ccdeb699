"""What every estimator shares: its fitted state, and the course of a fit and of a prediction."""

import time
import warnings
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Annotated, Any, Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted

from kerceptron._core.batch import Batch
from kerceptron._core.declared import Positive, check_arguments, declares_arguments
from kerceptron._core.functions.expansion import rows_for
from kerceptron._core.state import Fitted, FromState, Inputs, Solution
from kerceptron._core.validation import validated_matrix
from kerceptron._runtime import arguments, config
from kerceptron._runtime.monitor import Monitor
from kerceptron._runtime.progress import progress_bar
from kerceptron.kernels import Kernel
from kerceptron.kernels._engine import Matrix
from kerceptron.kernels._foreign import MatrixRows
from kerceptron.kernels._standard import NegativeValueError


def _check_seed(name: str, seed: Any) -> None:
    if not (seed is None or isinstance(seed, (np.random.RandomState, np.random.Generator))):
        arguments.whole(name, seed, at_least=0)


def _check_verbose(name: str, level: Any) -> None:
    if not isinstance(level, (bool, np.bool_)):
        arguments.whole(name, level, at_least=0)


Seed = Annotated[Any, _check_seed]


def generator_from(random_state: Any) -> np.random.Generator:
    if isinstance(random_state, (int, np.integer, np.random.Generator)):
        return np.random.default_rng(random_state)
    return np.random.default_rng(check_random_state(random_state).randint(2**31))


@declares_arguments
class Monitored(config.CarriesSettings, BaseEstimator):
    """Whatever fits inside `learning`.

    n_jobs : threads. None takes them from `set_config`, which defaults to all cores.
    verbose : whether to show a progress bar.
    max_time : seconds after which to stop, with a warning and the model so far.
    """

    n_jobs: int | None = None
    verbose: Annotated[bool | int, _check_verbose] = False
    max_time: Positive | None = None

    def _check_arguments(self) -> None:
        check_arguments(self)


class Estimator(Monitored, ABC):
    """A task's class supplies `_make_batch`, and a public class `_solve`."""

    _fitted: Fitted | None = None

    n_features_in_ = FromState("inputs.count")
    feature_names_in_ = FromState("inputs.names")
    stop_reason_ = FromState("solution.stop_reason")
    n_iter_ = FromState("solution.n_iter")

    @abstractmethod
    def _make_batch(self, X: Matrix, y: Any, sample_weight: Any) -> Batch:
        """Return validated rows with their targets and weights."""

    @abstractmethod
    def _solve(self, batch: Batch, monitor: Monitor) -> Solution:
        """Return the solution learned afresh from these rows."""

    def _fit_task(self, batch: Batch, monitor: Monitor) -> tuple[Solution, Any]:
        """Return the solution, and what the task needs to turn its scores into answers."""
        return self._solve(batch, monitor), None

    def _kernel(self, X: Matrix | None) -> Kernel | None:
        """Return the kernel to use on these rows. With None for X, return one of its kind."""
        return None

    def _validate_rows(self, X: Any, inputs: Inputs | None) -> tuple[Matrix, Inputs]:
        """Return X in the engine's layout, and its columns, which must match `inputs` if that is given."""
        return validated_matrix(type(self).__name__, X, inputs)

    def _convergence_warning(self, fitted: Fitted, batch: Batch) -> str:
        """Return the warning's text, or "" for none. Unless it starts with a capital, it follows the class's name."""
        if fitted.solution.stop_reason == "max_time":
            return (
                "stopped at max_time before it had converged. The model is usable; more time may improve it."
            )
        return ""

    def _after_compress(self, solution: Solution, budget: int) -> Solution:
        """Return the solution with a memory that fits its smaller function. It may change this copy's arguments."""
        return solution

    def _inputs_to_keep(self, inputs: Inputs, solution: Solution) -> Inputs:
        """Return what the fitted model is to remember of its training columns."""
        return inputs

    def _state_from_attributes(self) -> Fitted | None:
        """Return the model that attributes set by hand amount to, if they are enough."""
        return None

    def _fit(self, X: Any, y: Any, sample_weight: Any, groups: np.ndarray | None = None) -> Self:
        """Run a whole fit, and return the estimator. `groups` has a whole number for each row."""
        with learning(self) as monitor:
            X, inputs = training_rows(self, X)
            batch = self._make_batch(X, y, sample_weight)
            batch.kernel = self._kernel(batch.X)
            batch.groups = None if groups is None else groups[batch.numbers]
            fitted = fit_sample(self, batch, inputs, monitor)
            warning = self._convergence_warning(fitted, batch)
            self._fitted = fitted
        warn_unconverged(self, warning, stacklevel=3)
        return self

    def __sklearn_is_fitted__(self) -> bool:
        return self._fitted is not None

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags


# The base of a mixin that goes before a task's class. Inheriting from `Estimator` there would make a diamond.
if TYPE_CHECKING:
    EstimatorMixin = Estimator
else:
    EstimatorMixin = object


# The other layers reach an estimator through these functions, which keep its public methods few.


def fitted_state(estimator: Estimator) -> Fitted:
    """Return what the estimator has learned, or raise scikit-learn's NotFittedError."""
    if (fitted := estimator._fitted) is None:
        check_is_fitted(estimator)
    assert fitted is not None
    return fitted


def final_estimator(model: Any) -> Any:
    """Return the estimator that gives the answers, from inside any pipelines and searches."""
    if hasattr(model, "steps"):
        return final_estimator(model[-1])
    return final_estimator(model.best_estimator_) if hasattr(model, "best_estimator_") else model


def set_state(estimator: Estimator, fitted: Fitted) -> None:
    estimator._fitted = fitted


@contextmanager
def learning(estimator: Monitored) -> Iterator[Monitor]:
    """Check the arguments, then run a block with the estimator's threads, clock and progress bar."""
    estimator._check_arguments()
    deadline = time.monotonic() + (estimator.max_time or np.inf)
    if estimator.n_jobs is None and not estimator.verbose:  # Spares a stream of single rows two contexts.
        yield Monitor(deadline)
        return
    with (
        config.own_config(threads=estimator.n_jobs),
        progress_bar(type(estimator).__name__, 1, bool(estimator.verbose)) as update,
    ):
        yield Monitor(deadline, update if estimator.verbose else None)
        update(1, getattr(estimator, "stop_reason_", ""))


def kernel_for(estimator: Estimator, X: Matrix | None) -> Kernel | None:
    """Return the kernel that a fit on X would use, or None if the estimator takes no kernel."""
    return estimator._kernel(X)


def convergence_warning(estimator: Estimator, fitted: Fitted, batch: Batch) -> str:
    return estimator._convergence_warning(fitted, batch)


def warn_unconverged(estimator: BaseEstimator, warning: str, stacklevel: int) -> None:
    if warning:
        text = warning if warning[0].isupper() else f"{type(estimator).__name__} {warning}"
        warnings.warn(text, ConvergenceWarning, stacklevel=stacklevel + 1)


def _in_domain(check: Callable[[Matrix], Matrix], X: Matrix, inputs: Inputs) -> Matrix:
    """Return `check(X)`. Where it refuses a negative value, the error gets the column's name."""
    try:
        return check(X)
    except NegativeValueError as error:
        if inputs.names is not None:
            error.column = str(inputs.names[int(error.column)])
        raise


def training_rows(estimator: Estimator, X: Any) -> tuple[Matrix, Inputs]:
    """Return a user's X as the solver takes it, and its columns."""
    kernel = estimator._kernel(None)
    X, inputs = estimator._validate_rows(X, None)
    if kernel is not None:
        X = _in_domain(lambda X: rows_for(kernel, X), X, inputs)
    if isinstance(X, MatrixRows) and X.shape[0] != inputs.count:
        raise ValueError(
            f"Precomputed matrix must be a square matrix. Input is a {X.shape[0]}x{inputs.count} matrix."
        )
    return X, inputs


def checked_rows(estimator: Estimator, X: Any, fitted: Fitted | None = None) -> Matrix:
    """Return a user's X as the fitted function takes it."""
    fitted = fitted or fitted_state(estimator)
    X, _ = estimator._validate_rows(X, fitted.inputs)
    return _in_domain(fitted.function.check_rows, X, fitted.inputs)


def map_scores(
    estimator: Estimator, X: Any, convert: Callable[[np.ndarray], np.ndarray], fitted: Fitted | None = None
) -> np.ndarray:
    """Return `convert(scores)` for a user's X, where scores have shape (n_samples, n_outputs)."""
    fitted = fitted or fitted_state(estimator)
    if estimator.n_jobs is None:
        return fitted.function.map_scores(checked_rows(estimator, X, fitted), convert)
    with config.own_config(threads=estimator.n_jobs):
        return fitted.function.map_scores(checked_rows(estimator, X, fitted), convert)


def fit_sample(estimator: Estimator, sample: Batch, inputs: Inputs, monitor: Monitor) -> Fitted:
    """Return the state learned from these rows and, on a cluster, from the others in `sample.elsewhere`."""
    solution, task = estimator._fit_task(sample, monitor)
    return Fitted(estimator._inputs_to_keep(inputs, solution), solution, task, sample.rows_given)
