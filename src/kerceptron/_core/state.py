"""All that an estimator has learned, as one immutable value.

A fit replaces it in a single assignment. So a call that fails leaves the model as it was, and another
thread predicts with the model from before the call or after it.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from operator import attrgetter
from typing import Annotated, Any

import numpy as np

from kerceptron._core.functions.base import Function
from kerceptron._core.functions.vote import Vote
from kerceptron._data.columns.profile import Profile
from kerceptron._runtime.saved import Array, Length, choice, whole

_Detail = Annotated[np.ndarray, Array(None, dtypes="float64 float32 int64 int32")]
# From worst to best.
STOP_REASONS = ("max_time", "max_iter", "no_improvement", "converged")


def worst_reason(reasons: Iterable[str]) -> str:
    """Return why a whole fit stopped, given why each of its problems did."""
    return min(reasons, key=STOP_REASONS.index)


@dataclass(frozen=True, eq=False)
class Inputs:
    """The number of training columns and their names, where those are known. A learned kernel keeps `profiles`."""

    count: Annotated[int | None, whole(1, axis="features")]
    names: np.ndarray | None = None
    profiles: Annotated[tuple[Profile, ...] | None, Length("features")] = None


@dataclass(frozen=True, eq=False)
class Solution:
    """What a solver gives.

    Attributes
    ----------
    n_iter : a count of epochs or steps, or one for each output.
    memory : what `partial_fit` goes on from, beyond the function.
    details : further arrays that the estimator shows. They are saved with it.
    """

    function: Function
    stop_reason: Annotated[str, choice(*STOP_REASONS)] = "converged"
    n_iter: int | np.ndarray = 0
    memory: Any = None
    details: Mapping[str, _Detail] = field(default_factory=dict)

    @property
    def weighted_sum(self) -> Function:
        """The function whose weights the estimator shows. A vote has none, so it shows its average."""
        return self.function.average if isinstance(self.function, Vote) else self.function


@dataclass(frozen=True, eq=False)
class Fitted:
    """A solution, with what it takes to turn a user's rows into answers.

    Attributes
    ----------
    task : a classifier's `Classes`, a regressor's `Targets`, or None.
    n_rows : how many rows it was given.
    gamma_is_open : whether gamma="scale" still waits for a stream to show two different rows.
    agreement : what `compress` measured, on its result.
    """

    inputs: Inputs
    solution: Solution
    task: Any
    n_rows: int
    gamma_is_open: bool = False
    agreement: float | None = None

    @property
    def function(self) -> Function:
        return self.solution.function


def _replaced(holder: Any, path: list[str], value: Any) -> Any:
    # A function is its own expansion and weighted sum, unless it is built around one.
    name = "function" if path[0] == "weighted_sum" else path[0]
    if isinstance(holder, Vote):
        return replace(holder, average=_replaced(holder.average, path, value))
    if name == "expansion":
        return holder.with_expansion(_replaced(holder.expansion, path[1:], value))
    return replace(holder, **{name: _replaced(getattr(holder, name), path[1:], value) if path[1:] else value})


class FromState:
    """A fitted attribute, such as `coef_`, at a dotted `path` in `Fitted`. Where that is None, it is absent.

    Before a fit it is an ordinary attribute, which a subclass's own `fit` may set.
    """

    def __init__(self, path: str) -> None:
        self._path, self._get = path.split("."), attrgetter(f"_fitted.{path}")
        self.__doc__ = None

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    def __get__(self, estimator: Any, owner: type | None = None) -> Any:
        if estimator is None:
            return self
        value = vars(estimator).get(self._name) if estimator._fitted is None else self._get(estimator)
        if value is None:
            raise AttributeError(f"{type(estimator).__name__!r} object has no attribute {self._name!r}")
        return value

    def __set__(self, estimator: Any, value: Any) -> None:
        if estimator._fitted is None:
            vars(estimator)[self._name] = value
            estimator._fitted = estimator._state_from_attributes()
        else:
            estimator._fitted = _replaced(estimator._fitted, self._path, value)

    def __delete__(self, estimator: Any) -> None:
        self.__set__(estimator, None)


class FromExpansion(FromState):
    """A part of the kernel expansion. Whoever gets it may edit it in place, so what it implies is dropped."""

    def __get__(self, estimator: Any, owner: type | None = None) -> Any:
        if estimator is not None and estimator._fitted is not None:
            estimator._fitted.function.expansion.drop_caches()
        return super().__get__(estimator, owner)
