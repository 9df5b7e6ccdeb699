"""Fitting each column's encoder. A feature that uses the target is scored out of fold."""

from dataclasses import replace
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.linear_model import Ridge

from kerceptron._columns import Column
from kerceptron._functions.encoders import (
    CYCLES,
    CategoryEncoder,
    Encoder,
    NumberEncoder,
    TextEncoder,
    ngram_counts,
    text_lengths,
)
from kerceptron._solvers.lift.sample import Sample

MOST_INDICATORS = 32
MOST_SCORES = 12
MOST_BUCKETS = 200_000
# A level's target encoding is shrunk as if it had this many more rows at the mean.
SHRINKAGE = 5.0


def fit_encoder(column: Column, sample: Sample) -> tuple[Encoder, np.ndarray]:
    """Return the encoder, and the training rows' features in shape (n_features, n_samples)."""
    if not column.has_levels:
        encoder = _number_encoder(column)
        return encoder, encoder(column)
    strongest = np.sort(np.argsort(-sample.Y.var(axis=0), kind="stable")[:MOST_SCORES])
    return (_text if column.kind == "text" else _category)(column.compact(), sample.Y[:, strongest], sample)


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


def _category(column: Column, Y: np.ndarray, sample: Sample) -> tuple[Encoder, np.ndarray]:
    levels, counts = np.array(["", *column.levels], object), np.bincount(column.values + 1)
    # A level of a single row, as in an id, can tell nothing about another row.
    common = np.argsort(-counts, kind="stable")[: np.sum(counts > 1)]
    indicators = len(common)
    if common.size and np.count_nonzero(counts) == 2:  # One indicator tells two levels apart.
        common, indicators = np.argsort(-counts, kind="stable")[:2], 1
    encoder = CategoryEncoder(tuple(levels[common]), indicators, np.empty((len(common), 0)))
    if len(common) <= MOST_INDICATORS:
        return encoder, encoder(column)

    common = np.argsort(-counts, kind="stable")[: np.count_nonzero(counts)]
    indicators = int(np.clip(np.sum(counts > max(10, len(column) / 100)), 0, MOST_INDICATORS))
    encoder = CategoryEncoder(tuple(levels[common]), indicators, np.empty((len(common), 0)))
    codes = encoder.codes(column)

    def means(rows: np.ndarray) -> np.ndarray:
        members = sparse.csr_array((sample.weights * rows, (codes, np.arange(len(codes)))))
        return np.asarray(members @ Y / (members.sum(axis=1)[:, None] + SHRINKAGE))

    scores = np.empty(Y.shape)
    for held in sample.encoding_folds():
        scores[held] = means(~held)[codes[held]]
    return replace(encoder, scores=means(np.ones(len(Y), bool))), np.vstack([encoder(column), scores.T])


def _text(column: Column, Y: np.ndarray, sample: Sample) -> tuple[Encoder, np.ndarray]:
    counts = ngram_counts(column)
    documents = np.bincount(counts.indices, minlength=1)
    buckets = np.flatnonzero(documents > 1)
    buckets = np.sort(buckets[np.argsort(-documents[buckets], kind="stable")[:MOST_BUCKETS]])
    encoder = TextEncoder(
        buckets, 1 + np.log(counts.shape[0] / documents[buckets]), np.empty((len(buckets), 0))
    )
    if len(buckets) == 0:
        return encoder, text_lengths(column)[None]
    X = encoder.tf_idf(counts)[column.values]

    def coefficients(rows: Any) -> np.ndarray:
        ridge = Ridge(alpha=1.0, solver="sparse_cg", tol=1e-3, fit_intercept=False)
        return np.asarray(ridge.fit(X[rows], Y[rows], sample.weights[rows]).coef_.reshape(Y.shape[1], -1).T)

    scores = np.zeros(Y.shape)
    for held in sample.encoding_folds():
        scores[held] = X[held] @ coefficients(~held)
    return replace(encoder, coef=coefficients(slice(None))), np.vstack([text_lengths(column), scores.T])
