"""The rows that an explanation compares with: a few that stand for many, chosen by kernel herding."""

from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from kerceptron._core.functions.expansion import KernelExpansion
from kerceptron._data.words import counted
from kerceptron._explain.shapley import ALWAYS_EXACT
from kerceptron._explain.subject import Subject
from kerceptron.kernels import Kernel, Linear
from kerceptron.kernels import _validated as validated
from kerceptron.kernels._engine import Matrix
from kerceptron.kernels._inputs import cast

# Time is proportional to the rows. With many columns, the sampled orders limit the accuracy anyway.
_ROWS_FOR_MANY_COLUMNS, _ROWS, _GIVEN_ROWS = 64, 128, 256
_CANDIDATES, _TARGETS = 768, 4096

_herds: WeakKeyDictionary[KernelExpansion, np.ndarray] = WeakKeyDictionary()


def background_of(subject: Subject, given: Any) -> tuple[Matrix, str]:
    """Return rows of the subject's matrix, and what they are in words."""
    expansion = subject.expansion
    if given is not None:
        rows = subject.matrix(given)
        if (total := rows.shape[0]) <= _GIVEN_ROWS:
            return rows, f"the mean over the {counted(total, 'given row')}"
        kernel = expansion.kernel if expansion else Linear()
        chosen = herded(kernel, subject.features(rows), np.ones(total), _GIVEN_ROWS)
        return rows[chosen], f"the mean over {len(chosen)} typical ones of the {total:,} given rows"
    if expansion is None or not (total := len(expansion.support)):
        return subject.neutral()
    # The learned kernel holds equal rows once, with their count as a weight.
    weights = np.ones(total) if (kept := subject.vector_detail("weights")) is None else kept
    chosen, some = np.arange(total), ""
    if total > _ROWS or np.ptp(weights) > 0:
        if expansion not in _herds:
            _herds[expansion] = herded(expansion.kernel, expansion.vectors, weights, _ROWS)
        chosen = _herds[expansion][: _ROWS if len(subject.names) <= ALWAYS_EXACT else _ROWS_FOR_MANY_COLUMNS]
        some = f"{len(chosen)} typical ones of " if total > len(chosen) else ""
    if (rows := subject.stored_rows(chosen)) is None:
        return subject.neutral()
    return rows, f"the mean over {some}the {counted(total, 'training row')} that the model holds"


def herded(kernel: Kernel, rows: Matrix, weights: np.ndarray, count: int) -> np.ndarray:
    """Return the positions of `count` rows on which any function of this kernel has about its weighted mean.

    This is kernel herding: each row is the one that brings the chosen rows' mean in the lifted space closest
    to that of all rows. So the first few stand for all too, and a row may come up more than once. The choice is
    seeded, so an explanation does not depend on its batch.
    """
    order = np.random.default_rng(0).permutation(rows.shape[0])
    shares = weights[order] / weights.sum()

    def sample(size: int) -> tuple[np.ndarray, np.ndarray]:
        """Return up to `size` rows, drawn in proportion to their weights, and the share that each stands for."""
        if len(order) <= size:
            return order, shares
        places, counts = np.unique(
            shares.cumsum().searchsorted((np.arange(size) + 0.5) / size), return_counts=True
        )
        return order[places], counts / size

    (places, _), (others, their_shares) = sample(_CANDIDATES), sample(_TARGETS)
    candidates, targets = cast(rows[places], np.float64), cast(rows[others], np.float64)
    prepared = validated.prepare(kernel, candidates)
    mean, matrix = prepared.apply(targets, their_shares[:, None])[0], prepared.matrix(candidates)
    gains, chosen = mean - matrix.diagonal() / 2, np.empty(count, np.intp)
    for turn in range(count):
        chosen[turn] = best = gains.argmax()
        gains += mean - matrix[best]
    return places[chosen]
