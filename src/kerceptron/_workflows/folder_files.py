"""A worker's side of a folder of Parquet files: sampling, encoding and scoring one file."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from kerceptron._columns import Columns
from kerceptron._errors import import_extra
from kerceptron._estimators.base import Estimator
from kerceptron._reading import ColumnType, Table, open_table
from kerceptron._reading.source import no_rows
from kerceptron._tables.encoding import Encoding
from kerceptron._tables.examples import choose_label, name_columns
from kerceptron._tables.labels import MAX_CLASSES
from kerceptron._tables.matching import Layout, Matcher
from kerceptron._tables.metrics import COVERAGE, Outcomes, widen_scores
from kerceptron._tables.model import ask
from kerceptron._tables.settings import FitSettings
from kerceptron.distributed._columns import row_hashes, stacked
from kerceptron.distributed._parts import rows_bytes


@dataclass(frozen=True)
class Sample:
    """A few labelled rows of a file, drawn from all through it. It stands in for the file's source too."""

    name: str
    columns: tuple[str, ...]
    label: str
    table: Table
    labels: Counter[str]
    labelled: int
    rows: int
    notices: list[str]
    has_header: bool = True


@dataclass(frozen=True)
class Encoded:
    """A file's labelled rows. `truth` has their class positions or numbers, and `held_out` is a mask."""

    X: np.ndarray | Columns
    truth: np.ndarray
    held_out: np.ndarray
    notices: list[str]

    def __sizeof__(self) -> int:
        return rows_bytes(self.X) + self.truth.nbytes + self.held_out.nbytes


def _chunks(source: Any) -> Iterator[Table]:
    """A file with no rows is only an empty partition."""
    try:
        yield from source.chunks()
    except ValueError as error:
        if str(error) != str(no_rows(source.name)):
            raise


def sample_file(settings: FitSettings, size: int, path: Path, number: int) -> Sample | None:
    generator, counts = np.random.default_rng([settings.seed, number]), Counter[str]()
    rows = with_label = 0
    kept: list[Table] = []
    draws = np.empty(0)
    source: Any
    with open_table(path, replace(settings.read, format="parquet")) as source:
        label = choose_label(source, name_columns(source, settings))
        for chunk in _chunks(source):
            labels = chunk.categories(label)
            labelled = np.flatnonzero(labels.codes >= 0)
            if len(counts) <= MAX_CLASSES:  # Beyond that, the label is a number or is refused.
                sizes = np.bincount(labels.codes[labelled], minlength=len(labels.values))
                counts.update(dict(zip(labels.values, sizes.tolist(), strict=True)))
            draws, rows = np.append(draws, generator.random(len(labelled))), rows + len(chunk)
            with_label += len(labelled)
            best = np.sort(np.argsort(draws)[:size])
            table = Table.join([*kept, chunk.take(labelled)]).take(best)
            kept, draws = [replace(table, context=())], draws[best]
    if not kept:
        return None
    return Sample(source.name, source.columns, label, kept[0], counts, with_label, rows, source.notices)


def encode_file(
    settings: FitSettings,
    layout: Layout,
    encoding: Encoding,
    target: list[str] | ColumnType,
    held_share: float,
    path: Path,
) -> Encoded:
    """`target` has the classes, or says how a numeric label is written."""
    rows, truths = [], []
    with open_table(path, replace(settings.read, format="parquet"), expected=layout.columns) as source:
        matcher = Matcher(layout, encoding, source)
        for chunk in _chunks(source):
            if isinstance(target, ColumnType):
                truth = chunk.numbers(matcher.label_column(), target)
                labelled = np.flatnonzero(~np.isnan(truth))
            else:
                truth = matcher.labels(chunk, target).recode(target)
                labelled = np.flatnonzero(truth >= 0)
            rows.append(encoding.encode(matcher.cells(chunk).take(labelled)))
            truths.append(truth[labelled])
    X = stacked(rows) if isinstance(rows[0], Columns) else np.concatenate(rows)
    # A row's values decide whether it is held out, so its copies go with it, whichever files they are in.
    draws = import_extra("pandas", "dask").util.hash_array(row_hashes(X) ^ np.uint64(settings.seed)) / 2.0**64
    # The learned kernel learns from values that the sample lacked, so those deserve no notice.
    notices = [] if isinstance(X, Columns) else matcher.notices()
    return Encoded(X, np.concatenate(truths), draws < held_share, notices)


def score_held_out(
    classes: list[str], file: Encoded, estimator: Estimator
) -> tuple[Outcomes | None, list[str]]:
    """Return the outcomes of the file's held-out rows, if it has any, and its notices. A number has no `classes`."""
    if not file.held_out.any():
        return None, file.notices
    truth = file.truth[file.held_out]
    answers = ask(estimator, file.X[file.held_out], None if classes else COVERAGE)
    if not classes:
        return Outcomes(truth, answers.values, interval=answers.interval), file.notices
    present = np.searchsorted(classes, np.asarray(estimator.classes_))
    logits = widen_scores(np.asarray(answers.scores), present, len(classes))
    probabilities = answers.probabilities if len(present) == len(classes) else None
    return Outcomes(truth, present[answers.values], logits, probabilities), file.notices
