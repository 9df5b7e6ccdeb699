"""Fitting a table that is read whole: judge the method on held-out rows, and learn from all of them."""

import re
import warnings
from itertools import count
from typing import Any

import numpy as np

from kerceptron._core.folds import Split
from kerceptron._data.columns import Column, Columns
from kerceptron._data.reading import open_table
from kerceptron._data.words import counted, private
from kerceptron._learned.backtest import LATEST_SHARE, LEAST_TIMES
from kerceptron._learned.series.clock import stray_times
from kerceptron._runtime.progress import progress_bar
from kerceptron._table_model.cells import number_distinct
from kerceptron._table_model.examples import Examples, gather_examples
from kerceptron._table_model.inputs import is_repeated_id
from kerceptron._table_model.labels import loss_advice
from kerceptron._table_model.model import TableModel
from kerceptron._table_model.settings import FitSettings
from kerceptron.tables._evaluation import doubts
from kerceptron.tables._evaluation.forecasts import backtest_of_split
from kerceptron.tables._evaluation.metrics import Outcomes, Scores
from kerceptron.tables._evaluation.report import Report
from kerceptron.tables._evaluation.splits import choose_groups, choose_splits, later_split, own_folds_will_do
from kerceptron.tables._evaluation.tasks import Regression, Task, task_of_examples
from kerceptron.tables._evaluation.validation import Trial

_ROWS_TO_CHECK_TIME = 25
# A model leans on a column that has this share of the importance.
_LEANS = 0.1
_TIME_NAME = re.compile(r"(date|day|week|month|quarter|year|time|period)s?", re.I)


def fit_whole(data: Any, settings: FitSettings) -> Report:
    with open_table(data, settings.read) as source:
        examples = gather_examples(source, source.read(), settings, complete=True)
    task, truth = task_of_examples(examples, settings), examples.labels.values
    notices = private(source.notices) + examples.notices
    copies = number_distinct(examples.cells)
    groups = choose_groups(examples, copies, notices)
    splits = _plan(examples, task, groups, settings, source.name, notices)
    time = _likely_time(examples) if examples.time is None else examples.time
    check = later_split(time.values, examples.groups) if time is not None and examples.time is None else None
    trend = _trend_column(examples, splits[0], notices) if settings.is_learned else None
    # Class weights move the decision, which a learned kernel's held-out probabilities do not show.
    uses_own = settings.is_learned and not settings.class_weight and own_folds_will_do(examples, copies)

    total = 1 + (0 if uses_own else len(splits)) + (check is not None)
    with progress_bar("Tuning" if settings.tune else "Fitting", total, settings.progress) as update:
        fits = count(1)
        trial = Trial(examples, task, groups, settings, lambda: update(min(total, next(fits))), trend)
        model = _fit_noting_warnings(trial, notices) if settings.is_learned else trial.fit()
        if uses_own:
            splits, outcomes = trial.judge_by_own_folds(model)
        else:
            outcomes = trial.judge(model, splits)
        if time is not None and check is not None:
            later = task.decide(trial.hold_out(check))
            notices += doubts.much_worse(task, outcomes, later, doubts.WORSE_LATER, time.name)
        update(total, "comparing")
        new_ids = _judge_new_ids(trial, model, outcomes, notices)
        baselines, backtest = trial.judge_baselines(model, splits, notices), None
    if examples.time is not None and isinstance(task, Regression):
        backtest = backtest_of_split(examples, model.series or (), splits[0])
        baselines = backtest.baselines | baselines

    # Without --time, a number's trend is the later rows' to doubt, while classes that follow the date may be a leak.
    trending = time if isinstance(task, Regression) else examples.time
    notices += doubts.leaks(task, examples.cells, truth, copies, trending)
    if isinstance(task, Regression) and not settings.given("loss", "quantile", "time"):
        notices += loss_advice(examples.labels)
    if settings.is_learned:
        notices += doubts.clearly_better(task, outcomes, baselines)
    return Report.of(
        model,
        task,
        outcomes,
        baselines,
        examples.cells,
        None if examples.by is None else examples.by[np.concatenate([test for _, test in splits])],
        file=source.name,
        rows=len(truth),
        method=_method(examples, splits)
        + (", each tuned without its held-out rows" if settings.tune else ""),
        repeated_rows=int(len(copies) - copies.max() - 1),
        new_ids=new_ids,
        backtest=backtest,
        notices=notices,
    )


