"""What `auto`, `fit` and `evaluate` found, as text for a person and as JSON for a program."""

from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass, field
from typing import Any

import numpy as np

from kerceptron._data.columns import Column
from kerceptron._data.words import align, counted, fact_lines
from kerceptron._table_model.cells import Cells
from kerceptron._table_model.examples import some_rows
from kerceptron._table_model.model import TableModel
from kerceptron.tables._evaluation import report_tables as text
from kerceptron.tables._evaluation.breakdown import Breakdown
from kerceptron.tables._evaluation.forecasts import Backtest, SeriesCheck
from kerceptron.tables._evaluation.metrics import ClassScores, NumberScores, Outcomes, Scores
from kerceptron.tables._evaluation.tasks import Task

# A positive class with a smaller share gets a table of thresholds.
_RARE = 1 / 3
_THRESHOLDS = np.array([0.5, 0.4, 0.3, 0.2, 0.1, 0.05, 0.02, 0.01, 0.005, 0.002, 0.001])


@dataclass(frozen=True, eq=False, repr=False)
class Report:
    """How good a model is on rows that it had not learned from. `print` it, or take `as_dict()`.

    Attributes
    ----------
    task : its classes are the model's, followed by any others that the judged rows have.
    rows : the labelled rows read.
    method : how the judged rows were kept apart from the training rows.
    scores, baselines : the model's figures, and those of simpler models on the same rows.
    sample : some of the rows read, from which a page takes the range of each column.
    notices : what was skipped or assumed, and the reasons to doubt the figures.
    held_out : the answers behind `scores`. A stream keeps none.
    new_ids : the repeated id that the model leans on, and the figures for rows with new values of it.
    by : the figures of each group of the judged rows.
    importance : for each column, the mean and deviation of what `metric` loses when it is shuffled.
    over_time : a stream's accuracy in consecutive parts of about equal length.
    origin : what a page says that it is a report of, such as the version and the file's hash.
    draw : makes the HTML that a notebook shows. The workflows supply it, as the page lies above this layer.
    """

    model: TableModel
    task: Task
    file: str
    rows: int
    method: str
    scores: Scores
    baselines: dict[str, Scores]
    sample: Cells
    notices: list[str]
    held_out: Outcomes | None = None
    repeated_rows: int | None = None
    rows_seen: int | None = None
    new_ids: tuple[str, Scores] | None = None
    by: Breakdown | None = None
    backtest: Backtest | None = None
    metric: str | None = None
    importance: dict[str, tuple[float, float]] | None = None
    over_time: list[float] | None = None
    origin: dict[str, str] = field(default_factory=dict)
    draw: Callable[["Report"], str] | None = None

    @classmethod
    def of(
        cls,
        model: TableModel,
        task: Task,
        held_out: Outcomes,
        baselines: Mapping[str, Outcomes],
        cells: Cells,
        by: Column | None = None,
        **facts: Any,
    ) -> "Report":
        """Return the report on these answers, whose rows `by` has in their order. `facts` are the other fields."""
        scores, others = task.measure(held_out), {name: task.measure(baselines[name]) for name in baselines}
        if isinstance(scores, ClassScores):
            others["majority_class"] = scores.of_constant_guess()
        facts |= {"held_out": held_out, "by": None if by is None else Breakdown.of(by, task, held_out)}
        return cls(model, task, scores=scores, baselines=others, sample=some_rows(cells), **facts)

    @property
    def label(self) -> str:
        return self.model.layout.label

    @property
    def accuracy(self) -> float | None:
        """The share of judged rows that got the right class; None for a number."""
        return self.scores.figures().get("accuracy")

    @property
    def forecast(self) -> SeriesCheck | None:
        return SeriesCheck.of(self.backtest, self.held_out) if self.backtest and self.held_out else None

    def thresholds(self) -> list[dict[str, float | None]]:
        """Return what a few cut-offs would find, where the positive class of two is rare or has one.

        They go from a half down to about that class's share.
        """
        task, held = self.task, self.held_out
        if task.positive is None or held is None or held.probabilities is None:
            return []
        is_positive = held.truth == task.positive_position
        if not (share := held.mean(is_positive)) or (share >= _RARE and not task.threshold):
            return []
        last = max(4, int(np.sum(0.7 * share <= _THRESHOLDS)) - 1)
        usual, rows = _THRESHOLDS[np.linspace(0, last, 5).round().astype(int)].tolist(), []
        for threshold in sorted({*usual, task.threshold or 0.5}, reverse=True):
            is_flagged = held.probabilities[:, task.positive_position] >= threshold
            flagged, found = held.mean(is_flagged), held.mean(is_flagged & is_positive)
            shares = {"precision": found / flagged if flagged else None, "recall": found / share}
            rows.append({"threshold": threshold, "flagged": flagged, **shares})
        return rows

    def as_dict(self) -> dict[str, Any]:
        """Return the report as JSON values. docs/commands.md lists the keys."""
        scores, figures, classes = self.scores, self.scores.figures(), self.task.classes
        facts = {"file": self.file, "rows": self.rows, "task": self.task.name, **self.model.facts()}
        facts |= {"classes": classes or None, "method": self.method, "judged_rows": scores.rows, **figures}
        if isinstance(scores, ClassScores):
            facts["precision"] = dict(zip(classes, scores.precision, strict=True))
            facts["recall"] = dict(zip(classes, scores.recall, strict=True))
            facts["confusion"] = scores.confusion.tolist()
        ranked = (self.importance or {}).items()
        facts |= {
            "baselines": {name: baseline.figures() for name, baseline in self.baselines.items()},
            "repeated_rows": self.repeated_rows,
            "rows_seen": self.rows_seen,
            "over_time": self.over_time,
            "thresholds": self.thresholds() or None,
            "by": self.by and asdict(self.by),
            "forecast": (forecast := self.forecast) and asdict(forecast),
            "new_ids": self.new_ids and {"column": self.new_ids[0], **self.new_ids[1].figures()},
            "importance": [{"column": name, "fall": fall, "spread": sd} for name, (fall, sd) in ranked]
            or None,
            "notices": self.notices,
        }
        # An undefined figure is null, while any other key that does not apply is left out.
        return {name: value for name, value in facts.items() if value is not None or name in figures}

    def facts(self) -> dict[str, str]:
        """Return the lines above the tables: what was read, and what was fitted."""
        repeats = f", of which {self.repeated_rows:,} repeat an earlier one" if self.repeated_rows else ""
        kind = f"with {len(self.task.classes)} classes" if self.task.classes else "a number"
        facts = {
            "Read": f"{counted(self.rows, 'row')} of {self.file}{repeats}",
            "Label": f"{self.label!r}, {kind}",
            **text.model_lines(self.model.facts(), 5 if self.model.relevance else text.LISTED_COLUMNS),
            "Rows seen": self.rows_seen not in (None, self.rows) and f"{self.rows_seen:,} in all",
            "Over time": self.over_time and "accuracy " + ", ".join(f"{x:.0%}" for x in self.over_time),
        }
        return {name: str(value) for name, value in facts.items() if value}

    def tables(self) -> list[text.Grid]:
        models, positive = {"This model": self.scores}, self.task.positive
        if self.new_ids:
            models[f"This model, on a new {self.new_ids[0]!r}"] = self.new_ids[1]
        models |= {text.baseline_words(name, self.scores): scores for name, scores in self.baselines.items()}
        tables = [text.comparison_table(self.method, models, positive)]
        if isinstance(self.scores, ClassScores):
            tables.append(text.class_table(self.task.classes, self.scores))
        if thresholds := self.thresholds():
            tables.append(text.threshold_table(thresholds, positive))
        if forecast := self.forecast:
            tables.append(text.forecast_table(forecast))
        if self.by:
            tables.append(text.breakdown_table(self.by, self.scores, positive))
        if self.importance:
            tables.append(text.importance_table(self.importance, str(self.metric)))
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
        return f"<FitResult: {type(self.model.estimator).__name__} for {self.report.label!r}, {self.report.headline()}>"

    def _repr_html_(self) -> str | None:
        return self.report._repr_html_()
