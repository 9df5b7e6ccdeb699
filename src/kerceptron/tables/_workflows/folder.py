"""`kerceptron auto` or `fit` with `--scheduler`: each Parquet file is a partition, which a worker reads."""

import copy
from concurrent.futures import CancelledError
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from kerceptron._core.classifier import Classifier, calibrate, class_logits
from kerceptron._core.estimator import Estimator
from kerceptron._core.held_out import HeldOut
from kerceptron._data.columns import Columns
from kerceptron._data.columns.levels import recode
from kerceptron._data.reading import open_table
from kerceptron._data.words import counted, listing, private
from kerceptron._runtime.errors import import_extra
from kerceptron._runtime.sizes import Sized
from kerceptron._table_model.answers import concatenated
from kerceptron._table_model.examples import Examples, gather_examples, some_rows
from kerceptron._table_model.labels import MAX_CLASSES, loss_advice
from kerceptron._table_model.learners import learn_encoding, make_estimator
from kerceptron._table_model.matching import Matcher
from kerceptron._table_model.model import TableModel, with_estimators_profiles
from kerceptron._table_model.settings import FitSettings, flag
from kerceptron._table_model.weights import RowWeights, unlabelled_notice, weightless_notice
from kerceptron.distributed._cluster import Cluster, Job, connect
from kerceptron.distributed._columns import row_hashes, stacked
from kerceptron.distributed._fit import fit_partitions
from kerceptron.distributed._parts import Parts
from kerceptron.tables._evaluation.metrics import Outcomes
from kerceptron.tables._evaluation.report import Report
from kerceptron.tables._evaluation.tasks import (
    Classification,
    Regression,
    Task,
    held_out_outcomes,
    on_scale_of,
    task_of_examples,
)
from kerceptron.tables._evaluation.validation import learned_arguments, table_model
from kerceptron.tables._workflows import folder_survey as survey
from kerceptron.tables._workflows.folder_survey import FileSample, as_parquet

_HELD_OUT_ROWS = 20_000
_MOST_HELD_OUT = 0.2
# Holding out less than this costs too little to be worth a second fit on all rows.
_NEGLIGIBLE = 0.02
_WORKER_SECONDS = 30
_COLUMNS = ("X", "y", "weights")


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


def fit_folder(folder: Any, scheduler: str, settings: FitSettings) -> Report:
    if refused := settings.given("tune", "group", "time", "by", "half_life", "resume", "checkpoint_every"):
        raise ValueError(f"{flag(refused[0])} cannot be used with --scheduler.")
    if settings.model == "kernel":
        raise ValueError("--model kernel grows with the data, so no cluster can fit it. Use --model budget.")
    files, distributed = survey.parquet_files(folder), import_extra("distributed", "dask")
    with connect(scheduler) as client:
        try:
            client.wait_for_workers(1, timeout=_WORKER_SECONDS)
        except TimeoutError:
            message = f"No worker joined the scheduler at {scheduler} in {_WORKER_SECONDS} s."
            raise ValueError(message) from None
        survey.require_shared(files, client)
        try:
            return _fit(str(folder), files, client, settings)
        except FileNotFoundError as error:  # On a worker that joined later.
            message = f"A worker cannot see {error.filename}. All need the folder at that path."
            raise ValueError(message) from None
        except (CancelledError, distributed.KilledWorker) as error:
            raise ValueError(f"The cluster at {scheduler} could not finish the fit: {error}") from error


def _column(name: str, task: Task, hold_out: bool, file: Encoded) -> Any:
    """Return one of a file's `_COLUMNS` for a fit. A row that is held out weighs 0."""
    if name != "weights":
        return file.X if name == "X" else task.targets(file.weights.rates(file.truth))
    weights = file.weights.sample_weight
    return ~(file.held_out & hold_out) * (1.0 if weights is None else weights)


def _fit_and_judge(
    model: TableModel, task: Task, sample: Examples, files: list[Any], rows: int, client: Any
) -> tuple[TableModel, Outcomes, list[str]]:
    """Fit on the `Encoded` files, which are futures. Return the model, its held-out outcomes and any notices."""
    estimator, dask = model.estimator, import_extra("dask", "dask")

    def learn(*, hold_out: bool) -> None:
        X, y, weights = (dask.delayed(Job(_column, name, task, hold_out), pure=False) for name in _COLUMNS)
        is_weighted = hold_out or sample.weights.sample_weight is not None
        partitions = [(X(file), y(file), weights(file) if is_weighted else None) for file in files]
        fit_partitions(estimator, partitions, client)

    learn(hold_out=True)
    encoded = Parts(Cluster(client, None), files)
    scored = encoded.gathered(partial(score_held_out, task, rows), encoded.shared(estimator))
    if not (parts := [outcomes for outcomes, _ in scored if outcomes]):
        raise ValueError("The folder has too few different rows to hold any out and judge a model.")
    outcomes = task.decide(replace(Outcomes.pool(parts), fold=None))
    held, first = len(outcomes.truth), copy.copy(estimator)
    if again := held > _NEGLIGIBLE * rows or len(getattr(estimator, "classes_", ())) < len(task.classes):
        learn(hold_out=False)
    if isinstance(estimator, Classifier) and not estimator.probability:
        logits = np.asarray(outcomes.scores)
        if again:
            X = model.encoding.encode(some_rows(sample.cells))
            logits = on_scale_of(task, logits, first, X, class_logits(estimator, X))
        calibrate(estimator, HeldOut(logits, outcomes.truth, np.ones(held)))
    estimator.set_params(verbose=False)
    model = replace(with_estimators_profiles(model), rows=rows if again else rows - held)
    return model, outcomes, private(next((said for _, said in scored if said), []))


