"""Fitting a table that is read whole: judge the method on held-out rows, then learn from all of them."""

from itertools import count
from typing import Any

import numpy as np

from kerceptron._progress import progress_bar
from kerceptron._solvers.folds import Split, join_groups, make_splits
from kerceptron._tables.decision import calibrate
from kerceptron._tables.examples import Examples, gather_examples
from kerceptron._tables.labels import Aim, class_counts
from kerceptron._tables.learners import describe_estimator
from kerceptron._tables.model import TableModel
from kerceptron._tables.report import FitResult, Report, doubts
from kerceptron._tables.settings import FitSettings
from kerceptron._tables.validation import TUNING_FOLDS, Trial, tuning_grid
from kerceptron._tables.words import counted

FOLDS = 5
MAX_CROSS_VALIDATED_ROWS = 20_000


def choose_groups(examples: Examples, copies: np.ndarray, notices: list[str]) -> np.ndarray:
    """What must share a fold: equal rows, and the rows of one `--group`."""
    rows = len(copies)
    if examples.groups is None:
        if copies.max() + 1 < rows / 10:
            notices.append(
                f"There are only {counted(copies.max() + 1, 'different row')}. The figures are for rows "
                "unlike any in training, and the model may do much better on those that it has seen."
            )
        return copies
    joined = join_groups(copies, examples.groups)
    if np.bincount(joined).max() <= max(rows / 2, np.bincount(examples.groups).max()):
        return joined
    notices.append(
        "Equal rows link most of the groups, so folds follow --group alone and may share equal rows."
    )
    return examples.groups


def choose_splits(truth: np.ndarray, groups: np.ndarray, seed: int) -> list[Split]:
    """Every fold of a small table; one fold is evidence enough for a large one."""
    splits = make_splits(np.arange(len(truth)), truth, groups, FOLDS, seed)
    if len(truth) <= MAX_CROSS_VALIDATED_ROWS:
        return splits
    return sorted(splits, key=lambda split: abs(len(split[1]) - len(truth) / FOLDS))[:1]


def _method(splits: list[Split], settings: FitSettings) -> str:
    method = f"Cross-validated in {len(splits)} folds"
    if len(splits) == 1:
        method = f"On {counted(len(splits[0][1]), 'held-out row')}"
    return method + (", each tuned without its held-out rows" if settings.tune else "")


def fit_whole(source: Any, settings: FitSettings) -> FitResult:
    fits_per_model = 1 + TUNING_FOLDS * len(tuning_grid(settings))
    examples = gather_examples(source, source.read(), settings, complete=True)
    classes, truth = list(examples.labels.values), examples.labels.codes
    aim = Aim.resolve(settings, classes, class_counts(examples.labels))
    notices = [*source.notices, *examples.notices]

    copies = examples.cells.number_distinct()
    groups = choose_groups(examples, copies, notices)
    splits = choose_splits(truth, groups, settings.seed)
    if not splits:
        cause = "are in one --group" if settings.group is not None else "have the same inputs"
        raise ValueError(f"All the rows of {source.name} {cause}, so none can be held out to judge a model.")

    total = fits_per_model * (len(splits) + 1)
    with progress_bar("Tuning" if settings.tune else "Fitting", total, settings.progress) as update:
        fits = count(1)
        trial = Trial(
            examples.cells, np.array(classes), truth, groups, settings, aim, lambda: update(next(fits))
        )
        held_out, logistic_held_out = trial.hold_out(splits)
        everything = np.arange(len(truth))
        encoding, X = trial.encode(everything)
        estimator = trial.fit(X, everything, trial.tune(everything))
        update(total)

    # The held-out scores calibrate the probabilities too, which saves a second round of fits.
    held_out_truth = np.concatenate([truth[test] for _, test in splits])
    calibration = calibrate(np.concatenate(held_out), held_out_truth)
    scores, logistic = trial.judge(splits, held_out), trial.judge(splits, logistic_held_out)
    model = TableModel(
        estimator, examples.layout, encoding, calibration, aim.cutoff, len(truth), scores.accuracy
    )
    report = Report(
        file=source.name,
        rows=len(truth),
        label=examples.layout.label,
        classes=classes,
        numeric=encoding.numeric_names,
        categorical=encoding.categorical_names,
        model=describe_estimator(estimator),
        method=_method(splits, settings),
        scores=scores,
        logistic=logistic,
        positive=aim.positive,
        threshold=settings.threshold,
        repeated_rows=int(len(copies) - copies.max() - 1),
        notices=notices + doubts(classes, scores, logistic),
    )
    return FitResult(model, report)
