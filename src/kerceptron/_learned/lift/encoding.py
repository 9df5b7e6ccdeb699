"""Fitting each column's encoder."""

from dataclasses import replace
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.linear_model import Ridge

from kerceptron._data.columns import Column
from kerceptron._learned.lift.sample import Sample
from kerceptron._learned.model.encoders import (
    CYCLES,
    CategoryEncoder,
    Encoder,
    LevelEncoder,
    NumberEncoder,
    TextEncoder,
    ngram_counts,
    text_lengths,
)

MOST_INDICATORS = 32
# Where this share of the rows have a level to themselves, it is an id. It tells nothing of other rows, and is not kept.
ID_SHARE = 0.95
MOST_BUCKETS = 200_000
# A level's target encoding is shrunk as if it had this many more rows at the mean.
SHRINKAGE = 5.0


def plain_encoder(column: Column) -> Encoder:
    """Return an encoder that knows nothing of the target. A text gives only its length."""
    if column.kind == "text":
        return TextEncoder(np.empty(0, int), np.empty(0), np.empty((0, 0)))
    if column.kind == "category":
        levels, counts = _levels_by_count(column)
        return LevelEncoder(levels if np.sum(counts == 1) < ID_SHARE * len(column) else ())
    return _number_encoder(column)


def numeric_encoder(column: Column, sample: Sample) -> tuple[Encoder, np.ndarray]:
    """Return an encoder whose features any learner can take as numbers, and those of the training rows.

    They have shape (n_features, n_samples). A feature that uses the target is scored out of fold.
    """
    if column.has_levels:
        return (_text if column.kind == "text" else _category)(column.compact(), sample)
    encoder = _number_encoder(column)
    return encoder, encoder(column)


def word_features(column: Column, most: int = MOST_BUCKETS) -> tuple[TextEncoder, Any]:
    """Return an encoder of the commonest n-grams, with no scores yet, and the rows' sparse TF-IDF."""
    column = column.compact()
    counts = ngram_counts(column)
    repeats = np.bincount(column.values % counts.shape[0], minlength=counts.shape[0])
    documents = np.bincount(counts.indices, np.repeat(repeats, np.diff(counts.indptr)), minlength=1)
    buckets = np.flatnonzero(documents > 1)
    buckets = np.sort(buckets[np.argsort(-documents[buckets], kind="stable")[:most]])
    encoder = TextEncoder(buckets, 1 + np.log(len(column) / documents[buckets]), np.empty((len(buckets), 0)))
    return encoder, encoder.tf_idf(counts)[column.values]


def _levels_by_count(column: Column) -> tuple[tuple[str, ...], np.ndarray]:
    """Return the levels that occur, the commonest first and with "" for a missing value, and their counts."""
    column = column.compact()
    counts = np.bincount(column.values + 1)
    order = np.argsort(-counts, kind="stable")[: np.count_nonzero(counts)]
    return tuple(np.array(["", *column.levels], object)[order]), counts[order]


def _number_encoder(column: Column) -> NumberEncoder:
    finite = column.values[np.isfinite(column.values)]
    if len(finite) == 0:
        return NumberEncoder(0.0, False)
    cycles = []
    if column.kind == "date":
        # A cycle seen only once cannot be told from the trend, and would mislead at a later date.
        span = np.ptp(finite)
        cycles = [
            name for name, (period, _) in CYCLES.items() if span > 1.5 * period and np.ptp(finite % period)
        ]
    middle = len(finite) // 2
    return NumberEncoder(
        float(np.partition(finite, middle)[middle]), bool(np.isnan(column.values).any()), tuple(cycles)
    )


def _category(column: Column, sample: Sample) -> tuple[Encoder, np.ndarray]:
    (levels, counts), Y = _levels_by_count(column), sample.Y
    if (repeated := int(np.sum(counts > 1))) <= MOST_INDICATORS:
        encoder = CategoryEncoder(levels[:repeated], repeated, np.empty((repeated, 0)))
        return encoder, encoder(column)

    indicators = int(np.clip(np.sum(counts > max(10, len(column) / 100)), 0, MOST_INDICATORS))
    encoder = CategoryEncoder(levels, indicators, np.empty((len(levels), 0)))
    codes = encoder.codes(column)

    def means(rows: np.ndarray) -> np.ndarray:
        members = sparse.csr_array((sample.weights * rows, (codes, np.arange(len(codes)))))
        return np.asarray(members @ Y / (members.sum(axis=1)[:, None] + SHRINKAGE))

    scores = np.empty(Y.shape)
    for held in sample.encoding_folds():
        scores[held] = means(~held)[codes[held]]
    return replace(encoder, scores=means(np.ones(len(Y), bool))), np.vstack([encoder(column), scores.T])


def _text(column: Column, sample: Sample) -> tuple[Encoder, np.ndarray]:
    (encoder, X), Y = word_features(column), sample.Y
    if len(encoder.buckets) == 0:
        return encoder, text_lengths(column)[None]

    def coefficients(rows: Any) -> np.ndarray:
        ridge = Ridge(alpha=1.0, solver="sparse_cg", tol=1e-3, fit_intercept=False)
        return np.asarray(ridge.fit(X[rows], Y[rows], sample.weights[rows]).coef_.reshape(Y.shape[1], -1).T)

    scores = np.zeros(Y.shape)
    for held in sample.encoding_folds():
        scores[held] = X[held] @ coefficients(~held)
    return replace(encoder, coef=coefficients(slice(None))), np.vstack([text_lengths(column), scores.T])
