"""From one typed column to its features: the numbers that the lift's curves then bend."""

from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Any

import numpy as np
from scipy import sparse
from sklearn.feature_extraction.text import HashingVectorizer
from sklearn.preprocessing import normalize

from kerceptron._data.columns import Column
from kerceptron._runtime.saved import Array, Indices, Sizes, choice, require, within

DAY = 86_400.0
# A cycle's period and its first start, in seconds since 1970. Weeks start on Monday.
CYCLES = {"hour": (DAY, 0.0), "weekday": (7 * DAY, 4 * DAY), "time of year": (365.2425 * DAY, 0.0)}
COSINE_STEPS = 1e6
BUCKETS = 2**20
# Only this many characters of a text are split into n-grams.
LONGEST_TEXT = 5000


def cycle_features(phases: np.ndarray) -> list[np.ndarray]:
    # Unrounded, the cosines of 09:00 and 15:00 could differ in their last bit, and get a knot each.
    return [phases, np.rint(COSINE_STEPS * np.cos(2 * np.pi * phases)) / COSINE_STEPS]


@dataclass(frozen=True, eq=False)
class NumberEncoder:
    """A number or a date: its value, whether it is missing, and each cycle's phase with its cosine."""

    saved_as = "number"
    fill: float
    flags_missing: bool
    cycles: tuple[Annotated[str, choice(*CYCLES)], ...] = ()

    @property
    def names(self) -> list[str]:
        waves = [name for cycle in self.cycles for name in (cycle, f"cosine of {cycle}")]
        return ["value", "missing", *waves] if self.flags_missing else ["value", *waves]

    def __call__(self, column: Column) -> np.ndarray:
        missing = np.isnan(column.values)
        values = np.where(missing, self.fill, column.values)
        features = [values, missing] if self.flags_missing else [values]
        for period, start in map(CYCLES.__getitem__, self.cycles):
            features += cycle_features((values - start) % period / period)
        return np.array(features)


@dataclass(frozen=True, eq=False)
class LevelEncoder:
    """A level's position in `levels`, where "" is a missing value. An unknown level comes after them all."""

    saved_as = "levels"
    levels: tuple[str, ...]

    @property
    def names(self) -> list[str]:
        return ["value"]

    @cached_property
    def _positions(self) -> dict[str, int]:
        return {level: code for code, level in enumerate(self.levels)}

    def codes(self, column: Column) -> np.ndarray:
        known, unknown = self._positions, len(self.levels)
        return np.array([known.get(level, unknown) for level in (*column.levels, "")])[column.values]

    def __call__(self, column: Column) -> np.ndarray:
        return self.codes(column)[None]

    def check_loaded(self, sizes: Sizes) -> None:
        require(len(set(self.levels)) == len(self.levels), "needs distinct levels")


@dataclass(frozen=True, eq=False)
class CategoryEncoder(LevelEncoder):
    """An indicator for each of the first `indicators` levels, then the level's target encoding, if any.

    `scores` has a row for each level. An unknown level gives zeros.
    """

    saved_as = "category"
    indicators: int
    scores: Annotated[np.ndarray, Array("", "")]

    @property
    def names(self) -> list[str]:
        scores = [f"score {output}" for output in range(self.scores.shape[1])]
        return [*map(indicator_name, self.levels[: self.indicators]), *scores]

    def __call__(self, column: Column) -> np.ndarray:
        codes = self.codes(column)
        scores = np.vstack([self.scores, np.zeros(self.scores.shape[1])])
        return np.vstack([codes == np.arange(self.indicators)[:, None], scores[codes].T])

    def check_loaded(self, sizes: Sizes) -> None:
        super().check_loaded(sizes)
        require(self.indicators <= len(self.levels), "has more indicators than levels")
        require(len(self.scores) == len(self.levels), "needs a row of scores for each level")


def indicator_name(level: str) -> str:
    return f"is {level}" if level else "missing"


@dataclass(frozen=True, eq=False)
class TextEncoder:
    """A text's length, then linear scores on the TF-IDF of its hashed word and character n-grams."""

    saved_as = "text"
    buckets: Annotated[np.ndarray, Indices("buckets")]
    idf: Annotated[np.ndarray, Array("buckets")]
    coef: Annotated[np.ndarray, Array("buckets", "")]

    @property
    def names(self) -> list[str]:
        return ["length"] + [f"score {output}" for output in range(self.coef.shape[1])]

    def tf_idf(self, counts: Any) -> Any:
        weighted = counts[:, self.buckets].multiply(self.idf).tocsr()
        words = int(self.buckets.searchsorted(BUCKETS))
        blocks = [block for block in (weighted[:, :words], weighted[:, words:]) if block.shape[1]]
        return sparse.hstack([normalize(block) for block in blocks], format="csr") if blocks else weighted

    def scores(self, column: Column) -> np.ndarray:
        """Return shape (n_samples, n_scores)."""
        if self.coef.size == 0:
            return np.zeros((len(column), self.coef.shape[1]))
        return np.asarray(self.rows(column) @ self.coef)

    def rows(self, column: Column) -> Any:
        """Return each row's sparse TF-IDF."""
        column = column.compact()
        return self.tf_idf(ngram_counts(column))[column.values]

    def __call__(self, column: Column) -> np.ndarray:
        return np.vstack([text_lengths(column), self.scores(column).T])

    def check_loaded(self, sizes: Sizes) -> None:
        require(
            within(self.buckets, 2 * BUCKETS) and (np.diff(self.buckets) > 0).all(),
            "has buckets out of order",
        )


def text_lengths(column: Column) -> np.ndarray:
    return np.array([*map(len, column.levels), 0], float)[column.values]


def ngram_counts(column: Column) -> Any:
    """Return 1 + log(count) for each level and then for a missing text: word buckets, then character buckets."""
    texts = [level[:LONGEST_TEXT] for level in column.levels] + [""]
    shared = {"n_features": BUCKETS, "alternate_sign": False, "norm": None}
    words = HashingVectorizer(ngram_range=(1, 2), **shared)
    characters = HashingVectorizer(analyzer="char_wb", ngram_range=(2, 4), **shared)
    counts = sparse.hstack([words.transform(texts), characters.transform(texts)], format="csr")
    counts.data = 1 + np.log(counts.data)
    return counts


Encoder = NumberEncoder | LevelEncoder | CategoryEncoder | TextEncoder
ENCODER_OF = {"number": NumberEncoder, "date": NumberEncoder, "category": LevelEncoder, "text": TextEncoder}
