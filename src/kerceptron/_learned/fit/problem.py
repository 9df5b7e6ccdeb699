"""What the learned model is asked to fit."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Protocol, Self

import numpy as np

from kerceptron._data.columns import Columns
from kerceptron._learned.fit.newton import RowTargets
from kerceptron._learned.fit.rows import MOST_PARTS
from kerceptron._learned.likelihoods import Likelihood
from kerceptron._learned.model.encoders import Encoder
from kerceptron._learned.model.links import LogitLink, TargetLink
from kerceptron._learned.plan import Plan
from kerceptron._runtime.threads import for_each

_PART_VALUES = 2**20


@dataclass(frozen=True, eq=False)
class Rows:
    """Training rows. `y` has positions of classes or the user's numbers, and `numbers` the user's row numbers."""

    X: Columns
    y: np.ndarray
    weights: np.ndarray
    numbers: np.ndarray

    def __len__(self) -> int:
        return len(self.y)

    def __getitem__(self, rows: Any) -> "Rows":
        return Rows(self.X[rows], self.y[rows], self.weights[rows], self.numbers[rows])


@dataclass(frozen=True)
class Objective:
    """A likelihood, and the link from its scores to the user's units."""

    likelihood: Likelihood
    link: LogitLink | TargetLink = field(default_factory=LogitLink)

    @property
    def reach(self) -> float:
        """For how many ranges a line goes on beyond a column's values. Under a log link it would soon explode."""
        return 0.1 if isinstance(self.link, TargetLink) and self.link.logarithmic else 1.0

    def targets(self, y: np.ndarray, weights: np.ndarray) -> RowTargets:
        standard = self.link.standard(y) if isinstance(self.link, TargetLink) else y
        return RowTargets(self.likelihood, standard, weights)


class OtherRows(Protocol):
    """The rows beyond the sample, in parts that may lie on other machines. Every function can be pickled."""

    @property
    def count(self) -> int:
        """The number of rows."""

    @property
    def is_here(self) -> bool:
        """Whether the parts are in this process."""

    def without(self, X: Columns, groups: np.ndarray) -> Self:
        """Return these rows less any that would leak the held-out rows X of these groups."""

    def mapped(self, convert: Callable[[Any], Any]) -> Self:
        """Return the parts as `convert` makes them. At first each is `Rows`."""

    def total(self, function: Callable[[Any], np.ndarray]) -> np.ndarray:
        """Return the sum of `function(part)`, in a fixed order."""

    @property
    def destinations(self) -> int:
        """Into how many groups to sort the rows, so that each fits in one machine's memory."""

    def exchanged(
        self,
        split: Callable[[Any], Sequence[Any]],
        here: Sequence[Any],
        join: Callable[[int, list[Any]], Any],
    ) -> list[Any]:
        """Return `join(place, pieces)` for each destination. `here` and each `split(part)` have a piece for each."""


@dataclass(frozen=True, eq=False)
class RowsInMemory:
    """`OtherRows` on this machine. `groups` has each part's."""

    parts: list[Any]
    groups: list[np.ndarray]
    destinations, is_here = 1, True

    @classmethod
    def of(cls, rows: Rows, groups: np.ndarray) -> Self:
        step = max(2048, _PART_VALUES // max(64, rows.X.shape[1]))
        spans = [slice(start, start + step) for start in range(0, len(rows), step)]
        return cls([rows[span] for span in spans], [groups[span] for span in spans])

    @property
    def count(self) -> int:
        return sum(map(len, self.groups))

    def without(self, X: Columns, groups: np.ndarray) -> Self:
        masks = (~np.isin(part_groups, groups) for part_groups in self.groups)
        kept = [
            (part[mask], part_groups[mask])
            for part, part_groups, mask in zip(self.parts, self.groups, masks, strict=True)
            if mask.any()
        ]
        return replace(self, parts=[part for part, _ in kept], groups=[left for _, left in kept])

    def mapped(self, convert: Callable[[Any], Any]) -> Self:
        return replace(self, parts=for_each(convert, self.parts))

    def total(self, function: Callable[[Any], np.ndarray]) -> np.ndarray:
        return np.asarray(sum(self.mapped(function).parts))

    def exchanged(
        self,
        split: Callable[[Any], Sequence[Any]],
        here: Sequence[Any],
        join: Callable[[int, list[Any]], Any],
    ) -> list[Any]:
        return [join(0, [here[0], *(pieces[0] for pieces in self.mapped(split).parts)])]


@dataclass(frozen=True, eq=False)
class Problem:
    """A sample of distinct rows, which is all of them on a table of moderate size.

    Attributes
    ----------
    encoders : one for each column. They know the levels of all the rows.
    groups : integers in a random order. The rows of a group are held out together.
    has_groups : whether the user's groups join any rows.
    rival : another objective, which takes over if it predicts clearly better.
    directions : 1 or -1 for each column in which the model may only rise or fall.
    most_vectors : a limit on the rows that the model keeps. At 0 it has no kernel.
    unlifted : the positions of the features that the kernel does not see, such as a forecast's time.
    """

    rows: Rows
    encoders: Sequence[Encoder]
    groups: np.ndarray
    has_groups: bool
    objective: Objective
    rival: Objective | None = None
    others: OtherRows | None = None
    directions: Mapping[int, int] = field(default_factory=dict)
    most_vectors: int | None = None
    unlifted: Sequence[int] = ()

    @property
    def plan(self) -> Plan:
        others, worth = self.others.count if self.others else 0, min(1.0, float(self.rows.weights.mean()))
        minority = 1 - np.bincount(self.strata).max() / len(self.rows) or 1.0
        return Plan(len(self.rows), others, self.most_vectors, len(self.encoders), worth, minority)

    @property
    def feature_directions(self) -> dict[int, int]:
        """The `directions`, by the position of each column's first feature."""
        firsts = np.cumsum([0, *(len(encoder.names) for encoder in self.encoders)])
        return {int(firsts[column]): direction for column, direction in self.directions.items()}

    @property
    def apart(self) -> set[int]:
        """The features that interact with no other."""
        return {*self.feature_directions, *self.unlifted}

    @property
    def fold_strata(self) -> np.ndarray:
        """The `strata`, with one more for each row of so many observations that every fold should get its share."""
        _, owners, parts = np.unique(self.rows.numbers, return_inverse=True, return_counts=True)
        is_shared = (parts[owners] == MOST_PARTS) & (not self.has_groups)
        return np.asarray(np.where(is_shared, self.strata.max() + 1 + owners, self.strata))

    @property
    def strata(self) -> np.ndarray:
        """The rows' classes, or zeros for numbers."""
        return np.zeros(len(self.rows), int) if self.objective.likelihood.has_dispersion else self.rows.y
