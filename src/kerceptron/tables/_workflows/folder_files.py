"""A worker's side of a folder of Parquet files: sampling, encoding and scoring one file."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from kerceptron._core.estimator import Estimator
from kerceptron._data.columns import Columns
from kerceptron._data.columns.levels import recode
from kerceptron._data.reading import ReadOptions, Table, open_table
from kerceptron._data.reading.source import no_rows
from kerceptron._runtime.errors import import_extra
from kerceptron._runtime.sizes import Sized
from kerceptron._table_model.examples import choose_label, name_columns
from kerceptron._table_model.labels import MAX_CLASSES
from kerceptron._table_model.matching import Matcher
from kerceptron._table_model.model import TableModel
from kerceptron._table_model.settings import FitSettings
from kerceptron._table_model.weights import RowWeights
from kerceptron.distributed._columns import row_hashes, stacked
from kerceptron.tables._evaluation.metrics import Outcomes
from kerceptron.tables._evaluation.scoring import held_out_outcomes
from kerceptron.tables._evaluation.tasks import Task


@dataclass(frozen=True)
class FileSample:
    """A few labelled rows of a file, drawn from all through it. It stands in for the file's source too."""

    path: Path
    name: str
    columns: tuple[str, ...]
    label: str
    notices: list[str]
    has_subtotals: bool
    table: Table
    labels: Counter[str]
    labelled: int
    rows: int
    has_header: bool = True


@dataclass(frozen=True)
class Encoded(Sized):
    """A file's labelled rows. `truth` has their class positions or numbers, and `held_out` is a mask.

    Rows with a weight or an exposure of 0 are left out.
    """

    X: np.ndarray | Columns
    truth: np.ndarray
    weights: RowWeights
    held_out: np.ndarray
    notices: list[str]

    def __len__(self) -> int:
        return len(self.truth)


def _as_parquet(settings: FitSettings) -> ReadOptions:
    return replace(settings.read or ReadOptions(), format="parquet")


def _chunks(source: Any) -> Iterator[Table]:
    """Yield a file's chunks. A file with no rows has none, which is no error in a folder."""
    try:
        yield from source.chunks()
    except ValueError as error:
        if str(error) != str(no_rows(source.name)):
            raise


def sample_file(
    settings: FitSettings, keys: list[str], size: int, path: Path, number: int
) -> FileSample | None:
    """Return a sample of a file, with the `keys` of folder names such as year=2024 among its columns."""
    generator, counts = np.random.default_rng([settings.seed, number]), Counter[str]()
    rows = with_label = 0
    kept: list[Table] = []
    draws = np.empty(0)
    source: Any
    with open_table(path, _as_parquet(settings), expected=keys) as source:
        label = choose_label(source, name_columns(source, settings))
        for chunk in _chunks(source):
            labels = chunk.categories(label)
            labelled = np.flatnonzero(~labels.is_missing)
            if len(counts) <= MAX_CLASSES:  # Beyond that, the label is a number or is refused.
                counts.update(dict(zip(labels.levels, labels.counts().tolist(), strict=True)))
            draws, rows = np.append(draws, generator.random(len(labelled))), rows + len(chunk)
            with_label += len(labelled)
            best = np.sort(np.argsort(draws)[:size])
            table = Table.join([*kept, chunk.take(labelled)]).take(best)
            kept, draws = [replace(table, context=())], draws[best]
    if not kept:
        return None
    about_file = path, source.name, source.columns, label, source.notices, bool(source.subtotals)
    return FileSample(*about_file, table=kept[0], labels=counts, labelled=with_label, rows=rows)


def encode_file(
    settings: FitSettings, model: TableModel, task: Task, held_share: float, path: Path, has_subtotals: bool
) -> Encoded:
    """Return a file's rows for a model that is yet to be fitted, with about `held_share` of them held out."""
    classes, rows, truths, weights = task.classes, [], [], []
    used = {*model.encoding.kinds, model.layout.label, model.weight, model.exposure and model.exposure.name}
    # Any column may be the one that names a subtotal.
    unused = set() if has_subtotals else set(model.layout.columns) - used
    with open_table(path, _as_parquet(settings), expected=model.layout.columns, unused=unused) as source:
        matcher = Matcher(model, source)
        for chunk in _chunks(source):
            kept, labels, their_weights = matcher.labelled_rows(chunk, classes, model.weight, [])
            rows.append(model.encoding.encode(matcher.cells(kept)))
            truths.append(recode(labels, classes) if classes else labels.values)
            weights.append(their_weights)
    X = stacked(rows) if isinstance(rows[0], Columns) else np.concatenate(rows)
    # A row's values decide whether it is held out, so its copies go with it, whichever files they are in.
    draws = import_extra("pandas", "dask").util.hash_array(row_hashes(X) ^ np.uint64(settings.seed)) / 2.0**64
    # The learned kernel learns from values that the sample lacked, so those deserve no notice.
    notices = source.notices if model.takes_columns else matcher.notices(training=True)
    return Encoded(X, np.concatenate(truths), RowWeights.join(weights), draws < held_share, notices)


def score_held_out(
    task: Task, rows: int, file: Encoded, estimator: Estimator
) -> tuple[Outcomes | None, list[str]]:
    """Return the outcomes of the file's held-out rows, if it has any, and its notices."""
    if not (held := file.held_out).any():
        return None, file.notices
    outcomes = held_out_outcomes(task, estimator, file.X[held], file.truth[held], file.weights[held], rows)
    return outcomes, file.notices
