"""Judging a saved model on a labelled file."""

from dataclasses import replace
from typing import Any

import numpy as np

from kerceptron._data.columns import Column
from kerceptron._data.columns.levels import UNKNOWN, recode
from kerceptron._data.reading import ReadOptions
from kerceptron._data.words import counted, listing, private, quantity
from kerceptron._learned.losses import loss_of_estimator
from kerceptron._runtime.output import PathLike
from kerceptron._runtime.progress import progress_bar
from kerceptron._table_model.answers import gives_intervals, predict_cells
from kerceptron._table_model.cells import Cells, shuffled
from kerceptron._table_model.examples import read_by
from kerceptron._table_model.labels import MAX_CLASSES, find_class
from kerceptron._table_model.matching import find_column
from kerceptron._table_model.model import TableModel, with_cutoff
from kerceptron._table_model.settings import METRICS, check_choice
from kerceptron._table_model.weights import RowWeights
from kerceptron.tables._evaluation.doubts import doubts
from kerceptron.tables._evaluation.forecasts import backtest_of_model
from kerceptron.tables._evaluation.metrics import COVERAGE, Outcomes
from kerceptron.tables._evaluation.report import Report
from kerceptron.tables._evaluation.tasks import Classification, Regression, Task
from kerceptron.tables._report.page import with_page
from kerceptron.tables._workflows.sources import ModelOrPath, apply_to, check_outputs

MAX_RANKED_COLUMNS = 1000
_IMPORTANCE_ROWS = 5000
_SHUFFLES = 5


def evaluate_file(
    model: ModelOrPath,
    data: Any,
    *,
    target: str | int | None = None,
    importance: bool = False,
    metric: str | None = None,
    read: ReadOptions | None = None,
    progress: bool = False,
    threshold: float | None = None,
    positive: str | None = None,
    report: PathLike | None = None,
    weight: str | int | None = None,
    by: str | int | None = None,
) -> Report:
    """Compare a model's predictions with the labels of a file.

    Parameters
    ----------
    model : a `TableModel`, an estimator fitted in Python, or the path of either.
    data : a path, "-" for standard input, or a data frame.
    target : the label column, if it is not named as in training.
    importance : rank the input columns by how much worse `metric` gets when each is shuffled.
    metric : "accuracy", "balanced_accuracy", "auc" or "f1"; for a number, "rmse", "mae" or "r2". By
        default it is accuracy, or the model's own loss.
    read : how to read the file, where it leaves that open.
    progress : show a bar on standard error.
    threshold, positive : of two classes, predict `positive` from this probability up. For an outlier
        detector, `positive` is the label of the outliers; by default the rarer one.
    report : where to write the report as a web page, if anywhere.
    weight : a column that says how much each row counts in the figures.
    by : a column for each of whose values the report gives figures.
    """
    check_outputs([report], [model, data])
    with apply_to(model, data, read, target, whole=True) as (matcher, chunks):
        table = next(chunks)
    fitted, file = matcher.model, matcher.source.name
    fitted = with_cutoff(fitted, threshold, None if fitted.task == "outliers" else positive)
    weight = None if weight is None else find_column(weight, matcher.source, "--weight")
    by = None if by is None else find_column(by, matcher.source, "--by")
    skipped: list[str] = []
    table, labels, weights = matcher.labelled_rows(table, fitted.classes, weight, skipped)
    if not len(labels):
        which = "" if weights.sample_weight is None else " that weigh more than 0"
        raise ValueError(
            f"{file} has no labelled rows{which}. To get predictions without labels, use predict."
        )
    cells = matcher.cells(table)
    notices = matcher.notices() + skipped
    if weight is None and fitted.weight is not None:
        notices.append(
            f"The model was fitted with --weight {fitted.weight!r}, and these figures are not weighted."
        )

    task: Task
    backtest, baselines = None, {}
    if labels.has_levels:
        labels = _as_outlier_signs(labels, positive, notices) if fitted.task == "outliers" else labels
        task, truth = _match_labels(fitted, labels, file, notices)
    else:
        task, truth = Regression(loss_of_estimator(fitted.estimator)), labels.values
        if backtest := backtest_of_model(fitted, task, cells, truth, weights):
            baselines = backtest.baselines
        else:
            baselines[task.constant_name] = task.guess(truth, weights, truth).weighted(weights)
    usual = task.loss.figure if isinstance(task, Regression) else "accuracy"
    check_choice("metric", chosen := metric or usual, dict.fromkeys([usual, *METRICS[task.name]]))
    ranked = _rank_columns(fitted, task, cells, truth, weights, chosen, progress) if importance else None
    if metric is not None and not importance:
        notices.append("--metric steers --importance, and changes nothing without it.")

    # The report names this file's label and weights, and states effects and constraints for its positive class.
    layout = fitted.layout if target is None else replace(fitted.layout, label=str(target))
    named = task.positive if task.classes == fitted.classes else fitted.positive
    found = Report.of(
        replace(fitted, layout=layout, weight=weight, positive=named),
        task,
        _outcomes(fitted, cells, truth, weights, COVERAGE if gives_intervals(fitted.estimator) else None),
        baselines,
        cells,
        None if by is None else read_by(table, by),
        file=file,
        rows=len(truth),
        method="On every labelled row",
        backtest=backtest,
        metric=chosen,
        importance=ranked,
        notices=notices,
    )
    if fitted.task != "outliers":
        found.notices.extend(doubts(found))
    if len(truth) == fitted.rows and matcher.reads_training_rows:
        found.notices.append(_training_rows_notice(fitted))
    options = {"target": target, "weight": weight, "by": by, "threshold": threshold, "positive": positive}
    options |= {"importance": importance, "metric": metric}
    return with_page(found, report, "evaluate", {"Model": model, "Data": data}, options, read)


