"""Fitting a budget model on a file or a pipe of any length, in fixed memory."""

import time
import warnings
from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np

import kerceptron
from kerceptron._output import PathLike
from kerceptron._progress import progress_bar
from kerceptron._reading import Categories, canonical
from kerceptron._tables.cells import Cells
from kerceptron._tables.decision import Cutoff, class_scores, top_classes
from kerceptron._tables.examples import gather_examples
from kerceptron._tables.inputs import unlabelled_notice
from kerceptron._tables.labels import MAX_CLASSES, Aim
from kerceptron._tables.learners import describe_estimator, make_estimator, scale_gamma
from kerceptron._tables.matching import Matcher
from kerceptron._tables.model import TableModel, encoded_blocks
from kerceptron._tables.report import FitResult, Report, doubts
from kerceptron._tables.running import LabelOrder, RunningScores
from kerceptron._tables.settings import FitSettings
from kerceptron._tables.words import counted, listing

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
    source: Any, chunks: Iterator[Any], settings: FitSettings
) -> tuple[TableModel, list[Any], list[str]]:
    """An unfitted model, the chunks that fixed its columns, encoding and γ for good, and the notices."""
    opening: list[Any] = []
    for chunk in chunks:
        opening.append(chunk)
        if sum(map(len, opening)) >= OPENING_ROWS:
            break
    examples = gather_examples(source, opening[0].join(opening), settings, complete=False)
    encoding = examples.cells.learn_encoding(non_negative=settings.kernel == "chi2")
    fixed = f"The scaling and the categories were fixed on the first {counted(len(examples.cells), 'row')}."
    overrides: dict[str, Any] = {}
    if settings.gamma in (None, "scale") and settings.kernel != "linear":
        overrides["gamma"] = scale_gamma(settings, next(encoded_blocks(encoding, examples.cells)))
    return (
        TableModel(make_estimator(settings, **overrides), examples.layout, encoding),
        opening,
        [*examples.notices, fixed],
    )


def load_resumable(path: PathLike, *, same_file: bool) -> TableModel:
    model = kerceptron.load(path)
    if not isinstance(model, TableModel):
        raise ValueError(f"{path} was fitted in Python and knows no columns; continue it with partial_fit.")
    if not isinstance(model.estimator, kerceptron.BudgetPerceptron):
        name = type(model.estimator).__name__
        raise ValueError(f"{path} holds a {name}. Only a model made with --model budget can be resumed.")
    return model if same_file else replace(model, _earlier_rows=_rows_seen(model))


def _rows_seen(model: TableModel) -> int:
    return int(getattr(model.estimator, "n_rows_seen_", 0))


