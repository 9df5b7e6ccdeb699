"""What differs between predicting a class and predicting a number. The workflows are the same for both."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar

import numpy as np
from sklearn.base import BaseEstimator

from kerceptron._core.calibration import Calibration
from kerceptron._core.folds import FOLDS
from kerceptron._core.held_out import aligned
from kerceptron._data.words import listing
from kerceptron._learned.losses import Loss, SquaredError
from kerceptron._table_model.answers import ask, decide, gives_intervals
from kerceptron._table_model.examples import Examples
from kerceptron._table_model.labels import find_class
from kerceptron._table_model.learners import loss_of
from kerceptron._table_model.settings import FitSettings, flag
from kerceptron._table_model.weights import RowWeights
from kerceptron.tables._evaluation.metrics import COVERAGE, ClassScores, NumberScores, Outcomes, widen_scores


@dataclass(frozen=True)
class Classification:
    """The classes, and the settings that name them in the file's own spelling. Truth is a position in `classes`."""

    classes: list[str]
    positive: str | None = None
    threshold: float | None = None
    class_weight: str | dict[str, float] | None = None
    name: ClassVar[str] = "classify"

    @classmethod
    def resolve(cls, settings: FitSettings, classes: list[str], counts: np.ndarray) -> "Classification":
        weights = settings.class_weight
        if isinstance(weights, Mapping):
            weights = {find_class(name, classes, "--class-weight"): weights[name] for name in weights}
        if len(classes) != 2:
            refused = ["metric auc"] if settings.metric == "auc" else settings.given("positive", "threshold")
            if refused:
                raise ValueError(f"--{refused[0]} needs two classes, and these are {listing(classes)}.")
            return cls(classes, class_weight=weights)
        positive = classes[0 if counts[0] < counts[1] else 1]
        if settings.positive is not None:
            positive = find_class(settings.positive, classes, "--positive")
        return cls(classes, positive, settings.threshold, weights)

    @property
    def positive_position(self) -> int:
        return int(self.positive != self.classes[0])

    def targets(self, truth: np.ndarray) -> np.ndarray:
        """Return an estimator's `y`."""
        return np.asarray(np.array(self.classes)[truth])

    def strata(self, truth: np.ndarray) -> np.ndarray:
        """Return the kinds of row that folds spread evenly."""
        return truth

    def guess(self, known: np.ndarray, weights: RowWeights, truth: np.ndarray) -> Outcomes:
        """Return the outcomes of a model that has learned only how common each of the `known` classes is."""
        counts = np.bincount(known, weights.weight, minlength=len(self.classes))
        return Outcomes(truth, np.full_like(truth, counts.argmax()), np.zeros((len(truth), len(counts))))

    def decide(self, outcomes: Outcomes) -> Outcomes:
        """Return the outcomes with probabilities, and with the cut-off applied. No row calibrates its own."""
        truth, predicted = outcomes.truth, outcomes.predicted
        scores, probabilities = outcomes.scores, outcomes.probabilities
        if probabilities is None and scores is not None:
            fold, probabilities = outcomes.fold, np.empty_like(scores)
            fold = np.arange(len(truth)) % FOLDS if fold is None or not fold.any() else fold
            # Calibrating many classes takes a while, so they make do with two halves.
            parts = fold if len(self.classes) == 2 else fold % 2
            weights = outcomes.weights / outcomes.weights.mean()
            for held in (parts == part for part in np.unique(parts)):
                calibration = Calibration.fit(scores[~held], truth[~held], weights[~held])
                probabilities[held] = calibration.probabilities(scores[held], None)
        if self.threshold and probabilities is not None:
            predicted = decide(probabilities, self.positive_position, self.threshold)
        return replace(outcomes, predicted=predicted, probabilities=probabilities)

    def measure(self, outcomes: Outcomes) -> ClassScores:
        return ClassScores.measure(outcomes, len(self.classes), self.positive_position)

    def merit(self, outcomes: Outcomes, metric: str) -> float | None:
        """Return one figure, for which higher is better. None is an AUC without two classes."""
        if metric == "accuracy":
            return 1 - outcomes.mean(self.row_errors(outcomes))
        needed = replace(outcomes, scores=outcomes.scores if metric == "auc" else None, probabilities=None)
        return self.measure(needed).figures()[metric]

    def row_losses(self, outcomes: Outcomes) -> np.ndarray:
        """Return each row's log loss."""
        assert outcomes.probabilities is not None
        stated = outcomes.probabilities[np.arange(len(outcomes.truth)), outcomes.truth]
        return np.asarray(-np.log(np.maximum(stated, 1e-15)))

    def row_errors(self, outcomes: Outcomes) -> np.ndarray:
        """Return 1 for each wrong row and 0 for each right one."""
        return np.asarray(outcomes.truth != outcomes.predicted, float)


