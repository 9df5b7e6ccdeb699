"""The learned model's function: a link over a sum of terms."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property, singledispatch
from typing import Annotated, Self

import numpy as np

from kerceptron._core.functions.base import Function
from kerceptron._core.functions.expansion import KernelExpansion
from kerceptron._data.columns import Columns
from kerceptron._learned.model.additive import CurveTerm, WordTerm
from kerceptron._learned.model.cells import CellExpansion
from kerceptron._learned.model.lift import CurveLift
from kerceptron._learned.model.links import Link, TargetLink
from kerceptron._learned.model.older_interval import Interval
from kerceptron._learned.model.pairs import Features, PairTerm, pair_scores
from kerceptron._learned.model.posterior import Posterior
from kerceptron._learned.model.series import SeriesTerm
from kerceptron._learned.model.spread import EXTRA_FEATURES, Spread
from kerceptron._runtime.saved import Axes, Sizes, require, within

Term = KernelExpansion | CurveTerm | WordTerm | SeriesTerm
_LIFTED_VALUES = 2**23


@dataclass(eq=False)
class EncodedRows:
    """Rows in each of the forms that a term takes. `columns` is None for rows known only by their features."""

    lift: CurveLift
    columns: Columns | None
    features: np.ndarray

    @cached_property
    def lifted(self) -> np.ndarray:
        return self.lift.lifted(self.features)


@singledispatch
def term_scores(term: Term, rows: EncodedRows) -> np.ndarray:
    """Return the term's part of the sum, in shape (n_samples, n_outputs)."""
    raise NotImplementedError(f"A {type(term).__name__} is no known term of a learned model.")


@term_scores.register
def _kernel_scores(term: KernelExpansion, rows: EncodedRows) -> np.ndarray:
    if not len(term.support):
        return np.tile(term.intercept, (rows.features.shape[1], 1))
    return term.scores(rows.lifted)


@term_scores.register
def _curve_scores(term: CurveTerm, rows: EncodedRows) -> np.ndarray:
    return term.scores(rows.features)


@term_scores.register
def _word_scores(term: WordTerm, rows: EncodedRows) -> np.ndarray:
    if rows.columns is None:
        return np.zeros((rows.features.shape[1], len(term.mean)))
    return term.scores(rows.columns.columns[term.column])


@term_scores.register
def _series_scores(term: SeriesTerm, rows: EncodedRows) -> np.ndarray:
    if rows.columns is None:  # The lift does not keep the time.
        return np.zeros((rows.features.shape[1], term.scores.shape[2]))
    return term.look_up(term.scores, rows.features)


@singledispatch
def add_effects(term: Term, rows: EncodedRows, effects: np.ndarray) -> None:
    """Add an additive term's part to `effects`, of shape (n_samples, n_columns, n_outputs)."""
    raise NotImplementedError(f"A {type(term).__name__} is no known additive term of a learned model.")


@add_effects.register
def _curve_effects(term: CurveTerm, rows: EncodedRows, effects: np.ndarray) -> None:
    columns = rows.lift.columns[term.features]
    for column, effect in zip(columns, term.effects(rows.features).transpose(2, 0, 1), strict=True):
        effects[:, column] += effect


@add_effects.register
def _word_effects(term: WordTerm, rows: EncodedRows, effects: np.ndarray) -> None:
    effects[:, term.column] += term_scores(term, rows)


@add_effects.register
def _series_effects(term: SeriesTerm, rows: EncodedRows, effects: np.ndarray) -> None:
    of_keys = term.key_effects[term.index.series(rows.features)]
    effects[:, rows.lift.starts.searchsorted(term.index.keys)] += of_keys
    effects[:, rows.lift.starts.searchsorted(term.index.time)] += term_scores(term, rows) - of_keys.sum(
        axis=1
    )


