"""The figures of `--by`: those of each group of the judged rows, with their uncertainty."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np

from kerceptron._data.columns import Column
from kerceptron._data.words import counted, value_words
from kerceptron.tables._evaluation.metrics import Outcomes, mean_and_margin
from kerceptron.tables._evaluation.tasks import Classification, Regression, Task

# A smaller group would show single rows, so such groups are pooled, as are those past the largest.
FEWEST_ROWS, MOST_GROUPS = 5, 50
# A column of more different numbers or dates than this is cut into bands of about equal size.
_MOST_VALUES, _BANDS = 12, 5


@dataclass(frozen=True)
class Breakdown:
    """Each of `groups` has its name as "group", its "rows", and each mean beside its 95% margin, if it has one."""

    column: str
    groups: list[dict[str, Any]]

    @classmethod
    def of(cls, column: Column, task: Task, outcomes: Outcomes) -> "Breakdown":
        """Return the figures by the values of `column`, which has the rows of `outcomes` in their order."""
        by_row, groups = _row_figures(task, outcomes), []
        for name, is_member in _members(column).items():
            figures = {}
            for figure, (values, applies) in by_row.items():
                if (rows := is_member & applies).sum() >= FEWEST_ROWS and np.isfinite(values[rows]).all():
                    figures[figure] = mean_and_margin(values[rows], outcomes.weights[rows])
            if isinstance(task, Regression) and is_member.sum() >= FEWEST_ROWS:
                figures |= _totals(task, outcomes, is_member)
            groups.append({"group": name, "rows": int(is_member.sum())})
            for figure, (mean, margin) in figures.items():
                groups[-1] |= {figure: mean, f"{figure}_margin": margin}
        return cls(column.name, groups)


def _row_figures(task: Task, outcomes: Outcomes) -> dict[str, tuple[np.ndarray, np.ndarray | bool]]:
    """Return each figure's value in each row, and a mask of the rows that it is a mean over."""
    truth, predicted, stated = outcomes.truth, outcomes.predicted, outcomes.probabilities
    among: dict[str, np.ndarray] = {}
    if not isinstance(task, Classification):
        figures = {"actual": truth, "predicted": predicted}
        if task.loss.share_below:
            figures["share_below"] = truth <= predicted
        else:
            figures["bias"] = predicted - truth
        if task.loss.figure == "rmse":
            figures["mae"] = np.abs(predicted - truth)
        else:
            figures[task.loss.figure] = task.row_losses(outcomes)
        if outcomes.interval is not None:
            figures["coverage"] = outcomes.is_covered
    elif len(task.classes) == 2:
        is_positive, is_flagged = truth == task.positive_position, predicted == task.positive_position
        figures = {"error_rate": truth != predicted, "positive_rate": is_positive}
        if stated is not None:
            figures["probability"] = stated[:, task.positive_position]
        figures |= dict.fromkeys(("flagged", "recall", "false_alarms"), is_flagged)
        among = {"recall": is_positive, "false_alarms": ~is_positive}
    else:
        figures = {"error_rate": truth != predicted}
        if stated is not None:
            figures["expected_error_rate"] = 1 - stated[np.arange(len(truth)), predicted]
    return {name: (values, among.get(name, True)) for name, values in figures.items()}


def _totals(task: Regression, outcomes: Outcomes, rows: np.ndarray) -> dict[str, tuple[float, float | None]]:
    """Return a group's total exposure, and under a deviance its actual total over the predicted one."""
    figures: dict[str, tuple[float, float | None]] = {}
    if outcomes.exposure is not None:
        amounts = outcomes.exposure * (1 if outcomes.weight is None else outcomes.weight)
        figures["exposure"] = float(amounts[rows].sum()), None
    if task.loss.variance_power and (predicted := outcomes.predicted[rows]).all():
        ratios = outcomes.truth[rows] / predicted
        figures["actual_over_predicted"] = mean_and_margin(ratios, outcomes.weights[rows] * predicted)
    return figures


def _members(column: Column) -> dict[str, np.ndarray]:
    """Return a mask of rows for each group's name, in the order of the values."""
    names, codes = (column.levels.tolist(), column.values) if column.has_levels else _bands(column)
    names, codes = [*names, "(missing)"], np.where(column.is_missing, len(names), codes)
    counts = np.bincount(codes, minlength=len(names))
    largest = np.argsort(-counts, kind="stable")[:MOST_GROUPS]
    shown = largest[counts[largest] >= FEWEST_ROWS]
    # A few pooled rows would follow from the total less the other groups, so the smallest group joins them.
    shown = np.sort(shown[:-1] if 0 < len(codes) - counts[shown].sum() < FEWEST_ROWS else shown)
    members = {names[code]: codes == code for code in shown}
    if others := int(np.count_nonzero(counts)) - len(shown):
        members[f"({counted(others, 'other value')})"] = ~np.isin(codes, shown)
    return members


def pooled_runs(rows: np.ndarray, fewest: int = FEWEST_ROWS) -> np.ndarray:
    """Return a number for each of some consecutive places, which joins them into runs of `fewest` rows or more.

    >>> pooled_runs(np.array([1, 4, 9, 5, 2])).tolist()
    [0, 0, 1, 2, 2]
    """
    starts, ends = [0], np.cumsum(rows)
    for end in ends:
        if min(end - starts[-1], ends[-1] - end) >= fewest:
            starts.append(end)
    return np.searchsorted(starts[1:], ends)


def _bands(column: Column) -> tuple[list[str], np.ndarray]:
    """Return the name of each value or band of values, and each row's position among them."""
    values = column.values[~column.is_missing]
    if len(ends := np.unique(values)) <= _MOST_VALUES:
        return value_words(ends, column.kind), np.searchsorted(ends, column.values)
    ends = np.unique(np.quantile(values, np.arange(1, _BANDS) / _BANDS, method="inverted_cdf"))
    if column.kind == "number" and len(ends) > 1:  # A quantile is some row's own value.
        ends = ends.round(1 - int(np.floor(np.log10(np.diff(ends).min()))))
    words = value_words(ends, column.kind)
    between = [f"over {low} to {high}" for low, high in pairwise(words)]
    return [f"up to {words[0]}", *between, f"over {words[-1]}"], np.searchsorted(ends, column.values)