def _task(folder: str, examples: Examples, samples: list[FileSample], settings: FitSettings) -> Task:
    """Return the task. The sample says whether the label is a number, but the classes are those of all rows."""
    if not examples.labels.has_levels:
        return task_of_examples(examples, settings)
    counts = survey.class_sizes(samples, settings.keep_case)
    if not 2 <= len(classes := sorted(counts)) <= MAX_CLASSES:
        fault = f"only one class, {listing(classes)}" if len(classes) < 2 else f"over {MAX_CLASSES:,} classes"
        raise ValueError(f"{folder}: the label {examples.layout.label!r} has {fault}.")
    return Classification.resolve(settings, classes, np.array([counts[name] for name in classes]))


def _fit(folder: str, files: list[Path], client: Any, settings: FitSettings) -> Report:
    """Encode the files on the workers as a sample of them suggests, and then fit and judge the model there."""
    samples = survey.sample_files(folder, files, client, settings)
    if not (rows := sum(sample.labelled for sample in samples)):
        raise ValueError(f"{folder} has no labelled rows.")
    pooled = survey.pool(samples, folder)
    examples = gather_examples(samples[0], pooled, settings, complete=False)
    task = _task(folder, examples, samples, settings)
    arguments = learned_arguments(examples, task) if settings.is_learned else {}
    if task.class_weight:
        arguments["class_weight"] = task.class_weight
    estimator = make_estimator(settings, task.name, verbose=settings.progress, **arguments)
    model = table_model(estimator, learn_encoding(examples.cells, settings), examples, rows)
    job = Job(encode_file, settings, copy.deepcopy(model), task, min(_MOST_HELD_OUT, _HELD_OUT_ROWS / rows))
    encoded = client.map(job, [s.path for s in samples], [s.has_subtotals for s in samples], pure=False)

    notices = private(notice for sample in samples for notice in sample.notices) + examples.notices
    if len(pooled) < rows:
        fixed = "columns' types" if settings.is_learned else "scaling and the categories"
        notices.append(f"The {fixed} were fixed on a sample of {counted(len(pooled), 'row')}.")
    notices += unlabelled_notice(sum(sample.rows for sample in samples) - rows)
    if examples.weights.sample_weight is not None:  # The sample saw only some of the rows that weigh nothing.
        labelled, rows = rows, sum(client.gather(client.map(len, encoded, pure=False)))
        in_sample = weightless_notice(len(pooled) - len(examples.labels))
        notices = [each for each in notices if each not in in_sample] + weightless_notice(labelled - rows)

    model, outcomes, said = _fit_and_judge(model, task, examples, encoded, rows, client)
    baselines = {}
    if isinstance(task, Regression):
        constant = task.guess(examples.labels.values, examples.weights, outcomes.truth)
        baselines[task.constant_name] = constant.weighted(RowWeights(outcomes.weight, outcomes.exposure))
        notices += [] if settings.given("loss", "quantile") else loss_advice(examples.labels)
    method = f"On {counted(len(outcomes.truth), 'held-out row')}"
    facts = {"file": folder, "rows": rows, "method": method, "notices": list(dict.fromkeys(notices + said))}
    return Report.of(model, task, outcomes, baselines, examples.cells, None, **facts)


def encode_file(
    settings: FitSettings, model: TableModel, task: Task, held_share: float, path: Path, has_subtotals: bool
) -> Encoded:
    """Return a file's rows for a model that is yet to be fitted, with about `held_share` of them held out."""
    classes, rows, truths, weights = task.classes, [], [], []
    used = {*model.encoding.kinds, model.layout.label, model.weight, model.exposure and model.exposure.name}
    # Any column may be the one that names a subtotal.
    unused = set() if has_subtotals else set(model.layout.columns) - used
    with open_table(path, as_parquet(settings), expected=model.layout.columns, unused=unused) as source:
        matcher = Matcher(model, source)
        for chunk in source.chunks(may_be_empty=True):
            kept, labels, their_weights = matcher.labelled_rows(chunk, classes, model.weight, [])
            rows.append(model.encoding.encode(matcher.cells(kept)))
            truths.append(recode(labels, classes) if classes else labels.values)
            weights.append(their_weights)
    X = stacked(rows) if isinstance(rows[0], Columns) else np.concatenate(rows)
    # A row's values decide whether it is held out, so its copies go with it, whichever files they are in.
    draws = import_extra("pandas", "dask").util.hash_array(row_hashes(X) ^ np.uint64(settings.seed)) / 2.0**64
    # The learned kernel learns from values that the sample lacked, so those deserve no notice.
    notices = source.notices if model.takes_columns else matcher.notices(training=True)
    return Encoded(X, np.concatenate(truths), concatenated(weights), draws < held_share, notices)


def score_held_out(
    task: Task, rows: int, file: Encoded, estimator: Estimator
) -> tuple[Outcomes | None, list[str]]:
    """Return the outcomes of the file's held-out rows, if it has any, and its notices."""
    if not (held := file.held_out).any():
        return None, file.notices
    outcomes = held_out_outcomes(task, estimator, file.X[held], file.truth[held], file.weights[held], rows)
    return outcomes, file.notices
