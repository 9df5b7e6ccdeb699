"""Each column's effect, as a table that can be read, drawn and applied by hand."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from scipy.special import ndtri

from kerceptron._data.columns import Columns
from kerceptron._learned.model.additive import CurveTerm, rows_at_knots
from kerceptron._learned.model.encoders import CYCLES, DAY, LevelEncoder, NumberEncoder, cycle_features
from kerceptron._learned.model.function import LearnedFunction
from kerceptron._learned.model.interpolation import along
from kerceptron._learned.model.links import TargetLink
from kerceptron._learned.model.pairs import pair_scores
from kerceptron._learned.model.posterior import centres_of
from kerceptron._learned.plan import HELD_OUT_ROWS
from kerceptron._learned.series.effects import interaction_share, series_lines
from kerceptron.kernels import _validated as validated

BAND = ndtri(0.975)
# The kernel's mean is taken over this many rows, at about this many values of a column.
BACKGROUND_ROWS, KERNEL_VALUES = 128, 32
# A cycle is listed in hours or days from its start.
_CYCLE_UNITS = {"hour": DAY / 24, "weekday": DAY, "time of year": DAY}


class _Lines(NamedTuple):
    """One column's lines of the table. `settings` has, for each of its `features`, that feature's value in each line.

    `knots` is how many of the first lines lie along a curve, and 0 for a category. If a missing value's line
    follows them, `flag` is the feature that marks it.
    """

    name: str
    values: list[Any]
    rows: np.ndarray
    features: list[int]
    settings: np.ndarray
    knots: int
    flag: int | None = None


@dataclass(frozen=True, eq=False)
class Effects:
    """`table` is what `effects()` returns. `interaction_share` is the part of the variance that it leaves out."""

    table: dict[str, np.ndarray]
    interaction_share: float


def effects_of(
    function: LearnedFunction,
    names: Sequence[str],
    weights: np.ndarray,
    classes: np.ndarray,
    offset: Any,
    of_pairs: Any,
) -> Effects:
    """Return the effects. `weights` are those of the kernel's vectors, and `offset` is added to the intercept.

    A model that holds no rows cannot measure its interactions. `of_pairs` has its `pair_variances` from training.
    """
    terms = [term for term in function.additive_terms if isinstance(term, CurveTerm)]
    if not terms or terms[0].rows is None:
        raise ValueError("This model was saved before models kept what effects() needs. Fit it again.")
    kernel = _KernelMeans(function, weights)
    posterior, outputs = function.posterior, len(function.intercept)
    intercept = np.append(function.intercept + offset, posterior.intercept if posterior else []) + kernel.mean
    parts, main_effects = [], np.zeros_like(kernel.scores)
    for lines in _lines_of(function, terms[0], names):
        features = np.full((function.lift.starts[-1], len(lines.values)), np.nan)
        features[lines.features] = lines.settings
        # The outputs come first, and then the posterior's draws.
        found = np.asarray(sum(term.scores(features) for term in terms))
        found = np.hstack([found, posterior.curves.scores(features)]) if posterior else found
        means, doubts = kernel.along(lines)
        shares = lines.rows / lines.rows.sum()
        intercept += shares @ found
        main_effects += kernel.at_background(lines, means[:, :outputs])
        found += means
        parts.append((lines.name, lines.values, lines.rows, found - shares @ found, doubts))
    left, whole = kernel.variances_beyond(main_effects) if len(main_effects) > 1 else of_pairs
    share = min(1.0, left / whole) if whole else 0.0
    if function.series:
        columns = sum(np.average(part[3][:, :outputs] ** 2, 0, part[2]).sum() for part in parts)
        share = interaction_share(function.series, columns, left)
        # A forecast without other columns has no draws, and its bands come from its series alone.
        intercept = intercept if posterior or len(function.kernel_term.support) else np.append(intercept, 0)
        for name, values, counts, found, doubts in series_lines(function.series, function.lift, names):
            no_draws = np.zeros((len(found), len(intercept) - outputs))
            parts.append((name, values, counts, np.hstack([found, no_draws]), doubts))
    rows = parts[0][2].sum() if parts else np.nan
    parts.insert(0, ("(intercept)", [None], np.array([rows]), intercept[None], np.zeros(1)))
    return Effects(_table(function, parts, classes), share)


def _lines_of(function: LearnedFunction, term: CurveTerm, names: Sequence[str]) -> Iterator[_Lines]:
    lift, counts = function.lift, term.rows
    assert counts is not None
    curves = {int(feature): (term.knots[span], counts[span]) for feature, span in term.spans()}
    columns = zip(names, lift.kinds, lift.encoders, lift.starts.tolist(), strict=False)
    for name, kind, encoder, first in columns:
        if isinstance(encoder, LevelEncoder) and first in curves:
            codes, rows = (values[:-1] for values in curves[first])
            yield _Lines(name, [level or None for level in encoder.levels], rows, [first], codes[None], 0)
        elif isinstance(encoder, NumberEncoder):
            yield from _number_lines(name, kind, encoder, first, curves)


def _number_lines(
    name: str, kind: str, encoder: NumberEncoder, first: int, curves: dict[int, tuple[np.ndarray, np.ndarray]]
) -> Iterator[_Lines]:
    """Yield a number's or a date's lines, and then its cycles'. Each has one for a missing value if training had any."""
    gaps = curves.get(first + 1) if encoder.flags_missing else None
    flag = first + 1 if gaps else None

    def with_gap(knots: np.ndarray, rows: np.ndarray, fill: float) -> tuple[np.ndarray, np.ndarray]:
        if not gaps:
            return knots, rows
        # The curve counted these rows at the value that fills them in.
        missing = gaps[1][-1]
        rows = (rows - missing * rows_at_knots(knots, np.array([fill]))).clip(min=0)
        return np.append(knots, fill), np.append(rows, missing)

    # A number that is constant but for its gaps has no curve of its own.
    if curve := curves.get(first) or (gaps and (np.array([encoder.fill]), gaps[1].sum(keepdims=True))):
        knots = curve[0]
        places, rows = with_gap(knots, curve[1], encoder.fill)
        values = list((1000 * knots).astype("M8[ms]")) if kind == "date" else knots.tolist()
        if gaps:
            settings = np.array([places, np.append(0 * knots, 1)])
            yield _Lines(name, [*values, None], rows, [first, first + 1], settings, len(knots), flag)
        else:
            yield _Lines(name, values, rows, [first], knots[None], len(knots))
    for cycle in encoder.cycles:
        if (feature := first + encoder.names.index(cycle)) in curves:
            phases, (period, start) = curves[feature][0], CYCLES[cycle]
            places, rows = with_gap(*curves[feature], (encoder.fill - start) % period / period)
            values = (phases * period / _CYCLE_UNITS[cycle]).round(9).tolist() + [None] * bool(gaps)
            features, settings = [feature, feature + 1], np.array(cycle_features(places))
            yield _Lines(f"{name}: {cycle}", values, rows, features, settings, len(phases), flag)