class Stream:
    """A model in the making, and the record of the rows that have gone by."""

    def __init__(self, model: TableModel, settings: FitSettings) -> None:
        self.model, self.settings = model, settings
        self.running, self.order = RunningScores(), LabelOrder()
        self.classes = model.classes if self.rows_seen else []
        self.unlabelled = 0
        self.to_skip = self.rows_seen - model._earlier_rows
        # A model that tells A from a must go on doing so when it is resumed.
        self._keep_case = settings.keep_case or len(set(map(str.casefold, self.classes))) < len(self.classes)

    @property
    def rows_seen(self) -> int:
        return _rows_seen(self.model)

    def _spell(self, labels: Categories, file: str) -> np.ndarray:
        """Each row's class, in the spelling under which the stream first met it."""
        if not self._keep_case:
            known = {name.casefold(): name for name in self.classes}
            labels = labels.merge_case()
            spellings = [
                name if name in self.classes else known.get(name.casefold(), name) for name in labels.values
            ]
            labels = Categories.from_spellings(spellings, labels.codes)
        self.classes = sorted({*self.classes, *labels.values})
        if len(self.classes) > MAX_CLASSES:
            raise ValueError(
                f"{file}: the label {self.model.layout.label!r} has over {MAX_CLASSES:,} classes."
            )
        if isinstance(weights := self.settings.class_weight, Mapping):
            typed = {canonical(str(name)).casefold(): weight for name, weight in weights.items()}
            self.model.estimator.class_weight = {
                name: typed.get(name.casefold(), 1.0) for name in self.classes
            }
        return np.array([*labels.values, ""])[labels.codes]

    def learn(self, cells: Cells, labels: Categories, file: str) -> None:
        rows = np.flatnonzero(labels.codes >= 0)
        self.unlabelled += len(labels.codes) - len(rows)
        rows, self.to_skip = rows[self.to_skip :], max(0, self.to_skip - len(rows))
        names = self._spell(labels, file)[rows]
        self.order.add(names)
        for X in encoded_blocks(self.model.encoding, cells.take(rows)):
            while X.shape[0]:
                # Batches grow with the model's experience, so that a short file has a running accuracy too.
                size = min(X.shape[0], _LARGEST_BATCH, 1 + self.rows_seen // 8)
                self._score_then_learn(X[:size], names[:size])
                X, names = X[size:], names[size:]

    def _score_then_learn(self, X: Any, labels: np.ndarray) -> None:
        estimator = self.model.estimator
        if self.rows_seen:
            known, scores = estimator.classes_.copy(), class_scores(estimator, X)
            chosen = top_classes(scores)
            if len(known) == 2 and (cutoff := self.aim().cutoff):
                probabilities = self.running.calibration(known).probabilities(scores, None)
                chosen = cutoff.decide(probabilities, self.model.classes)
            self.running.add(labels, known[chosen], scores, known)
        estimator.partial_fit(X, labels)

    def aim(self) -> Aim:
        classes = self.model.classes
        counts = np.array([self.order.counts[name] for name in classes])
        aim = Aim.resolve(replace(self.settings, class_weight=None), classes, counts)
        if len(classes) != 2 or not (saved := self.model.cutoff):
            return aim
        # Each half of a resumed model's cut-off stays, unless its own flag is given.
        positive = saved.positive if self.settings.positive is None else str(aim.positive)
        cutoff = Cutoff(positive, self.settings.threshold or saved.threshold)
        return replace(aim, positive=positive, cutoff=cutoff)

    def snapshot(self) -> TableModel:
        """The model as it stands, with probabilities fitted to the recent rows."""
        return replace(
            self.model,
            calibration=self.running.calibration(self.model.estimator.classes_),
            cutoff=self.aim().cutoff,
            rows=self.rows_seen,
            accuracy=self.running.accuracy,
        )


class Checkpoints:
    """Saves the model every so many rows, and every so often on a slow pipe."""

    def __init__(self, stream: Stream, output: PathLike | None) -> None:
        self._stream, self._output = stream, output
        self._rows, self._time = stream.rows_seen, time.monotonic()
        self.saved_rows: int | None = None

    def save_if_due(self) -> None:
        stream = self._stream
        fresh = stream.rows_seen - self._rows
        overdue = fresh > 0 and time.monotonic() - self._time > CHECKPOINT_SECONDS
        due = overdue or fresh >= (stream.settings.checkpoint_every or CHECKPOINT_ROWS)
        if due and self._output is not None and len(stream.model.classes) > 1:
            kerceptron.save(stream.snapshot(), self._output)
            self._rows = self.saved_rows = stream.rows_seen
            self._time = time.monotonic()


def _consume(stream: Stream, matcher: Matcher, chunks: Iterator[Any], output: PathLike | None) -> None:
    checkpoints = Checkpoints(stream, output)
    every = stream.settings.checkpoint_every or CHUNK_ROWS
    warned = False
    try:
        with progress_bar("Learning", None, stream.settings.progress) as update:
            for chunk in chunks:
                cells, labels = matcher.cells(chunk), matcher.labels(chunk)
                for part in (slice(start, start + every) for start in range(0, len(chunk), every)):
                    stream.learn(cells.take(part), Categories(labels.values, labels.codes[part]), chunk.name)
                    checkpoints.save_if_due()
                if (accuracy := stream.running.accuracy) is not None:
                    update(stream.rows_seen, f"{stream.rows_seen:,} rows, running accuracy {accuracy:.1%}")
                if stream.order.is_sorted and not warned:
                    warnings.warn(_SORTED, stacklevel=4)
                    warned = True
    except ValueError as error:
        if checkpoints.saved_rows is None:
            raise
        raise ValueError(
            f"{error} The checkpoint {output} has seen {counted(checkpoints.saved_rows, 'row')}."
        ) from error


def fit_stream(
    source: Any, settings: FitSettings, resumed: TableModel | None, output: PathLike | None
) -> FitResult:
    """Learn from `source`, with checkpoints at `output`. The caller saves the final model."""
    chunks = iter(source.chunks(CHUNK_ROWS))
    model, opening, notices = (resumed, [], []) if resumed else open_model(source, chunks, settings)
    stream = Stream(model, settings)
    if resumed:
        seen = counted(stream.rows_seen, "row")
        skip = f" Skipping {counted(stream.to_skip, 'row')} of {source.name}." if settings.skip_seen else ""
        notices.append(f"Resuming {settings.resume}, which had seen {seen}.{skip}")
        warnings.warn(notices[-1], stacklevel=3)
    matcher = Matcher(model.layout, model.encoding, source, settings.target if resumed else None)
    if settings.resume and output and Path(output).resolve() == Path(settings.resume).resolve():
        kerceptron.save(model, output)  # A run that stops before its first checkpoint has no rows to skip.
    _consume(stream, matcher, chain(opening, chunks), output)

    if len(stream.classes) < 2:
        raise ValueError(
            f"{source.name}: the label {model.layout.label!r} has only one class, {listing(stream.classes)}."
        )
    if not stream.running.rows:
        raise ValueError(f"{source.name} has no labelled rows left to learn from.")
    model = stream.snapshot()
    Aim.resolve(settings, model.classes, np.ones(len(model.classes)))  # Only now is a misspelt class certain.
    scores = stream.running.scores(model.estimator.classes_)
    notices += [
        *unlabelled_notice(stream.unlabelled),
        *matcher.notices(),
        *[_SORTED] * stream.order.is_sorted,
    ]
    report = Report(
        file=source.name,
        rows=stream.order.counts.total(),
        label=model.layout.label,
        classes=model.classes,
        numeric=model.encoding.numeric_names,
        categorical=model.encoding.categorical_names,
        model=describe_estimator(model.estimator),
        method="Running figures, with each row scored before it was learned",
        scores=scores,
        positive=stream.aim().positive,
        threshold=model.cutoff.threshold if model.cutoff else None,
        rows_seen=stream.rows_seen,
        notices=[*source.notices, *notices, *doubts(model.classes, scores, None, streamed=True)],
    )
    return FitResult(model, report)
