"""Fitting a budget model on a file or a pipe of any length, in fixed memory."""

import copy
import time
import warnings
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np

from kerceptron._core.classifier import calibrate
from kerceptron._data.columns import Column
from kerceptron._data.columns.spelling import canonical
from kerceptron._data.reading import LibsvmSource, TableSource, open_table
from kerceptron._data.words import counted, listing, private
from kerceptron._io.model_files import load, save
from kerceptron._perceptrons.budget import BudgetPerceptron
from kerceptron._runtime.output import PathLike
from kerceptron._runtime.progress import progress_bar
from kerceptron._table_model.answers import encoded_blocks, predict_features
from kerceptron._table_model.cells import Cells
from kerceptron._table_model.encoding import MAX_CATEGORIES
from kerceptron._table_model.examples import gather_examples, some_rows
from kerceptron._table_model.labels import MAX_CLASSES, merged_labels
from kerceptron._table_model.learners import learn_encoding, make_estimator, scale_gamma
from kerceptron._table_model.matching import Matcher
from kerceptron._table_model.model import TableModel, with_cutoff
from kerceptron._table_model.settings import FitSettings
from kerceptron._table_model.weights import unlabelled_notice
from kerceptron.tables._evaluation.report import Report
from kerceptron.tables._evaluation.running import LabelOrder, RunningScores
from kerceptron.tables._evaluation.tasks import Classification
from kerceptron.tables._workflows.new_levels import with_new_levels

CHUNK_ROWS = 20_000
OPENING_ROWS = 1000
CHECKPOINT_ROWS = 100_000
CHECKPOINT_SECONDS = 30
_LARGEST_BATCH = 4096
_SORTED = (
    "The rows look sorted by label. One pass then favours the last classes, and the running accuracy "
    "flatters the model. Shuffle the rows first."
)


def open_model(
    source: TableSource | LibsvmSource, chunks: Iterator[Any], settings: FitSettings
) -> tuple[TableModel, list[Any], list[str]]:
    """Return an unfitted model, the chunks that fixed its columns, scales and γ for good, and the notices."""
    opening: list[Any] = []
    for chunk in chunks:
        opening.append(chunk)
        if sum(map(len, opening)) >= OPENING_ROWS:
            break
    examples = gather_examples(source, opening[0].join(opening), settings, complete=False)
    encoding = learn_encoding(examples.cells, settings)
    fixed = f"The columns and their scaling were fixed on the first {counted(len(examples.cells), 'row')}."
    overrides: dict[str, Any] = {}
    if settings.gamma in (None, "scale") and settings.kernel != "linear":
        overrides["gamma"] = scale_gamma(settings, next(encoded_blocks(encoding, examples.cells)))
    model = TableModel(make_estimator(settings, **overrides), examples.layout, encoding)
    return model, opening, [*examples.notices, fixed]


def load_resumable(path: PathLike, same_file: bool) -> TableModel:
    model = load(path)
    if not isinstance(model, TableModel):
        raise ValueError(f"{path} was fitted in Python and knows no columns; continue it with partial_fit.")
    if not isinstance(model.estimator, BudgetPerceptron):
        name = type(model.estimator).__name__
        raise ValueError(f"{path} holds a {name}. Only a model made with --model budget can be resumed.")
    return model if same_file else replace(model, earlier_rows=_rows_seen(model))


def _rows_seen(model: TableModel) -> int:
    return int(getattr(model.estimator, "n_rows_seen_", 0))


