"""Moving rows to their cells, solving the cells where the rows arrive, and gathering one expansion."""

from dataclasses import dataclass, fields
from functools import partial
from typing import Any

import numpy as np

from kerceptron._learned.fit.cells import (
    Places,
    choose_prototypes,
    members_of,
    place_rows,
    solve_cell,
    unsettled_rows,
)
from kerceptron._learned.fit.other_rows import JointModel, LiftedPart
from kerceptron._learned.fit.problem import OtherRows
from kerceptron._learned.model.cells import Cells
from kerceptron._runtime.config import own_config
from kerceptron._runtime.monitor import Monitor
from kerceptron._runtime.sizes import Sized
from kerceptron._runtime.threads import for_each, free_threads, serial_blas

# The model keeps the rows of its cells. Past this many, a random share of them takes part.
MOST_ROWS_IN_CELLS = 2_000_000


@dataclass(frozen=True, eq=False)
class ScoredRows(Sized):
    """Lifted rows with their targets, weights and row numbers, and their scores so far."""

    lifted: np.ndarray
    y: np.ndarray
    weights: np.ndarray
    numbers: np.ndarray
    scores: np.ndarray

    def __len__(self) -> int:
        return len(self.y)

    def _arrays(self) -> list[np.ndarray]:
        return [getattr(self, field.name) for field in fields(self)]

    def __getitem__(self, rows: Any) -> "ScoredRows":
        return ScoredRows(*(array[rows] for array in self._arrays()))

    @staticmethod
    def joined(parts: list["ScoredRows"]) -> "ScoredRows":
        if len(parts) == 1:
            return parts[0]
        return ScoredRows(*map(np.concatenate, zip(*(part._arrays() for part in parts), strict=True)))


@dataclass(frozen=True, eq=False)
class _Piece(Sized):
    rows: ScoredRows
    places: Places


@dataclass(frozen=True, eq=False)
class _Plan:
    """All that a machine needs to route rows and to solve cells. Each destination takes a run of the cells."""

    model: JointModel
    ridge: float
    share: float
    prototypes: np.ndarray
    runs: list[range]
    monitor: Monitor

    def split_part(self, part: LiftedPart) -> list[_Piece]:
        return self.split(
            ScoredRows(part.lifted, part.y, part.weights, part.numbers, self.model.scores(part))
        )

    def split(self, rows: ScoredRows) -> list[_Piece]:
        """Return, for each destination, the rows that are near one of its cells."""
        chosen = unsettled_rows(self.model.objective.targets(rows.y, rows.weights), rows.scores)
        chosen = chosen[np.random.default_rng(rows.numbers[:1]).random(len(chosen)) < self.share]
        rows = rows if len(chosen) == len(rows) else rows[chosen]
        places = place_rows(self.model.lift.kernel, self.prototypes, rows.lifted)
        if len(self.runs) == 1:
            return [_Piece(rows, places)]
        masks = (((run.start <= places.cells) & (places.cells < run.stop)).any(axis=1) for run in self.runs)
        return [_Piece(rows[mask], Places(places.cells[mask], places.gaps[mask])) for mask in masks]

    def solve(self, place: int, pieces: list[_Piece]) -> tuple[ScoredRows, Cells]:
        """Return one destination's cells, and the rows that they keep."""
        rows, run = ScoredRows.joined([piece.rows for piece in pieces]), self.runs[place]
        members = members_of(
            Places(*map(np.concatenate, zip(*(piece.places for piece in pieces), strict=True))), run
        )
        kept, positions = np.unique(np.concatenate(members), return_inverse=True)
        dual = np.empty((len(positions), rows.scores.shape[1]), np.float32)
        cells = Cells(self.prototypes[run], np.cumsum([0, *map(len, members)]), positions, dual)

        def solve(cell: int) -> None:
            inside = rows[members[cell]]
            targets = self.model.objective.targets(inside.y, inside.weights)
            dual[cells.span(cell)] = solve_cell(
                self.model.lift.kernel, inside.lifted, targets, inside.scores, self.ridge, self.monitor
            )
            self.monitor.report(cell / len(members), "solving cells")

        threads = free_threads()
        with serial_blas(), own_config(threads=1):
            for_each(solve, range(len(members)), threads)
        return rows if len(kept) == len(rows) else rows[kept], cells


def fit_cells(
    model: JointModel,
    sample: ScoredRows,
    others: OtherRows | None,
    ridge: float,
    random: np.random.Generator,
    monitor: Monitor,
) -> tuple[ScoredRows, Cells]:
    """Return cells that fit what `model` leaves of the sample and the `others`, and the rows that they keep."""
    unsettled = unsettled_rows(model.objective.targets(sample.y, sample.weights), sample.scores)
    expected = len(unsettled) * (1 + (others.count if others else 0) / len(sample))
    share = min(1.0, MOST_ROWS_IN_CELLS / max(1, expected))
    prototypes = sample.lifted[:1]
    if len(unsettled):
        prototypes = choose_prototypes(
            model.lift.kernel, sample.lifted[unsettled], int(share * expected), random
        )
    destinations = min(len(prototypes), others.destinations if others else 1)
    ends = np.linspace(0, len(prototypes), destinations + 1).astype(int).tolist()
    # Another machine has neither this clock nor this progress bar.
    monitor = monitor if others is None or others.is_here else Monitor()
    plan = _Plan(model, ridge, share, prototypes, list(map(range, ends, ends[1:])), monitor)
    if others is None:
        return plan.solve(0, plan.split(sample))
    solved = others.exchanged(partial(_Plan.split_part, plan), plan.split(sample), partial(_Plan.solve, plan))
    if len(solved) == 1:
        return solved[0]
    starts = np.cumsum([0, *(len(rows) for rows, _ in solved)])
    sizes = np.concatenate([np.diff(cells.firsts) for _, cells in solved])
    members = np.concatenate(
        [start + cells.members for start, (_, cells) in zip(starts, solved, strict=False)]
    )
    dual = np.concatenate([cells.dual for _, cells in solved])
    cells = Cells(prototypes, np.append(0, sizes.cumsum()), members, dual)
    return ScoredRows.joined([rows for rows, _ in solved]), cells
