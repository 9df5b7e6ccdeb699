"""What `fit` and `evaluate` found, as text for a person and as JSON for a program."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from kerceptron._tables.metrics import Scores, majority_scores
from kerceptron._tables.model import TableModel
from kerceptron._tables.words import column_listing, counted, is_number, listing
from kerceptron._terminal import printable

_TOO_RARE = 10
_WIDEST_CONFUSION = 12
_LISTED_COLUMNS = 30


@dataclass(frozen=True, eq=False)
class Report:
    """How good a model is on rows that it had not learned from. `print` it, or take `as_dict()`.

    Attributes
    ----------
    rows : the labelled rows read.
    method : how the judged rows were kept apart from the training rows.
    scores, logistic : the model's, and a logistic regression's on the same rows. Both follow `classes`.
    importance : for each input column, the mean and deviation of the fall in the metric when it is shuffled.
    notices : what was skipped or assumed, and the reasons to doubt the figures.
    """

    file: str
    rows: int
    label: str
    classes: list[str]
    numeric: list[str]
    categorical: list[str]
    model: dict[str, Any]
    method: str
    scores: Scores
    logistic: Scores | None = None
    positive: str | None = None
    threshold: float | None = None
    repeated_rows: int | None = None
    rows_seen: int | None = None
    importance: dict[str, tuple[float, float]] | None = None
    notices: list[str] = field(default_factory=list)

    @property
    def accuracy(self) -> float:
        return self.scores.accuracy

    def _baselines(self) -> dict[str, Scores]:
        logistic = {"logistic_regression": self.logistic} if self.logistic else {}
        return {**logistic, "majority_class": majority_scores(self.scores.confusion)}

    def _figures(self, scores: Scores) -> dict[str, Any]:
        return {
            "accuracy": scores.accuracy,
            "accuracy_spread": scores.spread,
            "balanced_accuracy": scores.balanced_accuracy,
            "auc": scores.auc,
            "f1": scores.metric("f1", int(self.positive == self.classes[-1])),
        }

    def as_dict(self) -> dict[str, Any]:
        facts = ("file", "rows", "label", "classes", "numeric", "categorical", "model", "method")
        extras = {
            name: getattr(self, name) for name in ("positive", "threshold", "repeated_rows", "rows_seen")
        }
        if self.importance is not None:
            extras["importance"] = [
                {"column": name, "fall": fall, "spread": spread}
                for name, (fall, spread) in self.importance.items()
            ]
        return {
            **{name: getattr(self, name) for name in facts},
            "judged_rows": self.scores.rows,
            **self._figures(self.scores),
            "recall": dict(zip(self.classes, self.scores.recall, strict=True)),
            "confusion": self.scores.confusion.tolist(),
            "baselines": {name: self._figures(scores) for name, scores in self._baselines().items()},
            **{name: value for name, value in extras.items() if value is not None},
            "notices": self.notices,
        }

    def __str__(self) -> str:
        parts = [self._reading(), f"{self.method}:\n{self._comparison()}", self._per_class()]
        if self.importance is not None:
            rows = [
                [name, f"{100 * fall:.1f}", f"± {100 * sd:.1f}"]
                for name, (fall, sd) in self.importance.items()
            ]
            parts.append(align([["Shuffled column", "Points lost", ""], *rows[:_LISTED_COLUMNS]]))
        return "\n\n".join(parts)

    def _reading(self) -> str:
        repeats = f", of which {self.repeated_rows:,} repeat an earlier one" if self.repeated_rows else ""
        facts = {
            "Read": f"{counted(self.rows, 'row')} of {self.file}{repeats}",
            "Label": f"{self.label!r}, with {len(self.classes)} classes",
            "Numeric": column_listing(self.numeric, _LISTED_COLUMNS),
            "Categorical": listing(self.categorical, _LISTED_COLUMNS),
            "Model": model_words(self.model),
            "Cut-off": self.threshold and f"{self.positive!r} from a probability of {self.threshold:g}",
            "Rows seen": self.rows_seen not in (None, self.rows) and f"{self.rows_seen:,} in all",
        }
        return fact_lines(facts)

    def _comparison(self) -> str:
        two = len(self.classes) == 2
        table = [["", "Accuracy", "Balanced", *(["AUC", f"F1 of {self.positive}"] if two else [])]]
        for name, scores in {"this_model": self.scores, **self._baselines()}.items():
            figures = self._figures(scores)
            spread = "" if scores.spread is None else f" ± {100 * scores.spread:.1f}"
            row = [
                name.replace("_", " ").capitalize(),
                f"{scores.accuracy:.1%}{spread}",
                f"{scores.balanced_accuracy:.1%}",
            ]
            table.append(
                row + ["-" if figures[key] is None else f"{figures[key]:.3f}" for key in ("auc", "f1") if two]
            )
        return align(table)

    def _per_class(self) -> str:
        numeric = all(map(is_number, self.classes))
        order = np.argsort([float(name) for name in self.classes]) if numeric else range(len(self.classes))
        guesses: Any = order if len(order) <= _WIDEST_CONFUSION else []
        confusion, recall = self.scores.confusion, self.scores.recall
        table = [["Class", "Rows", "Recall", *(f"as {self.classes[j]}" for j in guesses)]]
        for i in order:
            found = "-" if recall[i] is None else f"{recall[i]:.1%}"
            table.append(
                [
                    self.classes[i],
                    f"{confusion[i].sum():,}",
                    found,
                    *(f"{confusion[i, j]:,}" for j in guesses),
                ]
            )
        wide = "" if len(guesses) else "\nThe confusion table is too wide for a terminal; --json has it."
        return align(table) + wide


@dataclass(frozen=True, eq=False)
class FitResult:
    model: TableModel
    report: Report


def model_words(model: dict[str, Any]) -> str:
    settings = [f"{name}={x:.4g}" if isinstance(x, float) else f"{name}={x}" for name, x in model.items()]
    return ", ".join([model["estimator"], *settings[1:]])


def fact_lines(facts: dict[str, Any]) -> str:
    """One line for each fact that has a value."""
    width = max(map(len, facts)) + 2
    return "\n".join(f"{name:<{width}}{printable(str(value))}" for name, value in facts.items() if value)


def align(table: Sequence[Sequence[str]]) -> str:
    """The first column to the left and the others to the right."""
    cells = [[printable(cell) for cell in row] for row in table]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    lines = ([row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:])] for row in cells)
    return "\n".join("  ".join(line).rstrip() for line in lines)


def doubts(
    classes: list[str], scores: Scores, logistic: Scores | None, *, streamed: bool = False
) -> list[str]:
    """Where the headline accuracy would mislead."""
    counts = scores.confusion.sum(axis=1)
    found = []
    if rare := [name for name, count in zip(classes, counts, strict=True) if count < _TOO_RARE]:
        found.append(f"Too rare to judge, with under {_TOO_RARE} rows each: {listing(rare)}.")
    missed = [
        name
        for name, count, recall in zip(classes, counts, scores.recall, strict=True)
        if _TOO_RARE <= count < counts.max() / 2 and (recall or 0) < 0.5
    ]
    if missed:
        remedy = "--class-weight LABEL=WEIGHT" if streamed else "--class-weight balanced"
        remedy += " or a lower --threshold" if len(classes) == 2 else ""
        found.append(
            f"Most rows of a rare class are missed: {listing(missed)}. To find more, fit with {remedy}."
        )
    majority = majority_scores(scores.confusion)
    if counts.all() and _no_better(scores, majority):
        found.append("The model does no better than always naming the commonest class.")
    elif logistic is not None and _no_better(scores, logistic):
        found.append("A logistic regression does as well as this model here, or better.")
    return found


def _no_better(scores: Scores, rival: Scores) -> bool:
    return scores.accuracy <= rival.accuracy and scores.balanced_accuracy <= rival.balanced_accuracy + 0.01