def _plan(
    examples: Examples, task: Task, groups: np.ndarray, settings: FitSettings, file: str, notices: list[str]
) -> list[Split]:
    """Return the splits on which to judge: folds, or under `--time` the earlier and the later rows."""
    if examples.time is None:
        sparing = task.name if settings.is_learned else None
        if not (splits := choose_splits(task.strata(examples.labels.values), groups, settings.seed, sparing)):
            cause = "are in one --group" if settings.group is not None else "have the same inputs"
            raise ValueError(f"All the rows of {file} {cause}, so none can be held out to judge a model.")
        return splits
    times = examples.time.values
    if settings.is_learned and not examples.time.is_missing.any():  # The forecast's own fit warns of these.
        times = np.where(stray_times(times), np.nan, times)
    if (split := later_split(times, examples.groups)) is None:
        cause = "is later than the others" + ("" if settings.group is None else " and of a new --group")
        raise ValueError(f"No row of {file} {cause} by --time {settings.time!r}, so none can judge a model.")
    if undated := int(examples.time.is_missing.sum()):
        notices.append(
            f"--time {settings.time!r} is missing in {counted(undated, 'row')}. The saved model learns from "
            "such rows, and the figures leave them out."
        )
    return [split]


def _method(examples: Examples, splits: list[Split]) -> str:
    """Return how the judged rows were kept apart, in words."""
    held = sum(len(test) for _, test in splits)
    if examples.time is not None:
        return f"On the latest {counted(held, 'row')}, after learning from the {len(splits[0][0]):,} before"
    if held == len(examples.labels):
        return f"Cross-validated in {len(splits)} folds"
    return f"On {counted(held, 'held-out row')}" + (f", in {len(splits)} folds" if len(splits) > 1 else "")


def _trend_column(examples: Examples, split: Split, notices: list[str]) -> str | None:
    """Return the name of the `--time` column if the model can forecast along it. If not, say why."""
    if (time := examples.time) is None or not isinstance(cells := examples.cells, Columns):
        return None
    if time.name not in cells.names or cells.named[time.name].has_levels:
        cause = "is no input of dates or numbers"
    elif time.is_missing.any():
        cause = "has gaps"
    elif len(np.unique(time.values[split[0]])) < LEAST_TIMES:
        cause = f"has under {LEAST_TIMES} different values before the judged rows"
    elif not _start_varies(examples, time, split[0]):
        cause = "begins with too few rows, or with only one label or --group, to try a trend on"
    else:
        return time.name
    notices.append(f"The model carries no trend into later rows, since {time.name!r} {cause}.")
    return None


def _start_varies(examples: Examples, time: Column, rows: np.ndarray) -> bool:
    """Whether a model can be fitted on the start of these rows, as the estimator's own backtest must."""
    moments = np.unique(time.values[rows])
    start = rows[time.values[rows] < moments[-round(LATEST_SHARE * len(moments))]]
    has_groups = examples.groups is None or np.ptp(examples.groups[start]) > 0
    return bool(has_groups and np.ptp(examples.labels.values[start]) and len(start) >= len(rows) / 10)


def _likely_time(examples: Examples) -> Column | None:
    """Return the input that best orders the rows in time: a date, or a number that is named so and never falls."""
    if not isinstance(cells := examples.cells, Columns) or len(cells) < _ROWS_TO_CHECK_TIME:
        return None
    if dates := [column for column in cells if column.kind == "date"]:
        # The time of an event ends later, as a rule, than a date of birth or of joining.
        return max(dates, key=lambda column: np.nanmedian(column.values))
    named = (column for column in cells if column.kind == "number" and _TIME_NAME.fullmatch(column.name))
    return next((column for column in named if (np.diff(column.values) >= 0).all()), None)


def _fit_noting_warnings(trial: Trial, notices: list[str]) -> TableModel:
    """Return the model of all the rows. Its warnings go into the report too, so that a page has them."""
    with warnings.catch_warnings(record=True, action="always", category=UserWarning) as caught:
        model = trial.fit()
    for warning in caught:
        warnings.warn(warning.message, stacklevel=5)
    said = (str(warning.message) for warning in caught if issubclass(warning.category, UserWarning))
    notices += private(dict.fromkeys(said))
    return model


def _judge_new_ids(
    trial: Trial, model: TableModel, usual: Outcomes, notices: list[str]
) -> tuple[str, Scores] | None:
    """Return the repeated id that the model leans on most, if any, and its figures on rows of new ones."""
    if trial.examples.time is not None or not isinstance(cells := trial.examples.cells, Columns):
        return None
    shares = model.importances or dict.fromkeys(cells.names, 1.0)
    leaned_on = (cells.named[name] for name, share in shares.items() if share >= _LEANS)
    column = next(filter(is_repeated_id, leaned_on), None)
    if column is None or (outcomes := trial.judge_new_values(column)) is None:
        return None
    notices += doubts.much_worse(trial.task, usual, outcomes, doubts.WORSE_ON_NEW, column.name)
    return column.name, trial.task.measure(outcomes)
