"""Which cells to try: all of a given grid, or those on a walk to better and better neighbours."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import product

import numpy as np
from scipy.special import expit

from kerceptron._core.decision import Decision
from kerceptron._core.functions.one_against_one import standings
from kerceptron.svm._search.trials import Cell, OutOfTimeError, Trials

# C and epsilon are in units of the scores, and gamma in units of "scale". A walk starts nearest to `_START`.
_LATTICE = 10 ** (np.arange(-8, 15) / 2), 2.5 ** np.arange(-14, 15), 0.2 * 2.5 ** np.arange(-7, 2)
_START = Cell(10, 1, 0.2)
# The steps along those axes. Good cells lie on a ridge along which C rises as gamma falls.
_STEPS = ((1, 0, 0), (-1, 0, 0), (0, 1, 0), (0, -1, 0), (1, -1, 0), (-1, 1, 0), (0, 0, 1), (0, 0, -1))
# Far from the best cell, as with a kernel much too wide, neighbours can score alike. So the first race also leaps.
_LEAPS = ((0, 3, 0), (0, 6, 0), (-4, 0, 0))
# Each round of a race has a share of the folds, and lets at most so many cells go on.
_ROUNDS = ((0.2, 3), (0.4, 2), (1.0, 1))
# A smaller share of the loss is not worth a step, which often leads to slower fits.
_LEAST_GAIN = 0.002
# A walk's KKT tolerance, as a share of the margin or of the residuals. Scores then err by about a fifth of that.
_ROUGH = 0.15
# The default `cache_size` has room for four matrices of this many rows.
_SAMPLE_ROWS = 3500
# So many held-out rows tell cells apart, and a walk on a large table is spared the further folds.
_ENOUGH_HELD_OUT = 3000

Steps = tuple[tuple[int, int, int], ...]


def lattice(
    grid: dict[str, list[float] | None], scale: float, gamma: float
) -> tuple[list[list[float]], Cell]:
    """Return the values to try of C, gamma and epsilon, and the cell to start from. An unused axis has one value."""
    axes, start = [], []
    for name, unit, steps, first in zip(Cell._fields, (scale, gamma, scale), _LATTICE, _START, strict=True):
        axes.append(grid.get(name, [0.0 if name == "epsilon" else 1.0]) or (unit * steps).tolist())
        start.append(axes[-1][np.argmin(abs(np.log(np.maximum(axes[-1], 1e-300) / (unit * first))))])
    return axes, Cell(*start)


def sample_sizes(rows: int) -> list[int]:
    """Return the numbers of rows to walk on in turn. Each is about five times the last, and the first is small."""
    if rows <= 1.45 * _SAMPLE_ROWS:  # Two matrices still fit.
        return [rows]
    return [*sample_sizes(max(rows // 5, _SAMPLE_ROWS)), rows]


@dataclass
class Search:
    """A search on one set of rows, from the cell `best`. Without a `scorer`, a trial's score is its accuracy or R²."""

    trials: Trials
    axes: list[list[float]]
    best: Cell
    scorer: Callable[[Trials, Cell, int], float] | None
    break_ties: bool
    _scores: dict[Cell, list[float]] = field(default_factory=dict)
    _has_walked: bool = False

    def run(self, *, is_grid: bool, is_first: bool) -> Cell:
        """Search until done or out of time, and return the best cell."""
        with suppress(OutOfTimeError):
            self._score_grid() if is_grid else self._walk(_STEPS + _LEAPS if is_first else _STEPS)
        return self.best

    def results(self) -> tuple[list[Cell], np.ndarray, np.ndarray]:
        """Return the cells, their mean scores and their scores by fold. The first with the top mean is the best.

        A grid's cells come in the order of `GridSearchCV`. Folds differ in difficulty, so a cell that a walk has
        dropped gets the best cell's mean, less its shortfall on the folds that it had.
        """
        (Cs, gammas, epsilons), folds = self.axes, len(self.trials.folds)
        if self._has_walked:
            cells = list(dict.fromkeys([self.best, *self.trials.done[0]]))
        else:
            cells = [Cell(C, gamma, epsilon) for C, epsilon, gamma in product(Cs, epsilons, gammas)]
            cells = [cell for cell in cells if len(self._scored(cell)) == folds] or [self.best]
        scores = np.array([(self._scored(cell) + [np.nan] * folds)[:folds] for cell in cells])
        means = scores.mean(axis=1)
        if self._has_walked:
            top = np.nanargmax(means)
            means = np.where(np.isnan(means), means[top] + np.nanmean(scores - scores[top], axis=1), means)
        return cells, means, scores

    def _scored(self, cell: Cell) -> list[float]:
        """Return the cell's scores on the folds that it has been fitted on, which are always the first."""
        known, done = self._scores.get(cell, []), self.trials.done
        while len(known) < len(done) and cell in done[len(known)]:
            known.append((self.scorer or self._default_score)(self.trials, cell, len(known)))
            self._scores[cell] = known
        return known

    def _default_score(self, trials: Trials, cell: Cell, fold: int) -> float:
        batch, test, scores = trials.batch, trials.folds[fold].test, trials.done[fold][cell].scores
        y, weights = batch.y[test], batch.sample_weights_or_ones[test]
        if classes := len(batch.classes):
            labels = Decision(classes, pairwise=classes > 2, break_ties=self.break_ties).labels(scores)
            return float(weights @ (labels == y) / weights.sum())
        if all(len(other.test) == 1 for other in trials.folds):
            raise ValueError(
                'R² needs folds of two rows or more. Lower cv, or set scoring="neg_mean_squared_error".'
            )
        errors, spreads = (weights @ (y - guess) ** 2 for guess in (scores, weights @ y / weights.sum()))
        return float(1 - np.divide(errors, spreads, out=np.sign(errors), where=spreads > 0).mean())

    def _score_grid(self) -> None:
        """Score every cell on every fold, a few gammas at a time, with C rising so that each starts from the last."""
        trials, (Cs, gammas, epsilons) = self.trials, (sorted(set(axis)) for axis in self.axes)
        rounds = list(product(range(0, len(gammas), trials.at_once), Cs))
        for position, (first, C) in enumerate(rounds):
            cells = [
                Cell(*values) for values in product([C], gammas[first : first + trials.at_once], epsilons)
            ]
            trials.run(cells, range(len(trials.folds)))
            for cell in cells:
                self._scored(cell)
            trials.done = [{cell: kept[cell] for cell in cells if Cs[-1] > C} for kept in trials.done]
            trials.monitor.report((position + 1) / len(rounds), f"{len(self._scores)} cells")

    def _walk(self, steps: Steps) -> None:
        """Step to a better neighbour while there is one, by the smooth loss and then by the user's score."""
        trials = self.trials
        held_out = np.cumsum([len(fold.test) for fold in trials.folds])
        folds = min(len(held_out), 1 + int(held_out.searchsorted(_ENOUGH_HELD_OUT)))
        trials.folds, trials.done = trials.folds[:folds], trials.done[:folds]
        self._set_tolerance(np.inf)
        trials.run([self.best], [0])
        trials.run([self.best], range(folds))
        for losses in (self._smooth_losses, self._score_losses)[: 2 if self.scorer else 1]:
            visited: set[Cell] = set()
            while self.best not in visited:
                visited.add(self.best)
                note = f"{len(trials.batch):,} rows, C={self.best.C:.3g}, score {np.mean(self._scored(self.best)):.4g}"
                trials.monitor.report(1 - 1 / (1 + len(trials.done[0]) / 8), note)
                self._set_tolerance(np.sqrt(self._smooth_losses(self.best, 1).mean()))
                rivals, steps = [cell for cell in self._neighbours(steps) if cell not in visited], _STEPS
                self.best = self._race(rivals, losses)
        # The score has the last word. A dropped cell that leads by it gets further folds, until it no longer does.
        while True:
            self._has_walked = True
            cells, means, _ = self.results()
            if (scored := len(self._scored(leader := cells[np.argmax(means)]))) == folds:
                return
            self._has_walked = False
            trials.run([leader], [scored])

    def _set_tolerance(self, error: float) -> None:
        trials = self.trials
        unit = 1 if len(trials.batch.classes) else np.clip(error, trials.scale / 1000, trials.scale / 2)
        trials.limits = replace(trials.limits, tolerance=float(_ROUGH * unit))

    def _neighbours(self, steps: Steps) -> list[Cell]:
        axes = [sorted(set(axis)) for axis in self.axes]
        places = np.add([axis.index(value) for axis, value in zip(axes, self.best, strict=True)], steps)
        inside = places[((places >= 0) & (places < [len(axis) for axis in axes])).all(axis=1)]
        return [Cell(*(axis[at] for axis, at in zip(axes, place, strict=True))) for place in inside]

    def _race(self, rivals: list[Cell], losses: Callable[[Cell, int], np.ndarray]) -> Cell:
        """Return a rival that beats the best cell on all folds, or else that cell. Most drop out after one fold."""
        total = len(self.trials.folds)
        for share, places in _ROUNDS:
            folds = max(1, round(share * total))
            self.trials.run(rivals, range(folds))
            to_beat, hopes = losses(self.best, folds), {}
            for cell in rivals:
                gains = to_beat - losses(cell, folds)
                benefit_of_doubt = 0.5 * gains.std() / np.sqrt(len(gains)) if folds < total else 0
                if gains.mean() + benefit_of_doubt > _LEAST_GAIN * abs(to_beat.mean()):
                    hopes[cell] = gains.mean()
            rivals = sorted(hopes, key=hopes.__getitem__, reverse=True)[:places]
        return rivals[0] if rivals else self.best

    def _score_losses(self, cell: Cell, folds: int) -> np.ndarray:
        return -np.array(self._scored(cell)[:folds])

    def _smooth_losses(self, cell: Cell, folds: int) -> np.ndarray:
        """Return each held-out row's squared error, or its mistake softened within a tenth of the mean margin."""
        batch, classes = self.trials.batch, len(self.trials.batch.classes)
        rows = np.concatenate([fold.test for fold in self.trials.folds[:folds]])
        scores, y = np.concatenate([kept[cell].scores for kept in self.trials.done[:folds]]), batch.y[rows]
        if classes:
            margins = standings(-scores if classes == 2 else scores, classes)[2][np.arange(len(y)), y]
            losses = expit(-margins / (0.1 * abs(margins).mean() or 1))
        else:
            losses = ((scores - y) ** 2).mean(axis=1)
        # Accuracy ignores the classes' weights, but a score of the user's own is likely to share their aim.
        weights = batch.weights if self.scorer else batch.sample_weights
        return np.asarray(losses if weights is None else losses * weights[rows] / weights.mean())
