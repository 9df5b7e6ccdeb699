"""A worker's side of a folder of Parquet files: sampling, encoding and scoring one file."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from kerceptron._errors import import_extra
from kerceptron._estimators.classifier import Classifier
from kerceptron._reading import Table, open_table
from kerceptron._reading.source import no_rows
from kerceptron._tables.encoding import Encoding
from kerceptron._tables.examples import choose_label, name_columns
from kerceptron._tables.labels import MAX_CLASSES
from kerceptron._tables.matching import Layout, Matcher
from kerceptron._tables.metrics import Outcomes, widen_scores
from kerceptron._tables.model import ask
from kerceptron._tables.settings import FitSettings


@dataclass(frozen=True)
class Sample:
    """A few labelled rows of a file, drawn from all through it. It stands in for the file's source too."""

    name: str
    columns: tuple[str, ...]
    label: str
    table: Table
    labels: Counter[str]
    rows: int
    notices: list[str]
    has_header: bool = True


@dataclass(frozen=True)
class Encoded:
    X: np.ndarray
    labels: np.ndarray
    held_out: np.ndarray
    notices: list[str]

    def __sizeof__(self) -> int:
        return self.X.nbytes + self.labels.nbytes + self.held_out.nbytes


def _chunks(source: Any) -> Iterator[Table]:
    """A file with no rows is only an empty partition."""
    try:
        yield from source.chunks()
    except ValueError as error:
        if str(error) != str(no_rows(source.name)):
            raise


def sample_file(settings: FitSettings, size: int, path: Path, number: int) -> Sample | None:
    generator, counts, rows = np.random.default_rng([settings.seed, number]), Counter[str](), 0
    kept: list[Table] = []
    draws = np.empty(0)
    source: Any
    with open_table(path, replace(settings.read, format="parquet")) as source:
        label = choose_label(source, name_columns(source, settings))
        for chunk in _chunks(source):
            labels = chunk.categories(label)
            labelled = np.flatnonzero(labels.codes >= 0)
            if len(counts) <= MAX_CLASSES:  # Beyond that, the label is refused anyway.
                sizes = np.bincount(labels.codes[labelled], minlength=len(labels.values))
                counts.update(dict(zip(labels.values, sizes.tolist(), strict=True)))
            draws, rows = np.append(draws, generator.random(len(labelled))), rows + len(chunk)
            best = np.sort(np.argsort(draws)[:size])
            table = Table.join([*kept, chunk.take(labelled)]).take(best)
            kept, draws = [replace(table, context=())], draws[best]
    return Sample(source.name, source.columns, label, kept[0], counts, rows, source.notices) if kept else None


def encode_file(
    settings: FitSettings,
    layout: Layout,
    encoding: Encoding,
    classes: list[str],
    held_share: float,
    path: Path,
) -> Encoded:
    rows, labels = [], []
    with open_table(path, replace(settings.read, format="parquet"), expected=layout.columns) as source:
        matcher = Matcher(layout, encoding, source)
        for chunk in _chunks(source):
            codes = matcher.labels(chunk, classes).recode(classes)
            labelled = np.flatnonzero(codes >= 0)
            rows.append(encoding.encode(matcher.cells(chunk).take(labelled)))
            labels.append(codes[labelled])
    X, pandas = np.concatenate(rows), import_extra("pandas", "dask")
    # A row's values decide whether it is held out, so its copies go with it, whichever files they are in.
    hashes = pandas.util.hash_pandas_object(pandas.DataFrame(X), index=False).to_numpy()
    draws = pandas.util.hash_array(hashes ^ np.uint64(settings.seed)) / 2.0**64
    return Encoded(X, np.concatenate(labels), draws < held_share, matcher.notices())


def score_held_out(
    classes: list[str], file: Encoded, estimator: Classifier
) -> tuple[Outcomes | None, list[str]]:
    """Return the outcomes of the file's held-out rows, if it has any, and its notices."""
    if not file.held_out.any():
        return None, file.notices
    answers, present = ask(estimator, file.X[file.held_out]), np.searchsorted(classes, estimator.classes_)
    logits = widen_scores(np.asarray(answers.scores), present, len(classes))
    return Outcomes(file.labels[file.held_out], present[answers.values], logits), file.notices
