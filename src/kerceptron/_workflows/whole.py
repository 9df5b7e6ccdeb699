"""Fitting a table that is read whole: judge the method on held-out rows, and learn from all of them."""

from itertools import count

import numpy as np

from kerceptron._allowance import expect
from kerceptron._columns import Columns
from kerceptron._engine.plain import plain_cost
from kerceptron._evaluation import doubts
from kerceptron._evaluation.baselines import choose_baselines
from kerceptron._evaluation.metrics import ClassScores, Outcomes
from kerceptron._evaluation.report import FitResult, Report
from kerceptron._evaluation.scoring import judged
from kerceptron._evaluation.splits import choose_groups, choose_splits, later_split
from kerceptron._evaluation.tasks import Regression, Task, task_of_examples
from kerceptron._evaluation.tuning import TUNING_FOLDS, tuning_grid
from kerceptron._evaluation.validation import Trial
from kerceptron._progress import progress_bar
from kerceptron._reading import LibsvmSource, TableSource
from kerceptron._solvers.folds import Split
from kerceptron._tables.cells import number_distinct
from kerceptron._tables.examples import Examples, gather_examples, some_rows
from kerceptron._tables.settings import FitSettings, learner_of
from kerceptron._tables.words import counted

_ROWS_TO_CHECK_TIME = 200


def fit_whole(source: TableSource | LibsvmSource, settings: FitSettings) -> FitResult:
    fits_per_model = 1 + TUNING_FOLDS * len(tuning_grid(settings))
    examples = gather_examples(source, source.read(), settings, complete=True)
    task, truth, learner = task_of_examples(examples, settings), examples.labels.values, learner_of(settings)
    notices = [*source.notices, *examples.notices]
    copies = number_distinct(examples.cells)
    groups = choose_groups(examples, copies, notices)
    splits, method = _plan(examples, task, groups, settings, source.name, notices)
    dated = _date_to_check(examples) if settings.time is None else None

    total = fits_per_model * (len(splits) + 1 + (dated is not None))
    expect(total * plain_cost(len(truth), len(truth), examples.cells.width))
    with progress_bar("Tuning" if settings.tune else "Fitting", total, settings.progress) as update:
        fits = count(1)
        trial = Trial(examples, task, groups, settings, lambda: update(next(fits)))
        model, outcomes = trial.fit_and_judge(splits)
        if dated is not None:
            notices += doubts.worse_later(task, outcomes, task.decide(trial.hold_out(dated[1])), dated[0])
        update(total, "comparing")
        kinds = choose_baselines(task, len(model.columns), with_boosting=learner.is_slow, notices=notices)
        baselines = {name: trial.judge_baseline(baseline, splits) for name, baseline in kinds.items()}
    if isinstance(task, Regression):
        baselines["mean"] = Outcomes.pool([task.guess(truth[train], truth[test]) for train, test in splits])

    result = judged(
        model,
        task.measure(outcomes),
        file=source.name,
        rows=len(truth),
        method=method + (", each tuned without its held-out rows" if settings.tune else ""),
        baselines={name: task.measure(baseline) for name, baseline in baselines.items()},
        repeated_rows=int(len(copies) - copies.max() - 1),
        held_out=outcomes,
        sample=some_rows(examples.cells),
        notices=notices + doubts.leaks(task, examples.cells, truth, copies),
    )
    if learner.is_slow:
        advice = doubts.clearly_better(task, outcomes, baselines)
    else:
        advice = _advice_after_fit(result.report, suits_auto=isinstance(examples.cells, Columns))
    result.report.notices.extend(advice)
    return result


def _plan(
    examples: Examples,
    task: Task,
    groups: np.ndarray,
    settings: FitSettings,
    file: str,
    notices: list[str],
) -> tuple[list[Split], str]:
    """Return the splits on which to judge, and their description."""
    truth = examples.labels.values
    if examples.times is None:
        splits = choose_splits(
            task.strata(truth), groups, settings.seed, task.name if learner_of(settings).is_slow else None
        )
        if not splits:
            cause = "are in one --group" if settings.group is not None else "have the same inputs"
            raise ValueError(f"All the rows of {file} {cause}, so none can be held out to judge a model.")
        if (held := sum(len(test) for _, test in splits)) < len(truth):
            folds = f", in {len(splits)} folds" if len(splits) > 1 else ""
            return splits, f"On {counted(held, 'held-out row')}{folds}"
        return splits, f"Cross-validated in {len(splits)} folds"
    if (split := later_split(examples.times, examples.groups)) is None:
        cause = "is later than the others" + ("" if settings.group is None else " and of a new --group")
        raise ValueError(f"No row of {file} {cause} by --time {settings.time!r}, so none can judge a model.")
    if undated := int(np.isnan(examples.times).sum()):
        notices.append(
            f"--time {settings.time!r} is missing in {counted(undated, 'row')}. The saved model learns from "
            "such rows, and the figures leave them out."
        )
    earlier, later = map(len, split)
    return [split], f"On the latest {counted(later, 'row')}, after learning from the {earlier:,} before"


def _date_to_check(examples: Examples) -> tuple[str, Split] | None:
    """Return the date column that best orders the rows, and its split into earlier and later ones."""
    if not isinstance(cells := examples.cells, Columns) or len(cells) < _ROWS_TO_CHECK_TIME:
        return None
    dates = {column.name: column.values for column in cells if column.kind == "date"}
    if not dates:
        return None
    # The time of an event ends later, as a rule, than a date of birth or of joining.
    name = max(dates, key=lambda name: np.nanmedian(dates[name]))
    split = later_split(dates[name], examples.groups)
    return None if split is None else (name, split)


def _advice_after_fit(report: Report, *, suits_auto: bool) -> list[str]:
    own, logistic = report.scores, report.baselines["logistic_regression"]
    assert isinstance(own, ClassScores) and isinstance(logistic, ClassScores)  # noqa: PT018
    advice = []
    if doubts.does_no_better(own, logistic):
        advice.append("A logistic regression does as well as this model here, or better.")
    if suits_auto and own.accuracy < 1:
        advice.append(
            "`kerceptron auto` learns the kernel from the table. It takes longer, and is usually more accurate."
        )
    return advice
