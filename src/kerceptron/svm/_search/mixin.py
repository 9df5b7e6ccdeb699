"""What `SVCCV` and `SVRCV` share: the course of a search, and its scores."""

import copy
import inspect
from dataclasses import field, replace
from functools import partial
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from sklearn.exceptions import NotFittedError
from sklearn.metrics import check_scoring
from sklearn.utils import _safe_indexing, indexable

from kerceptron._core.batch import Batch
from kerceptron._core.classifier import Classes
from kerceptron._core.declared import declares_arguments
from kerceptron._core.estimator import fitted_state, set_state
from kerceptron._core.regressor import Targets
from kerceptron._core.search_results import SearchResults, with_results
from kerceptron._core.state import Fitted, Inputs, Solution
from kerceptron._runtime import arguments
from kerceptron._runtime.monitor import Monitor
from kerceptron.kernels import Kernel
from kerceptron.kernels._engine import Matrix
from kerceptron.svm._search.folds import folds_within, sample_of, splits_of
from kerceptron.svm._search.search import Search, lattice, sample_sizes
from kerceptron.svm._search.trials import Cell, Trials, machine_for, scale_of
from kerceptron.svm._smo.machine import Machine
from kerceptron.svm._svm_mixin import SVMMixin, limits_of

# `SVMMixin` comes later among the bases, so inheriting from it here would make a diamond.
if TYPE_CHECKING:
    _SVM = SVMMixin
else:
    _SVM = object