class Stream:
    """A model in the making, and the record of the rows that have gone by. Its checkpoints go to `output`."""

    def __init__(self, model: TableModel, settings: FitSettings, output: PathLike | None) -> None:
        # The rows are scored here already, so the estimator need not score them again to calibrate itself.
        self.model = replace(model, estimator=copy.copy(model.estimator).set_params(probability=False))
        self.settings, self._output = settings, output
        self.sample: Cells | None = None
        self.running, self.order = RunningScores(), LabelOrder()
        self.classes = model.classes if self.rows_seen else []
        self.unlabelled = 0
        self.to_skip = self.rows_seen - model.earlier_rows
        self._saved_rows, self._saved_at, self._has_saved = self.rows_seen, time.monotonic(), False
        # A model that tells A from a must go on doing so when it is resumed.
        self._keep_case = settings.keep_case or len(set(map(str.casefold, self.classes))) < len(self.classes)

    @property
    def rows_seen(self) -> int:
        return _rows_seen(self.model)

    def _spell(self, labels: Column, file: str) -> np.ndarray:
        """Return each row's class, in the spelling under which the stream first met it."""
        labels = labels if self._keep_case else merged_labels(labels, [], self.classes)
        self.classes = sorted({*self.classes, *labels.levels})
        if len(self.classes) > MAX_CLASSES:
            label = self.model.layout.label
            raise ValueError(f"{file}: the label {label!r} has over {MAX_CLASSES:,} classes.")
        if isinstance(weights := self.settings.class_weight, Mapping):
            typed = {canonical(str(name), keep_na=True).casefold(): weights[name] for name in weights}
            self.model.estimator.class_weight = {key: typed.get(key.casefold(), 1.0) for key in self.classes}
        return np.array([*labels.levels, ""])[labels.values]

    def consume(self, matcher: Matcher, chunks: Iterator[Any], update: Callable[[int, str], None]) -> None:
        every, has_warned = self.settings.checkpoint_every or CHUNK_ROWS, False
        try:
            for chunk in chunks:
                cells, labels = matcher.cells(chunk), matcher.labels(chunk, self.classes)
                for part in (slice(start, start + every) for start in range(0, len(chunk), every)):
                    self._learn(cells.take(part), labels[part], chunk.name)
                    self._save_if_due()
                if (accuracy := self.running.accuracy) is not None:
                    update(self.rows_seen, f"{self.rows_seen:,} rows, running accuracy {accuracy:.1%}")
                if self.order.is_sorted and not has_warned:
                    warnings.warn(_SORTED, stacklevel=4)
                    has_warned = True
        except ValueError as error:
            if not self._has_saved:
                raise
            seen = counted(self._saved_rows, "row")
            raise ValueError(f"{error} The checkpoint {self._output} has seen {seen}.") from error

    def _save_if_due(self) -> None:
        """Save the model every so many rows, and every so often on a slow pipe."""
        fresh = self.rows_seen - self._saved_rows
        is_overdue = fresh > 0 and time.monotonic() - self._saved_at > CHECKPOINT_SECONDS
        is_due = is_overdue or fresh >= (self.settings.checkpoint_every or CHECKPOINT_ROWS)
        if is_due and self._output is not None and len(self.model.classes) > 1:
            save(self.snapshot(), self._output)
            self._saved_rows, self._saved_at, self._has_saved = self.rows_seen, time.monotonic(), True

    def _learn(self, cells: Cells, labels: Column, file: str) -> None:
        rows = np.flatnonzero(~labels.is_missing)
        self.unlabelled += len(labels) - len(rows)
        rows, self.to_skip = rows[self.to_skip :], max(0, self.to_skip - len(rows))
        names = self._spell(labels, file)[rows]
        self.order.add(names)
        if self.sample is None or len(cells) >= len(self.sample):
            self.sample = some_rows(cells)
        self.model = with_new_levels(self.model, cells := cells.take(rows), self.settings.keep_case)
        for X in encoded_blocks(self.model.encoding, cells):
            while X.shape[0]:
                # Batches grow with the model's experience, so that a short file has a running accuracy too.
                size = min(X.shape[0], _LARGEST_BATCH, 1 + self.rows_seen // 8)
                self._score_then_learn(X[:size], names[:size])
                X, names = X[size:], names[size:]

    def _score_then_learn(self, X: Any, labels: np.ndarray) -> None:
        if self.rows_seen:
            known = self.model.estimator.classes_
            has_cutoff = len(known) == 2 and (self.settings.threshold or self.model.threshold)
            prediction = predict_features(self.snapshot() if has_cutoff else self.model, X)
            self.running.add(labels, known[prediction.values], np.asarray(prediction.scores), known)
        self.model.estimator.partial_fit(X, labels)

    def snapshot(self) -> TableModel:
        """Return the model as it stands, with probabilities fitted to the recent rows."""
        estimator, classes = copy.copy(self.model.estimator), self.model.classes
        calibrate(estimator, self.running.recent(estimator.classes_))
        model = replace(self.model, estimator=estimator, rows=self.rows_seen, accuracy=self.running.accuracy)
        counts = np.array([self.order.counts[name] for name in classes])
        task = Classification.resolve(replace(self.settings, class_weight=None), classes, counts)
        if len(classes) != 2:
            return replace(model, threshold=None, positive=None)
        # Each half of a resumed model's cut-off stays, unless its own flag is given.
        stays = model.threshold and self.settings.positive is None
        return with_cutoff(model, self.settings.threshold, model.positive if stays else task.positive)


def fit_stream(data: Any, settings: FitSettings, output: PathLike | None) -> Report:
    """Learn from `data`, with checkpoints at `output`. The caller saves the final model."""
    resumed = None if settings.resume is None else load_resumable(settings.resume, settings.skip_seen)
    expected, older_rules = (resumed.layout.columns, resumed.layout.older_rules) if resumed else ((), False)
    with open_table(data, settings.read, expected=expected, older_rules=older_rules) as source:
        chunks = iter(source.chunks(CHUNK_ROWS))
        model, opening, notices = (resumed, [], []) if resumed else open_model(source, chunks, settings)
        stream = Stream(model, settings, output)
        if resumed:
            seen = f"Resuming {settings.resume}, which had seen {counted(stream.rows_seen, 'row')}."
            skip = f" Skipping {counted(stream.to_skip, 'row')} of {source.name}."
            notices += private([seen + skip if settings.skip_seen else seen])
            warnings.warn(notices[-1], stacklevel=3)
        matcher = Matcher(model, source, settings.target if resumed else None)
        if settings.resume and output and Path(output).resolve() == Path(settings.resume).resolve():
            save(model, output)  # A run that stops before its first checkpoint has no rows to skip.
        with progress_bar("Learning", None, settings.progress) as update:
            stream.consume(matcher, chain(opening, chunks), update)

    if len(stream.classes) < 2:
        label = model.layout.label
        raise ValueError(f"{source.name}: the label {label!r} has only one class, {listing(stream.classes)}.")
    if not stream.running.rows or stream.sample is None:
        raise ValueError(f"{source.name} has no labelled rows left to learn from.")
    model = stream.snapshot()
    # Only now is a misspelling certain.
    Classification.resolve(settings, model.classes, np.ones(len(model.classes)))
    categories = getattr(model.encoding, "categories", ())
    matcher.count_as_known([each.name for each in categories if len(each.levels) < MAX_CATEGORIES])
    notices += [*matcher.notices(training=True), *unlabelled_notice(stream.unlabelled)]
    notices += [_SORTED] if stream.order.is_sorted else _drift_notice(stream)
    scores = stream.running.scores(model.estimator.classes_, model.positive_position)
    method = "Running figures, with each row scored before it was learned"
    return Report(
        model,
        Classification(model.classes, model.positive, model.threshold),
        file=source.name,
        rows=stream.order.counts.total(),
        method=f"{method} (AUC of the latest rows)" if model.positive else method,
        scores=scores,
        baselines={"majority_class": scores.of_constant_guess()},
        sample=stream.sample,
        notices=notices,
        rows_seen=stream.rows_seen,
        over_time=stream.running.over_time(),
    )


def _drift_notice(stream: Stream) -> list[str]:
    if (fall := stream.running.largest_fall()) is None:
        return []
    half_life = stream.model.estimator.half_life
    remedy = f"A --half-life below {half_life:g}" if half_life else "--half-life ROWS"
    return [
        f"Accuracy fell from {fall[0]:.0%} to {fall[1]:.0%} on the way, so the rows or their labels change over "
        f"time, and the overall figure mixes the periods. {remedy} forgets old rows sooner, to follow such drift."
    ]