def _training_rows_notice(model: TableModel) -> str:
    notice = (
        f"The model also learned from {model.rows:,} rows. If these are the same ones, the figures flatter it"
    )
    if model.accuracy is not None:
        notice += f": on unseen rows, its accuracy was {model.accuracy:.1%}"
    elif model.rmse is not None:
        notice += f": on unseen rows, its RMSE was {quantity(model.rmse, model.rmse)}"
    return f"{notice}."


def _as_outlier_signs(labels: Column, positive: str | None, notices: list[str]) -> Column:
    """Return two labels as a detector spells them: -1 for an outlier and 1 for any other row."""
    if positive is None and set(labels.levels) <= {"-1", "1"}:
        return labels
    if len(labels.levels) != 2:
        raise ValueError(
            f"An outlier detector is judged on two labels, and these are {listing(labels.levels)}."
        )
    rarer = labels.levels[labels.counts().argmin()]
    outlier = rarer if positive is None else find_class(positive, list(labels.levels), "--positive")
    notices.append(
        f"Took the rows labelled {outlier!r} as the outliers, which are class -1. --positive names them."
    )
    return labels.respelled(["-1" if level == outlier else "1" for level in labels.levels])


def _match_labels(
    model: TableModel, labels: Column, file: str, notices: list[str]
) -> tuple[Classification, np.ndarray]:
    """Return the model's classes followed by any that it does not know, and each row's position among them."""
    is_unknown = recode(labels, model.classes) == UNKNOWN
    unknown = [labels.levels[code] for code in np.unique(labels.values[is_unknown])]
    if unknown:
        clash = (
            f"{file} has {counted(int(is_unknown.sum()), 'row')} labelled {listing(unknown)}, "
            f"but the model's classes are {listing(model.classes)}."
        )
        if is_unknown.mean() > 0.5 or len(unknown) > MAX_CLASSES:
            raise ValueError(
                f"{clash} Spell the labels as in training, or name another column with --target."
            )
        summary = "Rows with a label that the model does not know count as errors."
        notices += private([f"{clash} Those rows count as errors."], summary)
    classes = model.classes + unknown
    truth = recode(labels, classes)
    positive = (model.positive or classes[int(truth.mean() <= 0.5)]) if len(classes) == 2 else None
    return Classification(classes, positive, model.threshold), truth


def _outcomes(
    model: TableModel, cells: Cells, truth: np.ndarray, weights: RowWeights, coverage: float | None = None
) -> Outcomes:
    prediction = predict_cells(model, cells, coverage)
    if prediction.values.ndim > 1:
        raise ValueError(
            f"This model predicts {prediction.values.shape[1]} numbers, and a file has one label."
        )
    return replace(Outcomes.of(truth, prediction), weight=weights.weight, exposure=weights.exposure)


def _rank_columns(
    model: TableModel,
    task: Task,
    cells: Cells,
    truth: np.ndarray,
    weights: RowWeights,
    metric: str,
    progress: bool,
) -> dict[str, tuple[float, float]]:
    """Return the mean and deviation of what `metric` loses when each column is shuffled, the largest first."""
    if len(names := model.columns) > MAX_RANKED_COLUMNS:
        raise ValueError(
            f"--importance ranks up to {MAX_RANKED_COLUMNS:,} columns, and this model has {len(names):,}."
        )
    random = np.random.default_rng(0)
    sample = random.permutation(len(truth))[:_IMPORTANCE_ROWS]
    cells, truth, weights = cells.take(sample), truth[sample], weights[sample]

    def merit(cells: Cells) -> float:
        if (value := task.merit(_outcomes(model, cells, truth, weights), metric)) is None:
            raise ValueError("--metric auc needs rows of exactly two classes.")
        return value

    intact = merit(cells)
    orders = [random.permutation(len(truth)) for _ in range(_SHUFFLES)]
    falls = {}
    with progress_bar("Shuffling columns", len(names), progress) as update:
        for done, name in enumerate(names, 1):
            fall = [intact - merit(shuffled(cells, name, order)) for order in orders]
            falls[name] = (float(np.mean(fall)), float(np.std(fall, ddof=1)))
            update(done)
    return dict(sorted(falls.items(), key=lambda item: -item[1][0]))
