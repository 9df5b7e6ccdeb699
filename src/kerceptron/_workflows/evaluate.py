"""Judging a saved model on a labelled file."""

from typing import Any

import numpy as np

from kerceptron._progress import progress_bar
from kerceptron._reading import Categories, ReadOptions, canonical
from kerceptron._tables.cells import Cells, take_categories
from kerceptron._tables.inputs import unlabelled_notice
from kerceptron._tables.labels import MAX_CLASSES
from kerceptron._tables.learners import describe_estimator
from kerceptron._tables.metrics import Scores, area_under_roc, count_confusion
from kerceptron._tables.model import TableModel, predict_cells
from kerceptron._tables.report import Report, doubts
from kerceptron._tables.settings import metric_name
from kerceptron._tables.words import counted, listing
from kerceptron._workflows.sources import apply_to

MAX_RANKED_COLUMNS = 1000
_IMPORTANCE_ROWS = 5000
_SHUFFLES = 5


def evaluate_file(
    model: Any,
    data: Any,
    *,
    target: str | int | None = None,
    importance: bool = False,
    metric: str = "accuracy",
    read: ReadOptions | None = None,
    progress: bool = False,
) -> Report:
    """Compare a model's predictions with the labels of a file.

    Parameters
    ----------
    model : a `TableModel`, an estimator fitted in Python, or the path of either.
    data : a path, "-" for standard input, or a pandas DataFrame.
    target : the label column, if it is not named as in training.
    importance : rank the input columns by how far `metric` falls when each is shuffled.
    """
    metric = metric_name(metric)
    with apply_to(model, data, read, target, whole=True) as applied:
        table = next(applied.chunks)
    model, file = applied.model, applied.source.name
    labels, cells = applied.matcher.labels(table), applied.matcher.cells(table)
    labelled = np.flatnonzero(labels.codes >= 0)
    if not len(labelled):
        raise ValueError(f"{file} has no labelled rows. To get predictions without labels, use predict.")
    notices = [*applied.notices(), *unlabelled_notice(len(labels.codes) - len(labelled))]
    classes, truth = _match_labels(model, take_categories(labels, labelled), file, notices)
    cells = cells.take(labelled)

    scores = _judge(model, cells, truth, len(classes))
    positive = None
    if len(classes) == 2:
        positive = model.cutoff.positive if model.cutoff else classes[int(truth.mean() <= 0.5)]
    ranking = None
    if metric != "accuracy" and not importance:
        notices.append("--metric steers --importance, and changes nothing without it.")
    if importance:
        ranking = _rank_columns(
            model, cells, truth, len(classes), metric, int(positive == classes[-1]), progress
        )
    return Report(
        file=file,
        rows=len(truth),
        label=model.layout.label if target is None else str(target),
        classes=classes,
        numeric=model.encoding.numeric_names,
        categorical=model.encoding.categorical_names,
        model=describe_estimator(model.estimator),
        method="On every labelled row",
        scores=scores,
        positive=positive,
        threshold=model.cutoff.threshold if model.cutoff and positive else None,
        importance=ranking,
        notices=notices + doubts(classes, scores, None),
    )


def _match_labels(
    model: TableModel, labels: Categories, file: str, notices: list[str]
) -> tuple[list[str], np.ndarray]:
    """The model's classes followed by any that it does not know, and each row's position among them."""
    known = [canonical(name) for name in model.classes]
    is_unknown = labels.recode(known) == -2
    unknown = [labels.values[code] for code in np.unique(labels.codes[is_unknown])]
    if unknown:
        clash = (
            f"{file} has {counted(int(is_unknown.sum()), 'row')} labelled {listing(unknown)}, "
            f"but the model's classes are {listing(model.classes)}."
        )
        if is_unknown.mean() > 0.5 or len(unknown) > MAX_CLASSES:
            raise ValueError(
                f"{clash} Spell the labels as in training, or name another column with --target."
            )
        notices.append(f"{clash} Those rows count as errors.")
    return model.classes + unknown, labels.recode(known + unknown)


def _judge(model: TableModel, cells: Cells, truth: np.ndarray, class_count: int) -> Scores:
    prediction = predict_cells(model, cells)
    auc = area_under_roc(truth, prediction.scores) if class_count == 2 else None
    return Scores(count_confusion(truth, prediction.classes, class_count), auc)


def _rank_columns(
    model: TableModel,
    cells: Cells,
    truth: np.ndarray,
    class_count: int,
    metric: str,
    positive: int,
    progress: bool,
) -> dict[str, tuple[float, float]]:
    names = [*model.encoding.numeric_names, *model.encoding.categorical_names]
    if len(names) > MAX_RANKED_COLUMNS:
        raise ValueError(
            f"--importance ranks up to {MAX_RANKED_COLUMNS:,} columns, and this model has {len(names):,}."
        )
    random = np.random.default_rng(0)
    sample = random.permutation(len(truth))[:_IMPORTANCE_ROWS]
    cells, truth = cells.take(sample), truth[sample]

    def merit(cells: Cells) -> float:
        if (value := _judge(model, cells, truth, class_count).metric(metric, positive)) is None:
            raise ValueError("--metric auc needs rows of exactly two classes.")
        return value

    intact = merit(cells)
    orders = [random.permutation(len(truth)) for _ in range(_SHUFFLES)]
    falls = {}
    with progress_bar("Shuffling columns", len(names), progress) as update:
        for done, name in enumerate(names, 1):
            fall = [intact - merit(cells.shuffle_column(name, order)) for order in orders]
            falls[name] = (float(np.mean(fall)), float(np.std(fall, ddof=1)))
            update(done)
    return dict(sorted(falls.items(), key=lambda item: -item[1][0]))
