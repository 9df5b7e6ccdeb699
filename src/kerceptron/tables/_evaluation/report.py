"""What `auto`, `fit` and `evaluate` found, as text for a person and as JSON for a program."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from kerceptron._data.words import (
    align,
    column_listing,
    counted,
    fact_lines,
    model_words,
    rule_facts,
)
from kerceptron._table_model.cells import Cells
from kerceptron._table_model.model import TableModel
from kerceptron.tables._evaluation.breakdown import Breakdown
from kerceptron.tables._evaluation.forecasts import SeriesCheck, Timeline
from kerceptron.tables._evaluation.metrics import (
    ClassScores,
    NumberScores,
    Outcomes,
    Scores,
    threshold_figures,
)
from kerceptron.tables._evaluation.report_tables import (
    Grid,
    baseline_words,
    breakdown_table,
    class_table,
    comparison_table,
    importance_table,
    share_words,
    threshold_table,
)

_LISTED_COLUMNS = 30
# A positive class with a smaller share gets a table of thresholds.
_RARE = 1 / 3


@dataclass(frozen=True, eq=False, repr=False)
class Report:
    """How good a model is on rows that it had not learned from. `print` it, or take `as_dict()`.

    Attributes
    ----------
    rows : the labelled rows read.
    method : how the judged rows were kept apart from the training rows.
    scores, baselines : the model's figures, and those of simpler models on the same rows.
    held_out : the answers behind `scores`. A stream keeps none.
    sample : some of the rows read, from which a page takes the range of each column.
    relevance, feature_importances : each column's share of a learned kernel's distance, and of its rise in
        held-out loss when the column is shuffled.
    importance_margins : half the width of each importance's 95% interval.
    new_ids : the repeated id that the model leans on, and the figures for rows with new values of it.
    weight, exposure, constraints : the columns by which the figures are weighted, a rate is multiplied, and the
        answer only rises (1) or falls (-1).
    by : the figures of each group of the judged rows.
    series, forecast : the columns that name a forecast's series, and how those did beside their last season.
    origin : what a page says that it is a report of, such as the version and the file's hash.
    importance : for each column, the mean and deviation of what `metric` loses when it is shuffled.
    over_time : a stream's accuracy in consecutive parts of about equal length.
    notices : what was skipped or assumed, and the reasons to doubt the figures.
    """

    file: str
    rows: int
    label: str
    classes: list[str]
    numeric: list[str]
    categorical: list[str]
    text: list[str]
    model: dict[str, Any]
    method: str
    scores: Scores
    baselines: dict[str, Scores]
    positive: str | None = None
    threshold: float | None = None
    repeated_rows: int | None = None
    rows_seen: int | None = None
    held_out: Outcomes | None = None
    sample: Cells | None = None
    relevance: dict[str, float] | None = None
    feature_importances: dict[str, float] | None = None
    importance_margins: dict[str, float] | None = None
    new_ids: tuple[str, Scores] | None = None
    weight: str | None = None
    exposure: str | None = None
    constraints: dict[str, int] | None = None
    by: Breakdown | None = None
    series: list[str] | None = None
    forecast: SeriesCheck | None = None
    timeline: Timeline | None = None
    origin: dict[str, str] = field(default_factory=dict)
    metric: str | None = None
    importance: dict[str, tuple[float, float]] | None = None
    over_time: list[float] | None = None
    notices: list[str] = field(default_factory=list)
    draw: Callable[["Report"], str] | None = None
    """Makes the HTML that a notebook shows. The workflows supply it, as the page lies above this layer."""

    @classmethod
    def of(cls, model: TableModel, scores: Scores, **facts: Any) -> "Report":
        """Return a report with what the model can tell filled in. `facts` are the other fields."""
        known = model.facts()
        if (
            not isinstance(scores, ClassScores) or len(scores.confusion) != 2
        ):  # A file may bring more classes.
            known |= {"positive": None, "threshold": None}
        baselines = facts.pop("baselines", {})
        if isinstance(scores, ClassScores):
            baselines = {**baselines, "majority_class": scores.of_constant_guess()}
        return cls(**known | facts, scores=scores, baselines=baselines)

    @property
    def task(self) -> str:
        return "classify" if isinstance(self.scores, ClassScores) else "regress"

    @property
    def accuracy(self) -> float | None:
        """The share of judged rows that got the right class; None for a number."""
        return self.scores.figures().get("accuracy")

    def thresholds(self) -> list[dict[str, float | None]]:
        """Return precision and recall at a few cut-offs, where the positive class of two is rare or has one."""
        if self.positive is None or self.held_out is None:
            return []
        positive = self.classes.index(self.positive)
        is_wanted = self.threshold or self.held_out.mean(self.held_out.truth == positive) < _RARE
        return threshold_figures(self.held_out, positive, self.threshold) if is_wanted else []

    def as_dict(self) -> dict[str, Any]:
        """Return the report as JSON values. docs/commands.md lists the keys."""
        facts = ("file", "rows", "label", "task", "numeric", "categorical", "text", "model", "method")
        optional = ["positive", "threshold", "repeated_rows", "rows_seen", "relevance", "over_time"]
        optional += [
            "feature_importances",
            "importance_margins",
            "weight",
            "exposure",
            "constraints",
            "series",
        ]
        extras = {name: getattr(self, name) for name in optional}
        extras |= {"thresholds": self.thresholds() or None, "by": self.by and self.by.as_dict()}
        if isinstance(scores := self.scores, ClassScores):
            extras |= {
                "classes": self.classes,
                "precision": dict(zip(self.classes, scores.precision, strict=True)),
                "recall": dict(zip(self.classes, scores.recall, strict=True)),
                "confusion": scores.confusion.tolist(),
            }
        if self.forecast:
            extras["forecast"] = self.forecast.as_dict()
        if self.new_ids:
            extras["new_ids"] = {"column": self.new_ids[0], **self.new_ids[1].figures()}
        if self.importance is not None:
            extras["importance"] = [
                {"column": name, "fall": fall, "spread": spread}
                for name, (fall, spread) in self.importance.items()
            ]
        return {
            **{name: getattr(self, name) for name in facts},
            "judged_rows": scores.rows,
            **scores.figures(),
            "baselines": {name: baseline.figures() for name, baseline in self.baselines.items()},
            **{name: value for name, value in extras.items() if value is not None},
            "notices": self.notices,
        }

    def facts(self) -> dict[str, str]:
        """Return the lines above the tables: what was read, and what was fitted."""
        repeats = f", of which {self.repeated_rows:,} repeat an earlier one" if self.repeated_rows else ""
        kind = f"with {len(self.classes)} classes" if self.task == "classify" else "a number"
        most = 5 if self.relevance else _LISTED_COLUMNS
        facts = {
            "Read": f"{counted(self.rows, 'row')} of {self.file}{repeats}",
            "Label": f"{self.label!r}, {kind}",
            "Numeric": column_listing(self.numeric, most),
            "Categorical": column_listing(self.categorical, most),
            "Text": column_listing(self.text, most),
            "Model": model_words(self.model),
            "Series": self.series is not None
            and (
                f"one for each {column_listing(self.series, most)}"
                if self.series
                else "one; --series names several"
            ),
            **rule_facts(self.weight, self.exposure, self.constraints or {}, self.positive),
            "Relies on": share_words(self.feature_importances or {}, self.importance_margins or {}, most),
            "Cut-off": self.threshold and f"{self.positive!r} from a probability of {self.threshold:g}",
            "Rows seen": self.rows_seen not in (None, self.rows) and f"{self.rows_seen:,} in all",
            "Over time": self.over_time and "accuracy " + ", ".join(f"{x:.0%}" for x in self.over_time),
        }
        return {name: str(value) for name, value in facts.items() if value}

    def tables(self) -> list[tuple[str, Grid]]:
        """Return each table's title and its rows of text, the header first."""
        models = {"This model": self.scores}
        if self.new_ids:
            models[f"This model, on a new {self.new_ids[0]!r}"] = self.new_ids[1]
        models |= {baseline_words(name, self.scores): scores for name, scores in self.baselines.items()}
        spread = " (± is the standard deviation between folds)" if self.scores.spread is not None else ""
        tables = [(self.method + spread, comparison_table(models, self.positive))]
        if isinstance(self.scores, ClassScores):
            tables.append(class_table(self.classes, self.scores))
        if thresholds := self.thresholds():
            tables.append(
                (f"Finding {self.positive!r} with predict --threshold", threshold_table(thresholds))
            )
        if self.forecast:
            tables.append(self.forecast.table())
        if self.by is not None:
            tables.append(breakdown_table(self.by, self.scores, self.positive))
        if self.importance is not None:
            leaders = dict(list(self.importance.items())[:_LISTED_COLUMNS])
            tables.append(
                (
                    "What each column is worth (± is the standard deviation between shuffles)",
                    importance_table(leaders, str(self.metric)),
                )
            )
        return tables

    def headline(self) -> str:
        rows = counted(self.scores.rows, "judged row")
        if isinstance(self.scores, NumberScores):
            error = np.inf if self.scores.error is None else self.scores.error
            return f"{self.scores.loss.title} {error:.4g} on {rows}"
        return f"accuracy {self.scores.accuracy:.1%} on {rows}"

    def __str__(self) -> str:
        tables = (f"{align([[title]])}:\n{align(rows)}" for title, rows in self.tables())
        return "\n\n".join([fact_lines(self.facts()), *tables])

    def __repr__(self) -> str:
        return f"<Report for {self.label!r}: {self.headline()}>"

    def _repr_html_(self) -> str | None:
        return self.draw(self) if self.draw else None


@dataclass(frozen=True, eq=False, repr=False)
class FitResult:
    """What `fit_file` returns: the `model`, a `TableModel`, and its `report`."""

    model: TableModel
    report: Report

    def __repr__(self) -> str:
        return f"<FitResult: {self.report.model['estimator']} for {self.report.label!r}, {self.report.headline()}>"

    def _repr_html_(self) -> str | None:
        return self.report._repr_html_()
