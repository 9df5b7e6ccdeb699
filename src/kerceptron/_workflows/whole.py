"""Fitting a table that is read whole: judge the method on held-out rows, and learn from all of them."""

from dataclasses import replace
from itertools import count

import numpy as np

from kerceptron._allowance import expect
from kerceptron._engine.plain import plain_cost
from kerceptron._progress import progress_bar
from kerceptron._reading import LibsvmSource, TableSource
from kerceptron._solvers.folds import Split
from kerceptron._tables import doubts
from kerceptron._tables.cells import ColumnCells
from kerceptron._tables.examples import Examples, gather_examples, some_rows
from kerceptron._tables.metrics import ClassScores, Outcomes
from kerceptron._tables.report import FitResult, Report
from kerceptron._tables.rivals import choose_rivals
from kerceptron._tables.settings import FitSettings
from kerceptron._tables.splits import choose_groups, choose_splits, later_split
from kerceptron._tables.tasks import Regression, Task
from kerceptron._tables.tuning import TUNING_FOLDS, tuning_grid
from kerceptron._tables.validation import Trial
from kerceptron._tables.words import counted

_ROWS_TO_CHECK_TIME = 200


def fit_whole(source: TableSource | LibsvmSource, settings: FitSettings) -> FitResult:
    fits_per_model = 1 + TUNING_FOLDS * len(tuning_grid(settings))
    examples = gather_examples(source, source.read(), settings, complete=True)
    task, truth = examples.task(settings)
    notices = [*source.notices, *examples.notices]
    copies = examples.cells.number_distinct()
    groups = choose_groups(examples, copies, notices)
    splits, method = _plan(examples, task, truth, groups, settings, source.name, notices)
    dated = _date_to_check(examples) if settings.time is None else None

    total = fits_per_model * (len(splits) + 1 + (dated is not None))
    expect(total * plain_cost(len(truth), len(truth), examples.cells.width))
    with progress_bar("Tuning" if settings.tune else "Fitting", total, settings.progress) as update:
        fits = count(1)
        trial = Trial(examples, task, truth, groups, settings, lambda: update(next(fits)))
        model, outcomes = trial.fit_and_judge(splits)
        if dated is not None:
            notices += doubts.worse_later(task, outcomes, task.decide(trial.hold_out(dated[1])), dated[0])
        update(total, "comparing")
        kinds = choose_rivals(
            task, len(model.columns), with_boosting=settings.model == "auto", notices=notices
        )
        rivals = {name: trial.judge_rival(rival, splits) for name, rival in kinds.items()}
    if isinstance(task, Regression):
        rivals["mean"] = Outcomes.pool([task.guess(truth[train], truth[test]) for train, test in splits])

    scores = task.measure(outcomes)
    model = replace(model, accuracy=scores.figures().get("accuracy"), rmse=scores.figures().get("rmse"))
    report = Report.of(
        model,
        scores,
        file=source.name,
        rows=len(truth),
        method=method + (", each tuned without its held-out rows" if settings.tune else ""),
        baselines={name: task.measure(rival) for name, rival in rivals.items()},
        repeated_rows=int(len(copies) - copies.max() - 1),
        held_out=outcomes,
        sample=some_rows(examples.cells),
        notices=notices,
    )
    notices += doubts.leaks(task, examples.cells, truth, copies) + doubts.doubts(report)
    if settings.model == "auto":
        notices += doubts.clearly_better(task, outcomes, rivals)
    else:
        notices += _advice_after_fit(report, suits_auto=isinstance(examples.cells, ColumnCells))
    return FitResult(model, report)


def _plan(
    examples: Examples,
    task: Task,
    truth: np.ndarray,
    groups: np.ndarray,
    settings: FitSettings,
    file: str,
    notices: list[str],
) -> tuple[list[Split], str]:
    """Return the splits on which to judge, and their description."""
    if examples.times is None:
        splits = choose_splits(
            task.strata(truth), groups, settings.seed, task.name if settings.model == "auto" else None
        )
        if not splits:
            cause = "are in one --group" if settings.group is not None else "have the same inputs"
            raise ValueError(f"All the rows of {file} {cause}, so none can be held out to judge a model.")
        if (held := sum(len(test) for _, test in splits)) < len(truth):
            return splits, f"On {counted(held, 'held-out row')}" + f", in {len(splits)} folds" * (
                len(splits) > 1
            )
        return splits, f"Cross-validated in {len(splits)} folds"
    if (split := later_split(examples.times, examples.groups)) is None:
        cause = "is later than the others" + ("" if settings.group is None else " and of a new --group")
        raise ValueError(f"No row of {file} {cause} by --time {settings.time!r}, so none can judge a model.")
    if undated := int(np.isnan(examples.times).sum()):
        notices.append(
            f"--time {settings.time!r} is missing in {counted(undated, 'row')}. The saved model learns from "
            "such rows, and the figures leave them out."
        )
    return [
        split
    ], f"On the latest {counted(len(split[1]), 'row')}, after learning from the {len(split[0]):,} before"


def _date_to_check(examples: Examples) -> tuple[str, Split] | None:
    """Return the date column that best orders the rows, and its split into earlier and later ones."""
    if not isinstance(cells := examples.cells, ColumnCells) or len(cells) < _ROWS_TO_CHECK_TIME:
        return None
    dates = {name: values for name, values in cells.numbers.items() if cells.types[name].kind == "date"}
    if not dates:
        return None
    # The time of an event ends later, as a rule, than a date of birth or of joining.
    name = max(dates, key=lambda name: np.nanmedian(dates[name]))
    split = later_split(dates[name], examples.groups)
    return None if split is None else (name, split)


def _advice_after_fit(report: Report, *, suits_auto: bool) -> list[str]:
    own, logistic = report.scores, report.baselines["logistic_regression"]
    assert isinstance(own, ClassScores) and isinstance(logistic, ClassScores)  # noqa: PT018
    found = ["A logistic regression does as well as this model here, or better."]
    pointer = (
        "`kerceptron auto` learns the kernel from the table. It takes longer, and is usually more accurate."
    )
    return found * doubts.does_no_better(own, logistic) + [pointer] * (suits_auto and own.accuracy < 1)