@dataclass(frozen=True)
class Regression:
    """Truth is the number itself. The methods are those of `Classification`."""

    loss: Loss = field(default_factory=SquaredError)
    name: ClassVar[str] = "regress"
    classes: ClassVar[list[str]] = []
    positive = threshold = class_weight = None

    @property
    def constant_name(self) -> str:
        """The report's name for the baseline that `guess` gives."""
        return "constant" if self.loss.share_below else "mean"

    def targets(self, truth: np.ndarray) -> np.ndarray:
        return truth

    def strata(self, truth: np.ndarray) -> np.ndarray:
        return np.searchsorted(np.quantile(truth, np.linspace(0.1, 0.9, 9)), truth)

    def guess(self, known: np.ndarray, weights: RowWeights, truth: np.ndarray) -> Outcomes:
        """Return the outcomes of always giving the mean rate of the `known` labels, or their quantile."""
        constant = self.loss.best_constant(weights.rates(known), weights.sample_weight)
        return Outcomes(truth, np.full_like(truth, constant))

    def decide(self, outcomes: Outcomes) -> Outcomes:
        return outcomes

    def measure(self, outcomes: Outcomes) -> NumberScores:
        return NumberScores.measure(outcomes, self.loss)

    def merit(self, outcomes: Outcomes, metric: str) -> float | None:
        return (self.measure(outcomes).figures()[metric] or 0) * (1 if metric == "r2" else -1)

    def row_losses(self, outcomes: Outcomes) -> np.ndarray:
        """Return each row's squared error, deviance or pinball loss."""
        return outcomes.losses(self.loss)

    row_errors = row_losses


Task = Classification | Regression


def task_of_examples(examples: Examples, settings: FitSettings) -> Task:
    """Return the task. `examples.labels.values` is then the truth: each row's class position or number."""
    if (labels := examples.labels).has_levels:
        return Classification.resolve(settings, labels.levels.tolist(), labels.counts())
    if refused := settings.given("positive", "threshold", "class_weight"):
        raise ValueError(
            f"{flag(refused[0])} is for classes, and {examples.layout.label!r} is taken as a number. "
            "--task classify takes its values as classes."
        )
    return Regression(loss_of(settings))


def held_out_outcomes(
    task: Task, estimator: BaseEstimator, X: Any, truth: np.ndarray, weights: RowWeights, rows: int
) -> Outcomes:
    """Return the estimator's answers for X beside the truth, with a column for each of the task's classes.

    It learned from so many `rows`, among which some class may have been absent.
    """
    answers = ask(estimator, X, COVERAGE if gives_intervals(estimator) else None, weights.exposure)
    if answers.scores is None:
        return Outcomes.of(truth, answers).weighted(weights)
    present, count = np.searchsorted(task.classes, estimator.classes_), len(task.classes)
    probabilities = answers.probabilities
    if probabilities is not None and len(present) < count:
        # A class that was absent is no likelier than one of the rows.
        probabilities = np.full((len(truth), count), 1 / rows)
        probabilities[:, present] = answers.probabilities
        probabilities /= probabilities.sum(axis=1, keepdims=True)
    scores = widen_scores(answers.scores, present, count)
    return Outcomes(truth, present[answers.values], scores, probabilities, weight=weights.weight)


def on_scale_of(
    task: Task, logits: np.ndarray, estimator: BaseEstimator, X: Any, final: np.ndarray
) -> np.ndarray:
    """Return the estimator's held-out logits on the scale of a final model, whose logits for X are `final`."""
    present = np.searchsorted(task.classes, estimator.classes_)
    scaled = aligned(logits[:, present], np.asarray(ask(estimator, X).scores), final[:, present])
    return widen_scores(scaled, present, len(task.classes))