def _lines_to_try(lines: _Lines) -> np.ndarray:
    """Return the lines at which to score the kernel: the commonest levels, or knots spread over the rows."""
    every = np.arange(len(lines.values))
    if lines.knots <= KERNEL_VALUES:
        return every if lines.knots else every[: 4 * KERNEL_VALUES]
    seen, mass = np.flatnonzero(lines.rows[: lines.knots]), lines.rows[: lines.knots].cumsum()
    by_rows = mass.searchsorted(np.linspace(0, mass[-1], KERNEL_VALUES // 2, endpoint=False))
    by_knots = seen[np.linspace(0, len(seen) - 1, KERNEL_VALUES // 2).astype(int)]
    return np.unique([*by_rows, *by_knots, *every[lines.knots :]])


class _KernelMeans:
    """The kernel term's mean over some of the rows that it keeps, as one column is set to each of its values."""

    def __init__(self, function: LearnedFunction, weights: np.ndarray) -> None:
        self._function, term = function, function.kernel_term
        chosen = np.random.default_rng(0).permutation(np.flatnonzero(weights))[:BACKGROUND_ROWS]
        self._rows = function.decoded(np.asarray(term.vectors[chosen], np.float64))
        self._shares = weights[chosen] / (weights[chosen].sum() or 1)
        self._outputs = len(term.intercept)
        values = self._scores(self._rows.lifted)
        self.scores, self.mean = values[:, : self._outputs], self._shares @ values

    def _scores(self, lifted: np.ndarray) -> np.ndarray:
        """Return the kernel term's outputs, and then its draws."""
        term, posterior = self._function.kernel_term, self._function.posterior
        if not len(lifted):
            return np.zeros((0, self._outputs + (len(posterior.dual) if posterior else 0)))
        scores = [term.scores(lifted) - term.intercept]
        if posterior:
            scores.append(validated.apply(term.kernel, lifted, centres_of(term), posterior.dual.T))
        return np.hstack(scores)

    def along(self, lines: _Lines) -> tuple[np.ndarray, np.ndarray]:
        """Return the mean at each line, and its variance from having taken only some rows."""
        count, lift = len(self._shares), self._function.lift
        if not count or not np.isin(lines.features, lift.kept).any():
            return np.zeros((len(lines.values), len(self.mean))), np.zeros(len(lines.values))
        tried = _lines_to_try(lines)
        features = np.tile(self._rows.features, len(tried))
        features[lines.features] = lines.settings[:, tried].repeat(count, axis=1)
        scores = self._scores(lift.lifted(features)).reshape(len(tried), count, -1)
        moves = scores[:, :, 0] - np.average(scores[:, :, 0], axis=0, weights=lines.rows[tried] + 1e-9)
        found = np.column_stack([self._shares @ scores, moves.var(axis=1) * (self._shares @ self._shares)])
        # A level that was not tried is like the rarest that was.
        spread = found[np.minimum(tried.searchsorted(np.arange(len(lines.values))), len(tried) - 1)]
        if lines.knots:
            knots, on_curve = lines.settings[0, : lines.knots], tried < lines.knots
            spread[: lines.knots] = along(knots[tried[on_curve]], found[on_curve], knots)
        return spread[:, :-1], spread[:, -1]

    def at_background(self, lines: _Lines, means: np.ndarray) -> np.ndarray:
        """Return the `means` along a column at the background's rows."""
        stop, given = lines.knots or len(means), np.nan_to_num(self._rows.features[lines.features])
        found = along(lines.settings[0, :stop], means[:stop], given[0])
        if lines.flag is None:
            return found
        return np.where(self._rows.features[lines.flag, :, None] == 1, means[-1], found)

    def variances_beyond(self, main_effects: np.ndarray) -> tuple[float, float]:
        """Return the variance that these `main_effects` leave of the kernel and the pairs, and that of the scores."""
        function, rows = self._function, self._rows
        left = self.scores - main_effects + pair_scores(function.pairs, rows.features)
        return _variance(left, self._shares), _variance(function.sum_of_terms(rows), self._shares)


def pair_variances(function: LearnedFunction, X: Columns, weights: np.ndarray) -> tuple[float, float]:
    """Return the variance of the pairs' scores over some of these rows, and that of the whole sum."""
    some = slice(None, None, 1 + len(X) // HELD_OUT_ROWS)
    rows = function.encoded(X[some])
    scores = function.sum_of_terms(rows)
    of_pairs = np.broadcast_to(pair_scores(function.pairs, rows.features), scores.shape)
    return _variance(of_pairs, weights[some]), _variance(scores, weights[some])


def _variance(scores: np.ndarray, weights: np.ndarray) -> float:
    return float(np.average((scores - np.average(scores, 0, weights)) ** 2, 0, weights).sum())


def _table(function: LearnedFunction, parts: list[Any], classes: np.ndarray) -> dict[str, np.ndarray]:
    names, values, rows, found, doubts = zip(*parts, strict=True)
    outputs, link = len(function.intercept), function.link
    effects, draws = np.hsplit(np.vstack(found), [outputs])
    # A compressed model has no draws, and so no band.
    variances = np.mean(draws**2, axis=1) if draws.size else np.nan
    margins = BAND * np.sqrt(variances + np.concatenate(doubts))[:, None]
    if isinstance(link, TargetLink):
        effects, margins = link.scale * effects, link.scale * margins
        effects[0] += link.mean
    table = {
        "column": np.tile(np.repeat(np.array(names, object), list(map(len, values))), outputs),
        "value": np.tile(np.fromiter((value for part in values for value in part), object), outputs),
        "effect": effects.T.ravel(),
        "lower": (effects - margins).T.ravel(),
        "upper": (effects + margins).T.ravel(),
        "rows": np.tile(np.concatenate(rows).round(9), outputs),
    }
    if outputs > 1:
        table["class"] = classes.repeat(len(effects))
    if isinstance(link, TargetLink) and link.logarithmic:
        table["relativity"] = np.exp(table["effect"])
    return table
