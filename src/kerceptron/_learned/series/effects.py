"""A forecast's lines in the table of effects: one for each value of a key, and some along the time."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from kerceptron._learned.model.encoders import LevelEncoder
from kerceptron._learned.model.lift import CurveLift
from kerceptron._learned.model.series import SeriesTerm

# The history is listed in at most so many lines, and the forecast in as many again at most.
MOST_LINES = 250


def series_lines(
    term: SeriesTerm, lift: CurveLift, names: Sequence[str]
) -> Iterator[tuple[str, list[Any], np.ndarray, np.ndarray, np.ndarray]]:
    """Yield a column's name, and its lines' values, rows, effects and variances."""
    index, history, rows = term.index, len(term.step_rows), term.series_rows[:-1]
    keys = zip(index.keys, index.key_values, index.digits, strict=True)
    for key, (feature, known, digits) in enumerate(keys):
        column, firsts = int(lift.starts.searchsorted(feature)), np.unique(digits, return_index=True)[1]
        encoder, counts, values = lift.encoders[column], np.bincount(digits, rows), known.tolist()
        if isinstance(encoder, LevelEncoder):
            values = [encoder.levels[int(code)] or None if encoder.levels else None for code in known]
        variances = np.bincount(digits, rows * term.deviations[:-1, history].astype(float) ** 2) / counts**2
        yield names[column], values, counts, term.key_effects[firsts, key], variances

    column, shares = int(lift.starts.searchsorted(index.time)), rows / rows.sum()
    firsts = np.arange(0, min(index.width, 2 * history), -(-history // MOST_LINES))
    lengths, shown = np.diff(firsts, append=firsts[-1] + 1), slice(firsts[-1] + 1)
    counts = np.add.reduceat(np.pad(term.step_rows, (0, index.width))[shown], firsts)
    effects = np.add.reduceat(np.tensordot(shares, term.scores[:-1, shown], 1), firsts) / lengths[:, None]
    variances = np.add.reduceat(shares**2 @ term.deviations[:-1, shown].astype(float) ** 2, firsts) / lengths
    starts = index.starts[firsts]
    values = list((1000 * starts).astype("M8[ms]")) if lift.kinds[column] == "date" else starts.tolist()
    yield names[column], values, counts, effects - counts @ effects / counts.sum(), variances


def interaction_share(term: SeriesTerm, shown: float, unshown: float) -> float:
    """Return the share of a forecast's variance that no line shows, given those of the other terms."""
    scores, rows = term.scores[:-1, : len(term.step_rows)], term.series_rows[:-1]
    left = scores - term.key_effects[:-1].sum(axis=1, keepdims=True)
    left -= np.average(left, axis=0, weights=rows)
    weights = np.outer(rows, term.step_rows)
    of_series, whole = (np.average((table**2).sum(axis=2), weights=weights) for table in (left, scores))
    return float(min(1, (of_series + unshown) / (whole + shown + unshown or 1)))
