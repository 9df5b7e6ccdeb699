"""From one typed column to its features: the numbers that the lift's curves then bend."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.feature_extraction.text import HashingVectorizer
from sklearn.preprocessing import normalize

from kerceptron._columns import Column

DAY = 86_400.0
# A cycle's period and its first start, in seconds since 1970. Weeks start on Monday.
CYCLES = {"hour": (DAY, 0.0), "weekday": (7 * DAY, 4 * DAY), "time of year": (365.2425 * DAY, 0.0)}
COSINE_STEPS = 1e6
BUCKETS = 2**20
# Only this many characters of a text are split into n-grams.
LONGEST_TEXT = 5000


@dataclass(frozen=True, eq=False)
class NumberEncoder:
    """A number or a date: its value, whether it is missing, and each cycle's phase with its cosine."""

    fill: float
    flags_missing: bool
    cycles: tuple[str, ...] = ()

    @property
    def names(self) -> list[str]:
        waves = [name for cycle in self.cycles for name in (cycle, f"cosine of {cycle}")]
        return ["value", *["missing"] * self.flags_missing, *waves]

    def __call__(self, column: Column) -> np.ndarray:
        missing = np.isnan(column.values)
        values = np.where(missing, self.fill, column.values)
        features = [values, missing] if self.flags_missing else [values]
        for period, start in map(CYCLES.__getitem__, self.cycles):
            phase = (values - start) % period / period
            # Unrounded, the cosines of 09:00 and 15:00 could differ in their last bit, and get a knot each.
            features += [phase, np.rint(COSINE_STEPS * np.cos(2 * np.pi * phase)) / COSINE_STEPS]
        return np.array(features)


@dataclass(frozen=True, eq=False)
class CategoryEncoder:
    """An indicator for each of the first `indicators` levels, then the level's target encoding, if any.

    The level "" is a missing value. `scores` has a row for each level. An unknown level gives zeros.
    """

    levels: tuple[str, ...]
    indicators: int
    scores: np.ndarray

    @property
    def names(self) -> list[str]:
        flags = [f"is {level}" if level else "missing" for level in self.levels[: self.indicators]]
        return flags + [f"score {output}" for output in range(self.scores.shape[1])]

    def codes(self, column: Column) -> np.ndarray:
        """Return each row's position in `levels`, or -1."""
        known = {level: code for code, level in enumerate(self.levels)}
        return np.array([known.get(level, -1) for level in (*column.levels, "")])[column.values]

    def __call__(self, column: Column) -> np.ndarray:
        codes = self.codes(column)
        scores = np.vstack([self.scores, np.zeros(self.scores.shape[1])])
        return np.vstack([codes == np.arange(self.indicators)[:, None], scores[codes].T])


@dataclass(frozen=True, eq=False)
class TextEncoder:
    """A text's length, then linear scores on the TF-IDF of its hashed word and character n-grams."""

    buckets: np.ndarray
    idf: np.ndarray
    coef: np.ndarray

    @property
    def names(self) -> list[str]:
        return ["length"] + [f"score {output}" for output in range(self.coef.shape[1])]

    def tf_idf(self, counts: Any) -> Any:
        weighted = counts[:, self.buckets].multiply(self.idf).tocsr()
        words = int(self.buckets.searchsorted(BUCKETS))
        blocks = [block for block in (weighted[:, :words], weighted[:, words:]) if block.shape[1]]
        return sparse.hstack([normalize(block) for block in blocks], format="csr") if blocks else weighted

    def __call__(self, column: Column) -> np.ndarray:
        column = column.compact()
        scores = self.tf_idf(ngram_counts(column)) @ self.coef
        return np.vstack([text_lengths(column), scores[column.values].T])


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


Encoder = NumberEncoder | CategoryEncoder | TextEncoder
