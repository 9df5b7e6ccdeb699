"""Giving a stream's model a feature for each level that comes after its first rows."""

from dataclasses import replace

import numpy as np
from scipy import sparse

from kerceptron._core.estimator import fitted_state, set_state
from kerceptron._core.functions.expansion import as_vectors
from kerceptron._core.state import Inputs
from kerceptron._data.columns import Column, Columns
from kerceptron._data.columns.levels import merge_case
from kerceptron._perceptrons.budget import BudgetPerceptron, solution_of
from kerceptron._table_model.cells import Cells
from kerceptron._table_model.encoding import MAX_CATEGORIES, ColumnEncoding, level_positions
from kerceptron._table_model.model import TableModel
from kerceptron.kernels._inputs import canonical


def with_new_levels(model: TableModel, cells: Cells, keep_case: bool) -> TableModel:
    """Return the model with the levels that these rows bring, while a column has room. It changes the estimator."""
    if not isinstance(old := model.encoding, ColumnEncoding) or not isinstance(cells, Columns):
        return model
    profiles, old_places = list(old.profiles[: len(old.numbers)]), list(range(len(old.numbers)))
    width = len(old_places)
    for profile in old.categories:
        levels = profile.levels + _unknown_levels(cells.named[profile.name], profile.levels, keep_case)
        profiles.append(replace(profile, levels=levels[:MAX_CATEGORIES]))
        old_places += range(width, width + len(profile.levels))
        width += len(profiles[-1].levels)
    if width == old.feature_count:
        return model
    if hasattr(model.estimator, "n_rows_seen_"):
        _widen(model.estimator, old_places, width)
    return replace(model, encoding=replace(old, profiles=tuple(profiles)))


def _unknown_levels(column: Column, known: tuple[str, ...], keep_case: bool) -> tuple[str, ...]:
    """Return the levels that are not `known`, the commonest first. "" stands for a missing value."""
    unknown = column[level_positions(column, known) < 0].compact()
    unknown = unknown if keep_case else merge_case(unknown)
    gap = ("",) if unknown.is_missing.any() else ()
    return (*gap, *unknown.levels[np.argsort(-unknown.counts(), kind="stable")])


def _widen(estimator: BudgetPerceptron, old_places: list[int], width: int) -> None:
    """Give the support vectors a 0 for each new feature, which changes no value of the kernel."""
    fitted, count = fitted_state(estimator), len(old_places)
    spread = sparse.csr_array((np.ones(count), (np.arange(count), old_places)), (count, width))
    old = fitted.solution
    support = replace(old.memory, rows=as_vectors(canonical(old.memory.rows @ spread)))
    solution = solution_of(estimator, estimator.kernel_, support, old.stop_reason, int(old.n_iter))
    set_state(estimator, replace(fitted, inputs=Inputs(width), solution=solution))
