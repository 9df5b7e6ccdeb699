"""How much each row counts: its `--weight`, and the `--exposure` over which its label built up."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from kerceptron._data.columns import Column, ColumnType
from kerceptron._data.reading import SparseRows, Table
from kerceptron._data.words import counted, listing


@dataclass(frozen=True, eq=False)
class RowWeights:
    """Each array has a number for each row, or is None for all ones.

    With an exposure, an estimator learns the label's rate, and a row counts by its weight times its exposure.
    """

    weight: np.ndarray | None = None
    exposure: np.ndarray | None = None

    def __getitem__(self, rows: np.ndarray) -> "RowWeights":
        return RowWeights(*(None if own is None else own[rows] for own in (self.weight, self.exposure)))

    @classmethod
    def join(cls, parts: Sequence["RowWeights"]) -> "RowWeights":
        arrays: tuple[list[Any], ...] = [part.weight for part in parts], [part.exposure for part in parts]
        return cls(*(None if own[0] is None else np.concatenate(own) for own in arrays))

    @property
    def sample_weight(self) -> np.ndarray | None:
        if self.exposure is None:
            return self.weight
        return self.exposure if self.weight is None else self.weight * self.exposure

    def rates(self, amounts: np.ndarray) -> np.ndarray:
        """Return the amounts for one unit of exposure."""
        return amounts if self.exposure is None else amounts / self.exposure

    def totals(self, rates: np.ndarray) -> np.ndarray:
        """Return the amounts over each row's exposure."""
        return rates if self.exposure is None else rates * self.exposure

    def rows_that_count(self, labels: Column, rows: Table | SparseRows, notices: list[str]) -> np.ndarray:
        """Return the positions of the rows with a weight and an exposure above 0, and count the others in `notices`."""
        if (weights := self.sample_weight) is None:
            return np.arange(len(labels))
        if self.exposure is not None and (is_claim := (self.exposure == 0) & (labels.values != 0)).any():
            row = is_claim.argmax()
            raise ValueError(
                f"{rows.name}, row {rows.row_numbers[row]}: --exposure is 0, but {labels.name!r} is "
                f"{labels.values[row]:g}. Nothing can happen without exposure, so correct one of them."
            )
        notices += weightless_notice(int(np.sum(weights == 0)))
        return np.flatnonzero(weights)


def weightless_notice(count: int) -> list[str]:
    return [f"Skipped {counted(count, 'row')} with a weight or an exposure of 0."] if count else []


def read_amounts(table: Table, name: str, flag: str, written: ColumnType | None = None) -> Column:
    """Return a column of weights or exposures, and refuse any cell that is not a number of 0 or more."""
    written = written or table.infer_quantity(name)
    if written.kind not in ("number", "empty"):
        held = listing(table.categories(name).levels, 3)
        raise ValueError(f"{flag} needs numbers, and {name!r} of {table.name} holds {held}.")
    column = table.read(name, written)
    if (is_wrong := column.is_missing | (column.values < 0)).any():
        row = is_wrong.argmax()
        found = "missing" if column.is_missing[row] else f"{column.values[row]:g}"
        raise ValueError(
            f"{table.name}, row {table.row_numbers[row]}: {flag} needs a number of 0 or more, "
            f"but {name!r} is {found}."
        )
    return column
