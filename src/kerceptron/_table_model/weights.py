"""Which rows count, and how much: their label, `--weight`, and the `--exposure` over which the label built up."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from kerceptron._data.columns import Column, ColumnType, Profile
from kerceptron._data.reading import Table
from kerceptron._data.words import counted, listing
from kerceptron._learned.losses import Loss


@dataclass(frozen=True, eq=False)
class RowWeights:
    """Each array has a number for each row, or is None for all ones.

    With an exposure, an estimator learns the label's rate, and a row counts by its weight times its exposure.
    """

    weight: np.ndarray | None = None
    exposure: np.ndarray | None = None

    def __getitem__(self, rows: np.ndarray) -> "RowWeights":
        return RowWeights(*(None if part is None else part[rows] for part in (self.weight, self.exposure)))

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


def with_labels(rows: Any, labels: Column, loss: Loss) -> tuple[Any, Column]:
    """Return the rows that have a label, and their labels. Refuse one that the loss cannot take, by its row."""
    if labels.is_missing.any():
        rows, labels = rows.take(np.flatnonzero(~labels.is_missing)), labels[~labels.is_missing]
    if refused := loss.first_refused(labels.values):
        row, needed = refused
        advice = " For costs that are often 0, use --loss tweedie." if labels.values[row] == 0 else ""
        raise ValueError(
            f"{rows.name}, row {rows.row_numbers[row]}: --loss {loss.name} needs a label {needed}, "
            f"but {labels.name!r} is {labels.values[row]:g}.{advice}"
        )
    return rows, labels


def rows_that_count(
    rows: Any, labels: Column, weight: str | None, exposure: Profile | None, notices: list[str]
) -> tuple[Any, Column, RowWeights]:
    """Return the rows with a weight and an exposure above 0, their labels and their weights. Count the others."""
    weights = RowWeights(
        None if weight is None else read_amounts(rows, weight, "--weight").values,
        None if exposure is None else read_amounts(rows, exposure.name, "--exposure", exposure.type).values,
    )
    if weights.sample_weight is None or weights.sample_weight.all():
        return rows, labels, weights
    if weights.exposure is not None and (is_claim := (weights.exposure == 0) & (labels.values != 0)).any():
        row = is_claim.argmax()
        raise ValueError(
            f"{rows.name}, row {rows.row_numbers[row]}: --exposure is 0, but {labels.name!r} is "
            f"{labels.values[row]:g}. Nothing can happen without exposure, so correct one of them."
        )
    kept = np.flatnonzero(weights.sample_weight)
    notices += weightless_notice(len(labels) - len(kept))
    return rows.take(kept), labels[kept].compact() if labels.has_levels else labels[kept], weights[kept]


def unlabelled_notice(count: int) -> list[str]:
    return [f"Skipped {counted(count, 'row')} without a label."] if count else []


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
