"""The rows that an explanation compares with: a few that stand for many."""

from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from kerceptron._engine import Matrix
from kerceptron._explain.shapley import ALWAYS_EXACT
from kerceptron._explain.subject import Subject
from kerceptron._functions.expansion import KernelExpansion
from kerceptron._tables.words import counted
from kerceptron.kernels import Kernel, Linear
from kerceptron.kernels import _validated as validated
from kerceptron.kernels._inputs import cast

# Time is proportional to the rows. With many columns, the sampled orders limit the accuracy anyway.
_ROWS_FOR_MANY_COLUMNS, _ROWS, _GIVEN_ROWS = 64, 128, 256
_CANDIDATES, _TARGETS = 512, 4096

_herds: WeakKeyDictionary[KernelExpansion, np.ndarray] = WeakKeyDictionary()


def background_of(subject: Subject, given: Any) -> tuple[Matrix, str]:
    """Return rows of the subject's matrix, and what they are in words."""
    expansion = subject.expansion
    if given is not None:
        rows = subject.matrix(given)
        chosen = herded(expansion.kernel if expansion else Linear(), subject.features(rows), _GIVEN_ROWS)
        return rows[chosen], f"the mean over {_some_of(len(chosen), rows.shape[0], 'given row')}"
    if expansion is not None and len(expansion.support):
        if expansion not in _herds:
            _herds[expansion] = herded(expansion.kernel, expansion.vectors, _ROWS)
        chosen = _herds[expansion]
        if len(subject.names) > ALWAYS_EXACT and len(chosen) < len(expansion.support):
            chosen = chosen[:_ROWS_FOR_MANY_COLUMNS]
        if (rows := subject.held(chosen)) is not None:
            held = _some_of(len(chosen), len(expansion.support), "training row")
            return rows, f"the mean over {held} that the model holds"
    return subject.neutral()


def _some_of(some: int, total: int, noun: str) -> str:
    return f"{f'{some} typical ones of ' * (some < total)}the {counted(total, noun)}"


def herded(kernel: Kernel, rows: Matrix, count: int) -> np.ndarray:
    """Return the positions of `count` rows on which any function of this kernel has about its mean over all.

    This is kernel herding (Chen, Welling and Smola, 2010): each row is the one that brings the chosen rows'
    mean in the lifted space closest to that of all rows. A random sample of that size is several times worse.
    """
    if rows.shape[0] <= count:
        return np.arange(rows.shape[0])
    order = np.random.default_rng(0).permutation(rows.shape[0])
    candidates, targets = (cast(rows[order[:size]], np.float64) for size in (_CANDIDATES, _TARGETS))
    prepared = validated.prepare(kernel, candidates)
    mean = prepared.apply(targets, np.full((targets.shape[0], 1), 1 / targets.shape[0]))[0]
    matrix = prepared.matrix(candidates)
    gains, chosen = mean - matrix.diagonal() / 2, np.empty(count, np.intp)
    for turn in range(count):
        chosen[turn] = best = gains.argmax()
        gains += mean - matrix[best]
        gains[best] = -np.inf
    return order[chosen]
