"""Ridge on all the rows of a table whose lift was learned on a sample of them."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from kerceptron._columns import Columns
from kerceptron._functions.lift import CurveLift
from kerceptron._solvers.elsewhere import Elsewhere
from kerceptron._solvers.lift.rows import DistinctRows
from kerceptron._solvers.lift.sample import Sample
from kerceptron._solvers.monitor import Monitor
from kerceptron._solvers.ridge import RidgeFit, solve_on_centres
from kerceptron.kernels._split import LaplacianTimesRBF


@dataclass(frozen=True, eq=False)
class OtherRows:
    """The rows beyond the sample, with targets and weights in the sample's units.

    `repeats` is how much more the whole table repeats its rows than the sample does. On one machine, copies are
    merged and the weights have a mean of 1. Here the penalty grows by that factor instead.
    """

    elsewhere: Elsewhere
    repeats: float

    def solve(
        self, X: Columns, lift: CurveLift, lifted: np.ndarray, sample: Sample, noise: float, monitor: Monitor
    ) -> RidgeFit:
        """Return the fit to all rows. X and `lifted` are the sample's, where a weight of 0 holds a row out."""
        # Where equal rows form a group, the copies of a held-out row must not vouch for it.
        is_grouped = sample.groups.max() <= X.row_ids().max()
        return solve_on_centres(
            LaplacianTimesRBF(lift.width),
            lifted,
            sample.Y,
            noise * self.repeats,
            self.elsewhere.centres,
            weights=sample.weights,
            monitor=monitor,
            elsewhere=self.elsewhere.lifted(lift, X[(sample.weights == 0) & is_grouped]),
        )


def other_rows(
    elsewhere: Elsewhere | None, y: np.ndarray, weights: np.ndarray | None, rows: DistinctRows, sample: Sample
) -> OtherRows | None:
    """Return None if the sample is all there is. `y` and `weights` are the sample's, before `rows` merged it."""
    if elsewhere is None:
        return None
    values, firsts = np.unique(y[rows.kept], return_index=True)
    distinct, total = len(rows.kept), len(y) if weights is None else weights.sum()
    # A further row is a new one about as often as a row of the sample is the only one of its kind (Good and Turing).
    new_rows = elsewhere.count * np.sum(np.bincount(rows.places) == 1) / len(y)
    repeats = distinct * (1 + elsewhere.count / len(y)) / (distinct + new_rows)
    return OtherRows(
        elsewhere.converted(partial(_as_in_sample, values, sample.Y[firsts]), distinct / total),
        float(repeats),
    )


def _as_in_sample(values: np.ndarray, Y: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Return the columns that the sample has for these classes or numbers. Beyond its range they are flat."""
    return np.column_stack([np.interp(y.ravel(), values, column) for column in Y.T])
