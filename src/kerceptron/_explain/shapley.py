"""Shapley values of any function of rows, whose columns are blocks of features.

A blend takes some columns from the explained row and the rest from a background row. A column's value is
the mean change of the function when that column joins the blend, over all orders and all background rows.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from math import comb

import numpy as np
from scipy import sparse

from kerceptron.kernels._engine import Matrix

# Every subset of columns is tried with this many columns, or while that takes no more blends than this.
ALWAYS_EXACT, _EXACT_BLENDS = 6, 4096
# Otherwise, at least this many orders are walked, each forwards and backwards.
_ORDERS = 64
_CELLS_AT_ONCE = 2**20
# The quadrature of `shares_of_effects`, and the step of its derivatives.
_NODES, _STEP = 16, 1e-4

Steps = tuple[np.ndarray, np.ndarray, np.ndarray]
"""`partners`, `columns` and `firsts`. Step s takes `columns[s]` from the explained row. Where `firsts[s]`, it starts
a new walk from background row `partners[s]`."""


@dataclass(frozen=True, eq=False)
class Game:
    """One row against a background.

    Attributes
    ----------
    function : from a matrix of rows to one number for each.
    row, value : the explained row, of shape (1, n_features), and the function there.
    background, background_values : the rows to compare it with, and the function there.
    sources : the column that each feature belongs to.
    shortcut : a quicker way to the function after each step of some walks. It may decline with None.
    """

    function: Callable[[Matrix], np.ndarray]
    row: Matrix
    value: float
    background: Matrix
    background_values: np.ndarray
    sources: np.ndarray
    shortcut: Callable[[Steps], np.ndarray | None] | None = None


def shapley_values(game: Game, column_count: int) -> tuple[np.ndarray, bool]:
    """Return a value for each column, and whether they are exact rather than sampled.

    Either way they add up to `value` less the mean of `background_values`.
    """
    game = _densified(game) if sparse.issparse(game.row) else game
    # A column in which every background row agrees with the row has no effect, and takes no turn.
    differs = game.background != game.row
    columns = np.unique(game.sources[differs.any(axis=0)])
    places = np.searchsorted(columns, game.sources).clip(max=len(columns) - 1)
    is_exact = len(columns) <= ALWAYS_EXACT or len(differs) << len(columns) <= _EXACT_BLENDS
    values = np.zeros(column_count)
    if len(columns):
        rows, features = differs.nonzero()
        changes = np.zeros((len(differs), len(columns)), bool)
        changes[rows, places[features]] = True
        if is_exact:
            values[columns] = _over_subsets(game, places, changes)
        else:
            values[columns] = _over_orders(game, places, changes, columns)
    return values, is_exact


def _densified(game: Game) -> Game:
    """Return the same game on dense rows of only the features that occur."""
    rows = sparse.csr_array(sparse.vstack([game.row, game.background]))
    used = np.unique(rows.indices)

    def function(blends: np.ndarray) -> np.ndarray:
        narrow = sparse.csr_array(blends)
        shape = (len(blends), rows.shape[1])
        return game.function(sparse.csr_array((narrow.data, used[narrow.indices], narrow.indptr), shape))

    dense = rows[:, used].toarray()
    return Game(function, dense[:1], game.value, dense[1:], game.background_values, game.sources[used])


def _blend_values(game: Game, partners: np.ndarray, from_row: Callable[[slice], np.ndarray]) -> np.ndarray:
    """Return the function on blends with the background rows `partners`; `from_row` masks their features."""
    values, step = np.empty(len(partners)), max(1, _CELLS_AT_ONCE // game.row.shape[1])
    for start in range(0, len(partners), step):
        part = slice(start, start + step)
        values[part] = game.function(np.where(from_row(part), game.row, game.background[partners[part]]))
    return values


def _over_subsets(game: Game, places: np.ndarray, changes: np.ndarray) -> np.ndarray:
    """Return the exact Shapley values, from every subset of the columns.

    `places` has each feature's column, and `changes` says in which columns each background row differs from the
    explained one. A subset is a number whose bits are its members.
    """
    count = changes.shape[1]
    bits, subsets = 1 << np.arange(count), np.arange(1 << count)
    changing = (changes @ bits)[:, None]
    # Only the columns that differ make a new blend, and the two ends are known.
    effective = subsets & changing
    partners, members = np.nonzero((effective == subsets) & (effective > 0) & (effective < changing))
    values = np.full(effective.shape, game.value)
    values[partners, members] = _blend_values(
        game, partners, lambda part: members[part, None] & bits[places] > 0
    )
    values[:, 0] = np.where(changing[:, 0], game.background_values, game.value)
    worth = np.take_along_axis(values, effective, axis=1).mean(axis=0)
    weights = 1 / (count * np.array([comb(count - 1, size) for size in range(count)]))
    sizes = np.bitwise_count(subsets)
    shapley = np.empty(count)
    for column, bit in enumerate(bits):
        without = subsets[subsets & bit == 0]
        shapley[column] = weights[sizes[without]] @ (worth[without | bit] - worth[without])
    return shapley


@lru_cache(8)
def _orders(count: int, columns: int) -> np.ndarray:
    """Return `count` orders and then their reverses. A pair is exact for interactions of two columns."""
    orders = np.random.default_rng(0).random((count, columns)).argsort(axis=1)
    return np.concatenate([orders, orders[:, ::-1]])


def _over_orders(game: Game, places: np.ndarray, changes: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """Return Shapley values estimated from sampled orders of the columns.

    Each order is a walk from a background row to the explained row, one column at a time. A column's value is its
    mean step.
    """
    size, count = changes.shape
    orders = _orders(size * -(-_ORDERS // size), count)
    partners, ranks = np.arange(len(orders)) % size, orders.argsort(axis=1)[:, places]
    walks, turns = np.nonzero(changes[partners[:, None], orders])
    inner = np.flatnonzero(walks[1:] == walks[:-1])  # A walk's last step arrives at the row itself.
    after = np.full(len(walks), game.value)
    steps = partners[walks], columns[orders[walks, turns]], np.diff(walks, prepend=-1) > 0
    if game.shortcut is not None and (quick := game.shortcut(steps)) is not None:
        after[inner] = quick[inner]
    else:
        after[inner] = _blend_values(
            game, partners[walks[inner]], lambda part: ranks[walks[inner[part]]] <= turns[inner[part], None]
        )
    before = game.background_values[partners[walks]]
    before[inner + 1] = after[inner]
    return np.bincount(orders[walks, turns], after - before, count) / len(orders)


def shares_of_effects(effects: np.ndarray, answer: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
    """Return each column's part of the change in `answer` from an average row, whose effects are all 0.

    `effects` has shape (n_rows, n_columns, n_outputs), and `answer` takes one sum of them for each row. All the
    effects grow from 0 together, and each earns the answer's mean slope on the way: these are Aumann-Shapley
    values. With one output, the change is simply shared in proportion to the effects.
    """
    sums = effects.sum(axis=1)
    slopes, (nodes, weights) = np.zeros_like(sums), np.polynomial.legendre.leggauss(_NODES)
    for share, weight in zip((nodes + 1) / 2, weights / 2, strict=True):
        for output, step in enumerate(_STEP * np.eye(sums.shape[1])):
            rise = answer(share * sums + step) - answer(share * sums - step)
            slopes[:, output] += weight * rise / (2 * _STEP)
    # What the quadrature missed goes along the path, so that the parts add up exactly.
    missed, lengths = answer(sums) - answer(0 * sums) - (slopes * sums).sum(axis=1), (sums**2).sum(axis=1)
    slopes += sums * np.divide(missed, lengths, out=np.zeros_like(missed), where=lengths > 1e-20)[:, None]
    return np.asarray(np.einsum("ijk,ik->ij", effects, slopes))