@dataclass(frozen=True, eq=False)
class LearnedFunction(Function):
    """`link(kernel_term(lift(X)) + Σ additive_terms(X) + Σ pairs(X))`: logits, or a prediction of the target.

    The kernel's term holds the intercept. In a model without a kernel it holds nothing else. A regressor's intervals come
    from its `spread`, or in formats 2 and 3 from its `interval`. Compressing drops the `posterior`.
    """

    saved_as = "learned"
    lift: CurveLift
    kernel_term: Annotated[KernelExpansion | CellExpansion, Axes({"features": "lifted features"})]
    additive_terms: tuple[CurveTerm | WordTerm | SeriesTerm, ...]
    link: Link
    interval: Interval | None = None
    posterior: Posterior | None = None
    spread: Spread | None = None
    pairs: tuple[PairTerm, ...] = ()

    @property
    def intercept(self) -> np.ndarray:  # type: ignore[override]
        return self.kernel_term.intercept

    @property
    def expansion(self) -> KernelExpansion:
        return self.kernel_term

    @property
    def series(self) -> SeriesTerm | None:
        """A forecast's term. One of format 3 has none: its curve of time goes on."""
        return next((term for term in self.additive_terms if isinstance(term, SeriesTerm)), None)

    def with_expansion(self, expansion: KernelExpansion) -> Self:
        return replace(self, kernel_term=expansion, posterior=None)

    def check_rows(self, X: Columns) -> Columns:
        X = self.lift.check_rows(X)
        index = self.series and self.series.index
        for place in self.lift.starts.searchsorted([index.time, *index.keys]) if index else ():
            if not (column := X.columns[place]).has_levels and column.is_missing.any():
                raise ValueError(
                    f"Column {column.name!r} is missing at position {column.is_missing.argmax()}, and a forecast "
                    "needs each row's time and series. Fill it in, or drop the row."
                )
        return X

    def features(self, X: Columns) -> np.ndarray:
        return self.lift(X)

    def scores_of_features(self, features: np.ndarray) -> np.ndarray:
        """Return the scores of lifted rows. What the lift does not keep, such as words, has its mean effect."""
        return self.link(self.sum_of_terms(self.decoded(features)))

    def decoded(self, lifted: np.ndarray) -> EncodedRows:
        rows = EncodedRows(self.lift, None, self.lift.unbend(lifted)[0])
        rows.lifted = lifted
        return rows

    @property
    def most_coverage(self) -> float | None:
        """The largest coverage of intervals that the held-out rows can support, if there are intervals."""
        held = self.spread or self.interval
        return None if held is None else float(held.multiples[0, -1])

    def rough_variances(self, rows: EncodedRows) -> np.ndarray:
        """Return the posterior variances of the sum, in the quick form that intervals are calibrated on."""
        assert self.posterior is not None
        return self.posterior.variances(self.kernel_term, rows.features, rows.lifted, roughly=True)

    def sum_of_terms(self, rows: EncodedRows) -> np.ndarray:
        scores = sum(term_scores(term, rows) for term in (self.kernel_term, *self.additive_terms))
        return np.asarray(scores + pair_scores(self.pairs, rows.features))

    @cached_property
    def paired(self) -> list[int]:
        """The features that are in some pair."""
        return sorted({feature for pair in self.pairs for feature in pair.features.tolist()})

    def halves_of_pairs(self, features: Features) -> Iterator[tuple[int, np.ndarray]]:
        """Yield each column of each pair, with its Shapley value there: half of the pair's scores."""
        for pair in self.pairs:
            half = pair.scores(features) / 2
            yield from ((column, half) for column in self.lift.columns[pair.features])

    def effects(self, rows: EncodedRows) -> np.ndarray:
        """Return each column's part of the additive terms, in shape (n_samples, n_columns, n_outputs)."""
        effects = np.zeros((rows.features.shape[1], len(self.lift.kinds), len(self.intercept)))
        for term in self.additive_terms:
            add_effects(term, rows, effects)
        return effects

    def encoded(self, X: Columns) -> EncodedRows:
        return EncodedRows(self.lift, X, self.lift.encode(X))

    def scores(self, X: Columns) -> np.ndarray:
        return self.map_rows(X, lambda rows: self.link(self.sum_of_terms(rows)))

    def map_rows(self, X: Columns, convert: Callable[[EncodedRows], np.ndarray]) -> np.ndarray:
        """Return `convert(rows)`, in chunks that bound the memory."""
        return np.concatenate([convert(rows) for _, rows in self.in_chunks(X)])

    def in_chunks(self, X: Columns) -> Iterator[tuple[slice, EncodedRows]]:
        step = max(256, _LIFTED_VALUES // (2 * self.lift.width))
        for span in (slice(start, start + step) for start in range(0, len(X), step)):
            yield span, self.encoded(X if len(X) <= step else X[span])

    def check_loaded(self, sizes: Sizes) -> None:
        lift, interval, posterior = self.lift, self.interval, self.posterior
        require(sizes.get("lifted features") == 2 * lift.width, "has vectors of another lift")
        for expansion in (self.kernel_term, *([interval.spread] if interval else [])):
            kernel = expansion.kernel
            require(
                type(kernel) is type(lift.kernel) and vars(kernel) == vars(lift.kernel), "has another kernel"
            )
        for term in (*self.additive_terms, *([posterior.curves] if posterior else [])):
            if isinstance(term, CurveTerm):
                require(within(term.features, lift.starts[-1]), "has a curve that no encoder feeds")
            elif isinstance(term, WordTerm):
                require(
                    lift.kinds[term.column : term.column + 1] == ("text",), "has words in no column of text"
                )
            else:
                require(
                    np.isin([term.index.time, *term.index.keys], lift.starts[:-1]).all(),
                    "has series in no column",
                )
        for pair in (*self.pairs, *(posterior.pairs if posterior else ())):
            require(within(pair.features, lift.starts[-1]), "has a pair that no encoder feeds")
        require(
            isinstance(self.link, TargetLink) or not (interval or self.spread), "has the link of another task"
        )
        if self.spread:
            require(
                within(self.spread.curves.features, lift.starts[-1] + EXTRA_FEATURES),
                "has noise from no feature",
            )
        if posterior:
            centres = self.kernel_term.dual.shape[1]
            require(posterior.dual.shape[1] == centres and len(posterior.dual), "has draws on other centres")
