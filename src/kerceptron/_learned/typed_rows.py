"""A user's X as typed columns, read as in training."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from kerceptron._core.estimator import Estimator, fitted_state
from kerceptron._core.state import Inputs
from kerceptron._core.validation import validated_table
from kerceptron._data.columns import Columns, ColumnType, Kind, as_columns, frames
from kerceptron._data.columns.conversion import as_table
from kerceptron._data.columns.profile import Profile
from kerceptron._data.words import counted, listing


def typed_rows(
    owner: str, X: Any, inputs: Inputs | None, kinds: Sequence[Kind | Profile] | None
) -> tuple[Columns, Inputs]:
    """Return a user's X as typed columns, and their description. `inputs` and `kinds` are a fitted model's."""
    if isinstance(X, Columns):
        if inputs is not None and inputs.count != X.shape[1]:
            raise ValueError(
                f"X has {X.shape[1]} features, but {owner} is expecting {inputs.count} features."
            )
        return X, inputs or Inputs(X.shape[1], np.array(X.names, object))
    X, found = named_rows(owner, X, inputs)
    columns = as_columns(X, found.profiles or kinds)
    return columns, found if inputs else profiled(found, columns)


def named_rows(owner: str, X: Any, inputs: Inputs | None) -> tuple[Any, Inputs]:
    """Return X with its cells untouched, and its columns' names, which must match `inputs` if that is given."""
    if type(X).__name__ == "LazyFrame":
        raise ValueError("X is a LazyFrame, which holds no rows yet. Pass X.collect().")
    if frames.holds_dicts(X):
        return _dict_rows(owner, X, inputs)
    return validated_table(owner, X if hasattr(X, "columns") else as_table(X), inputs, skip_check_array=True)


def _dict_rows(owner: str, X: Any, inputs: Inputs | None) -> tuple[dict[str, list[Any]], Inputs]:
    """Return the columns that the model knows, in its order. Other keys are left out, as a table's are."""
    columns = {str(key): values for key, values in frames.dict_columns(X).items()}
    if inputs is None:
        return columns, Inputs(len(columns), np.array(list(columns), object))
    if inputs.names is None:
        raise ValueError(f"This {owner} was fitted on columns without names, so it cannot take dicts.")
    if absent := [name for name in inputs.names if name not in columns]:
        raise ValueError(
            f"X lacks {counted(len(absent), 'column')} that the model needs: {listing(absent)}. "
            "Give None for a missing value."
        )
    return {name: columns[name] for name in inputs.names}, inputs


def profiled(inputs: Inputs, columns: Columns) -> Inputs:
    return replace(inputs, profiles=tuple(map(Profile.learn, columns)))


def column_profiles(estimator: Estimator) -> tuple[Profile, ...]:
    """Return a learned kernel's training columns. One of an older file, or of a table's model, kept only levels."""
    fitted: Any = fitted_state(estimator)
    if fitted.inputs.profiles is not None:
        return fitted.inputs.profiles
    lift, names = fitted.function.lift, fitted.inputs.names
    return tuple(
        Profile(
            f"x{j}" if names is None else str(names[j]),
            ColumnType(kind, verbatim=True),
            ("", *filter(None, lift.encoders[j].levels)) if kind == "category" else (),
        )
        for j, kind in enumerate(lift.kinds)
    )


def group_numbers(groups: Any, X: Any) -> np.ndarray | None:
    """Return a whole number for each row. A row whose group is missing is a group of its own."""
    if groups is None:
        return None
    if frames.holds_dicts(X):
        X = next(iter(frames.dict_columns(X).values()), [])
    groups, rows = np.asarray(groups), X.shape[0] if hasattr(X, "shape") else len(X)
    if groups.shape != (rows,):
        raise ValueError(f"groups has shape {groups.shape}, but there are {rows} rows.")
    if groups.dtype.kind in "iu":
        return groups
    codes = as_columns(groups[:, None], ["category"]).columns[0].compact().values
    return np.where(codes < 0, -1 - np.arange(rows), codes)