@declares_arguments
class SearchMixin(SearchResults, _SVM):
    """It goes first among the bases. A fit works on copies, which hold its data or the arguments of one cell.

    Cs, gammas : lists of the values to try, or None to find them. With both given, every cell is scored on every
        fold, as by `GridSearchCV`. Only a kernel that is given by name, and has a gamma, takes `gammas`.
    cv : a number of folds (stratified, for classes), a splitter of scikit-learn's, or a list of (train, test)
        row numbers. With a number, each class needs two rows, or one for each fold if `scoring` is given.
    cache_size : megabytes for the kernel matrices that all folds share. Where two do not fit, each fold at work
        has this much for its own cache.
    max_time : seconds for all. The search stops after half of them, and the best cell so far is fitted.
    C_, gamma_, best_params_, best_score_ : the chosen cell.
    cv_results_ : each cell that was tried. A dropped cell has NaN for the folds that it missed, and its
        `mean_test_score` is the best one, less its shortfall on the other folds.
    """

    Cs: Any = field(default=None, kw_only=False)
    gammas: Any = field(default=None, kw_only=False)
    cv: Any = field(default=5, kw_only=False)
    scoring: Any = field(default=None, kw_only=False)
    C: float = field(default=1.0, init=False)
    gamma: float | str = field(default="scale", init=False)
    warm_start: bool = field(default=False, init=False)
    _given: tuple[Any, Any, Any] = field(default=(None, None, None), init=False)  # X, y and groups

    @property
    def C_(self) -> float:
        """The chosen C."""
        return self.best_params_["C"]

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Search, then fit the best cell on all the rows. Rows that share one of `groups` are held out together."""
        worker = copy.copy(self)
        worker._given = X, y, groups
        set_state(self, fitted_state(worker._fit(X, y, sample_weight)))
        return self

    def _grid(self) -> dict[str, list[float] | None]:
        """Return the values to try for each argument that applies. None leaves them to the search."""
        gammas = None if self.gammas is None else arguments.grid("gammas", self.gammas)
        has_gamma = isinstance(self.kernel, str) and self.kernel not in ("linear", "precomputed")
        if gammas and not has_gamma:
            raise ValueError(f"gammas must be None, since the kernel {self.kernel!r} would not use them.")
        Cs = None if self.Cs is None else arguments.grid("Cs", self.Cs)
        return {"C": Cs} | ({"gamma": gammas} if has_gamma else {})

    def _check_arguments(self) -> None:
        super()._check_arguments()
        self._grid()
        if not (self.scoring is None or isinstance(self.scoring, str) or callable(self.scoring)):
            raise ValueError(f"scoring must be None, one name or a callable, not {self.scoring!r}.")

    def _validate_rows(self, X: Any, inputs: Inputs | None) -> tuple[Matrix, Inputs]:
        X, found = super()._validate_rows(X, inputs)
        if inputs is None:  # The folds' models need the columns before the fit has ended.
            self._inputs = found
        return X, found

    def _at(self, cell: Cell) -> Self:
        model = copy.copy(self)
        model.__dict__.update(cell._asdict())
        return model

    def _machine(self, batch: Batch) -> Machine:
        bounds = self.C * batch.weights_or_ones
        return machine_for(batch, bounds, limits_of(self), getattr(self, "epsilon", 0))

    def _kernel_at(self, batch: Batch, gamma: float) -> Kernel:
        return self._at(Cell(1, gamma, 0))._kernel(batch.X)

    def _fit_cell(self, batch: Batch, monitor: Monitor) -> tuple[Solution, Any]:
        """Fit a copy that `_at` has made, as `SVC` or `SVR` would."""
        return super()._fit_task(replace(batch, kernel=self._kernel(batch.X)), monitor)

    def _fit_task(self, batch: Batch, monitor: Monitor) -> tuple[Solution, Any]:
        grid, scale = self._grid(), scale_of(batch)
        if grid["C"] is None:
            self.tol *= scale
        cells, table = self._search(batch, monitor.share(0, 2)).results()
        solution, task = self._at(cells[np.argmax(table[:, 0])])._fit_cell(batch, monitor.within(1, 2))
        values = {name: [getattr(cell, name) for cell in cells] for name in grid}
        return with_results(solution, values, table, monitor), task

    def _search(self, batch: Batch, monitor: Monitor) -> Search:
        """Search on larger and larger samples, each from the best cell of the last, and return that of all rows."""
        grid, splits = self._grid(), splits_of(self.cv, self.scoring, batch, *self._given)
        scorer = None if self.scoring is None else check_scoring(self, self.scoring)
        axes, best = lattice(grid, batch)
        sizes = [len(batch)] if all(grid.values()) else sample_sizes(len(batch))
        kernel_at = partial(self._kernel_at, batch)
        for stage, size in enumerate(sizes):
            part, is_last = sample_of(batch, size), size == len(batch)
            folds = folds_within(part, splits, getattr(self, "class_weight", None))
            if is_last and len(folds) < max(1, len(splits) * (size == batch.rows_given)):
                raise ValueError(
                    "Each split of cv must hold out rows, and train on others, of two classes or more."
                )
            if not folds:
                continue
            stretch, break_ties = monitor.within(stage, len(sizes)), getattr(self, "break_ties", False)
            trials = Trials(part, folds, kernel_at, limits_of(self), stretch, break_ties)
            # A sample's folds may lack a class that the user's score needs.
            score = partial(self._score_by, scorer) if scorer and is_last else None
            search = Search(trials, axes, best, score)
            best = search.run(is_grid=all(grid.values()), is_first=stage == 0)
        return search

    def _score_by(self, scorer: Any, trials: Trials, cell: Cell, fold: int) -> float:
        """Return what the user's scorer says of a trial's model."""
        (train, test, by_class), batch = trials.folds[fold], trials.batch
        X, y = (_safe_indexing(given, batch.numbers[test]) for given in indexable(*self._given[:2]))
        if batch.sample_weights is not None and "sample_weight" in inspect.signature(scorer).parameters:
            scorer = partial(scorer, sample_weight=batch.sample_weights[test])
        model, solution = self._at(cell), Solution(trials.function(cell, fold))
        task = Classes(batch.classes, by_class) if len(batch.classes) else Targets(batch.flat_targets)
        set_state(model, Fitted(self._inputs, solution, task, batch.rows_given))
        try:
            score = scorer(model, X, y)
        except NotFittedError:
            # Probabilities cost further fits, so only a scorer that has asked for them gets them.
            part = replace(batch.take(train), class_weights=by_class)
            solved = model._fit_cell(part, replace(trials.monitor, update=None))
            set_state(model, Fitted(self._inputs, *solved, batch.rows_given))
            score = scorer(model, X, y)
        except (AttributeError, TypeError) as error:
            advice = "It may need probability=True, or take no sample_weight."
            raise ValueError(f"scoring={self.scoring!r} failed: {error}. {advice}") from error
        try:
            return arguments.number(f"The score of fold {fold} under scoring={self.scoring!r}", score)
        except ValueError as error:
            absent = np.delete(batch.classes, batch.y[test]).tolist() if len(batch.classes) else []
            cause = f" That fold holds out no row of the classes {absent}. Use stratified folds."
            raise ValueError(f"{error}{cause if absent else ''}") from None
