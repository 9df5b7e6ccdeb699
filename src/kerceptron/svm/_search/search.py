"""Which cells to try: all of a given grid, or those on a walk to better and better neighbours."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import product

import numpy as np
from scipy.special import expit

from kerceptron._core.batch import Batch
from kerceptron._runtime.monitor import OutOfTimeError
from kerceptron.svm._search.trials import Cell, Trials, scale_of

# C and epsilon are in units of the scores, and gamma in units of "scale". A walk starts nearest to `_START`.
_LATTICE = 10 ** (np.arange(-8, 15) / 2), 2.5 ** np.arange(-14, 15), 0.2 * 2.5 ** np.arange(-7, 2)
_START = Cell(3, 1, 0.2)
# The steps along those axes. Good cells lie on a ridge along which C rises as gamma falls.
_STEPS = ((1, 0, 0), (-1, 0, 0), (0, 1, 0), (0, -1, 0), (1, -1, 0), (-1, 1, 0), (0, 0, 1), (0, 0, -1))
# Far from the best cell, neighbours can score alike, as with a kernel much too wide or a saturated sigmoid.
# So the first race also leaps.
_LEAPS = ((0, 3, 0), (0, 6, 0), (0, -3, 0), (-3, 0, 0))
# Each round of a race has a share of the folds, and lets at most so many cells go on.
_ROUNDS = ((0.2, 5), (0.4, 3), (1.0, 1))
# A smaller share of the loss is not worth a step, which often leads to slower fits.
_LEAST_GAIN = 0.001
# This is added to every loss, or a walk on data without noise would go on to ever slower fits.
_LEAST_LOSS = 0.01
# A cell is dropped once it trails by this many standard errors.
_DOUBT = 1.5
# A mistake fades in over this share of the mean margin. Softer losses, such as the log loss, chose worse cells.
_SOFTNESS = 0.15
# A walk's KKT tolerance, as a share of the margin or of the residuals. Scores then err by about a fifth of that.
_ROUGH = 0.15
# The default `cache_size` has room for four matrices of this many rows.
_SAMPLE_ROWS = 3500
# So many held-out rows tell cells apart, and a walk on a large table is spared the further folds.
_ENOUGH_HELD_OUT = 3000

Steps = tuple[tuple[int, int, int], ...]


def lattice(grid: dict[str, list[float] | None], batch: Batch) -> tuple[list[list[float]], Cell]:
    """Return the values to try of C, gamma and epsilon, and the cell to start from. An unused axis has one value."""
    scale, axes, start = scale_of(batch), [], []
    units = scale / batch.sample_weights_or_ones.mean(), getattr(batch.kernel, "gamma", 1) or 1, scale
    for name, unit, steps, first in zip(Cell._fields, units, _LATTICE, _START, strict=True):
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
    _scores: dict[Cell, list[float]] = field(default_factory=dict)
    _grid: list[Cell] = field(default_factory=list)
    _folds_spared: int = 0

    def run(self, *, is_grid: bool, is_first: bool) -> Cell:
        """Search until done or out of time, and return the best cell."""
        with suppress(OutOfTimeError):
            self._score_grid() if is_grid else self._walk(_STEPS + _LEAPS if is_first else _STEPS)
        return self.best

    def results(self) -> tuple[list[Cell], np.ndarray]:
        """Return the cells, and for each its mean score and then those of its folds. The first top mean is the best."""
        folds = len(self.trials.folds)
        cells = self._grid or list(dict.fromkeys([self.best, *self.trials.done[0]]))
        if not (whole := [cell for cell in cells if len(self._scored(cell)) == folds]):
            return [self.best], np.full((1, 1 + self._folds_spared + folds), np.nan)
        means = {cell: float(np.mean(self._scored(cell))) for cell in whole}
        top = max(means.values())
        means |= {cell: top + lead for cell, lead in self._leads().items() if lead <= 0}
        gaps = [np.nan] * self._folds_spared
        rows = [
            [mean, *gaps, *(self._scored(cell) + [np.nan] * folds)[:folds]] for cell, mean in means.items()
        ]
        return list(means), np.array(rows)

    def _leads(self) -> dict[Cell, float]:
        """Return how far each dropped cell is ahead of the best on the same folds, since folds differ in difficulty."""
        scores = {cell: self._scored(cell) for cell in self.trials.done[0]}
        dropped = {cell: row for cell, row in scores.items() if len(row) < len(self.trials.folds)}
        top = max((row for row in self._scores.values() if len(row) == len(self.trials.folds)), key=np.mean)
        return {cell: float(np.mean(row) - np.mean(top[: len(row)])) for cell, row in dropped.items()}

    def _scored(self, cell: Cell) -> list[float]:
        """Return the cell's scores on the folds that it has been fitted on, which are always the first."""
        known, done = self._scores.get(cell, []), self.trials.done
        while len(known) < len(done) and cell in done[len(known)]:
            known.append((self.scorer or self._default_score)(self.trials, cell, len(known)))
            self._scores[cell] = known
        return known

    def _default_score(self, trials: Trials, cell: Cell, fold: int) -> float:
        batch, test, answers = trials.batch, trials.folds[fold].test, trials.done[fold][cell].answers
        y, weights = batch.y[test], batch.sample_weights_or_ones[test]
        if trials.classes:
            return float(weights @ (answers[:, -1] == y) / weights.sum())
        if all(len(other.test) == 1 for other in trials.folds):
            raise ValueError(
                'R² needs folds of two rows or more. Lower cv, or set scoring="neg_mean_squared_error".'
            )
        errors, spreads = (weights @ (y - guess) ** 2 for guess in (answers, weights @ y / weights.sum()))
        return float(1 - np.divide(errors, spreads, out=np.sign(errors), where=spreads > 0).mean())

    def _score_grid(self) -> None:
        """Score every cell on every fold, a few gammas at a time, with C rising so that each starts from the last."""
        Cs, gammas, epsilons = self.axes
        # The results come in the order of `GridSearchCV`, which decides ties.
        self._grid = [Cell(C, gamma, epsilon) for C, epsilon, gamma in product(Cs, epsilons, gammas)]
        trials, Cs, gammas = self.trials, sorted(Cs), sorted(gammas)
        rounds = list(product(range(0, len(gammas), trials.at_once), Cs))
        for position, (first, C) in enumerate(rounds):
            wave = gammas[first : first + trials.at_once]
            cells = [Cell(C, gamma, epsilon) for gamma, epsilon in product(wave, epsilons)]
            trials.run(cells, range(len(trials.folds)))
            for cell in cells:
                self._scored(cell)
            trials.done = [{cell: kept[cell] for cell in cells if Cs[-1] > C} for kept in trials.done]
            trials.monitor.report((position + 1) / len(rounds), f"{len(self._scores)} cells")

    def _walk(self, steps: Steps) -> None:
        """Step to a better neighbour while there is one, by the smooth loss and then by the user's score."""
        trials = self.trials
        # The last folds are kept, because those of a time series train on the most rows.
        held_out = np.cumsum([len(fold.test) for fold in reversed(trials.folds)])
        folds = min(len(held_out), 1 + int(held_out.searchsorted(_ENOUGH_HELD_OUT)))
        trials.folds, trials.done = trials.folds[-folds:], trials.done[-folds:]
        self._folds_spared = len(held_out) - folds
        self._set_tolerance(np.inf)
        trials.run([self.best], [0])
        trials.run([self.best], range(folds))
        for losses in (self._smooth_losses, self._score_losses)[: 2 if self.scorer else 1]:
            visited: set[Cell] = set()
            while self.best not in visited:
                visited.add(self.best)
                note = f"{len(trials.batch):,} rows, C={self.best.C:.3g}, score {np.mean(self._scored(self.best)):.4g}"
                trials.monitor.report(1 - 1 / (1 + len(trials.done[0]) / 8), note)
                self._set_tolerance(self._smooth_losses(self.best, 1).mean() / trials.scale**2 - _LEAST_LOSS)
                rivals, steps = [cell for cell in self._neighbours(steps) if cell not in visited], _STEPS
                self.best = self._race(rivals, losses)
        # The score has the last word. A dropped cell that leads by it gets further folds, until it no longer does.
        while leaders := [cell for cell, lead in self._leads().items() if lead > 0]:
            trials.run(leaders[:1], [len(self._scored(leaders[0]))])

    def _set_tolerance(self, relative_loss: float) -> None:
        unit = 1 if self.trials.classes else self.trials.scale * np.sqrt(np.clip(relative_loss, 1e-5, 0.25))
        self.trials.limits = replace(self.trials.limits, tolerance=float(_ROUGH * unit))

    def _neighbours(self, steps: Steps) -> list[Cell]:
        axes = [sorted(axis) for axis in self.axes]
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
                benefit_of_doubt = _DOUBT * gains.std() / np.sqrt(len(gains)) if folds < total else 0
                if gains.mean() + benefit_of_doubt > _LEAST_GAIN * abs(to_beat.mean()):
                    hopes[cell] = gains.mean()
            rivals = sorted(hopes, key=hopes.__getitem__, reverse=True)[:places]
        return rivals[0] if rivals else self.best

    def _score_losses(self, cell: Cell, folds: int) -> np.ndarray:
        return -np.array(self._scored(cell)[:folds])

    def _smooth_losses(self, cell: Cell, folds: int) -> np.ndarray:
        """Return each held-out row's squared error, or its softened mistake."""
        batch, rows = self.trials.batch, np.concatenate([fold.test for fold in self.trials.folds[:folds]])
        answers, y = np.concatenate([kept[cell].answers for kept in self.trials.done[:folds]]), batch.y[rows]
        if self.trials.classes:
            margins = answers[np.arange(len(y)), y]
            losses = expit(-margins / (_SOFTNESS * abs(margins).mean() or 1))
        else:
            losses = ((answers - y) ** 2).mean(axis=1)
        # Accuracy ignores the classes' weights, but a score of the user's own is likely to share their aim.
        weights = batch.weights if self.scorer else batch.sample_weights
        losses = losses if weights is None else losses * weights[rows] / weights.mean()
        return np.asarray(losses + _LEAST_LOSS * self.trials.scale**2)
