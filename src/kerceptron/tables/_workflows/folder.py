"""`kerceptron auto` or `fit` with `--scheduler`: each Parquet file is a partition, which a worker reads."""

import copy
from concurrent.futures import CancelledError
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from kerceptron._core.classifier import Classifier, calibrate, class_logits
from kerceptron._core.estimator import Estimator
from kerceptron._core.held_out import HeldOut
from kerceptron._data.words import counted, listing
from kerceptron._runtime.errors import import_extra
from kerceptron._table_model.examples import Examples, gather_examples, some_rows
from kerceptron._table_model.labels import MAX_CLASSES
from kerceptron._table_model.learners import learn_encoding, make_estimator
from kerceptron._table_model.losses import loss_advice
from kerceptron._table_model.model import TableModel, with_cutoff, with_estimators_profiles
from kerceptron._table_model.notices import private
from kerceptron._table_model.options import flag
from kerceptron._table_model.settings import FitSettings
from kerceptron._table_model.weights import RowWeights, unlabelled_notice, weightless_notice
from kerceptron.distributed._cluster import Cluster, Job, connect
from kerceptron.distributed._fit import fit_partitions
from kerceptron.tables._evaluation.metrics import Outcomes
from kerceptron.tables._evaluation.report import FitResult
from kerceptron.tables._evaluation.scoring import judged, on_scale_of
from kerceptron.tables._evaluation.tasks import Classification, Task, task_of_examples
from kerceptron.tables._evaluation.validation import learned_arguments, table_model
from kerceptron.tables._workflows import folder_survey as survey
from kerceptron.tables._workflows.folder_files import Encoded, FileSample, encode_file, score_held_out

_HELD_OUT_ROWS = 20_000
_MOST_HELD_OUT = 0.2
# Holding out less than this costs too little to be worth a second fit on all rows.
_NEGLIGIBLE = 0.02
_WORKER_SECONDS = 30


def fit_folder(folder: Any, scheduler: str, settings: FitSettings) -> FitResult:
    if refused := settings.given("tune", "group", "time", "by", "half_life", "resume", "checkpoint_every"):
        raise ValueError(f"{flag(refused[0])} cannot be used with --scheduler.")
    if settings.model == "kernel":
        raise ValueError(
            f"--model {settings.model} grows with the data, so a cluster cannot fit it. Use --model budget."
        )
    files, distributed = survey.parquet_files(folder), import_extra("distributed", "dask")
    with connect(scheduler) as client:
        try:
            client.wait_for_workers(1, timeout=_WORKER_SECONDS)
        except TimeoutError:
            raise ValueError(
                f"No worker joined the scheduler at {scheduler} in {_WORKER_SECONDS} s."
            ) from None
        survey.require_shared(files, client)
        try:
            return _fit(str(folder), files, client, settings)
        except FileNotFoundError as error:  # On a worker that joined later.
            raise ValueError(
                f"A worker cannot see {error.filename}. All need the folder at that path."
            ) from None
        except (CancelledError, distributed.KilledWorker) as error:
            raise ValueError(f"The cluster at {scheduler} could not finish the fit: {error}") from error


def _column(name: str, task: Task, hold_out: bool, file: Encoded) -> Any:
    """Return a file's "X", "y" or "weights" for a fit. A row that is held out weighs 0."""
    if name != "weights":
        return file.X if name == "X" else task.targets(file.weights.rates(file.truth))
    weights = file.weights.sample_weight
    return ~(file.held_out & hold_out) * (1.0 if weights is None else weights)


@dataclass(frozen=True)
class _Folder:
    """The files' `Encoded` rows, as futures. `examples` are a sample of the `rows` that have a label."""

    name: str
    client: Any
    encoded: list[Any]
    rows: int
    task: Task
    examples: Examples
    model: TableModel

    def fit_and_judge(self) -> tuple[Outcomes, int, list[str]]:
        """Fit the model's estimator. Return its held-out outcomes, how many rows it learned from, and any notices."""
        estimator, classes = self.model.estimator, getattr(self.task, "classes", [])
        self._learn(estimator, hold_out=True)
        cluster = Cluster(self.client, None)
        shared = [cluster.share(estimator)] * len(self.encoded)
        scored = cluster.ask(cluster.job(score_held_out, self.task, self.rows), self.encoded, shared)
        if not (parts := [outcomes for outcomes, _ in scored if outcomes]):
            raise ValueError(f"{self.name} has too few different rows to hold any out and judge a model.")
        outcomes = self.task.decide(replace(Outcomes.pool(parts), fold=None))
        held = len(outcomes.truth)
        again = held > _NEGLIGIBLE * self.rows or len(getattr(estimator, "classes_", ())) < len(classes)
        first = copy.copy(estimator)
        if again:
            self._learn(estimator, hold_out=False)
        if isinstance(estimator, Classifier) and not estimator.probability:
            assert isinstance(self.task, Classification)
            logits = np.asarray(outcomes.scores)
            if again:
                X = self.model.encoding.encode(some_rows(self.examples.cells))
                logits = on_scale_of(self.task, logits, first, X, class_logits(estimator, X))
            calibrate(estimator, HeldOut(logits, outcomes.truth, np.ones(held)))
        return (
            outcomes,
            self.rows if again else self.rows - held,
            next((said for _, said in scored if said), []),
        )

    def _learn(self, estimator: Estimator, *, hold_out: bool) -> None:
        X, y, weights = (
            import_extra("dask", "dask").delayed(Job(_column, name, self.task, hold_out), pure=False)
            for name in ("X", "y", "weights")
        )
        is_weighted = hold_out or self.examples.weights.sample_weight is not None
        partitions = [(X(file), y(file), weights(file) if is_weighted else None) for file in self.encoded]
        fit_partitions(estimator, partitions, self.client)


def _task(folder: str, examples: Examples, samples: list[FileSample], settings: FitSettings) -> Task:
    """Return the task. The sample says whether the label is a number, but the classes are those of all rows."""
    if not examples.labels.has_levels:
        return task_of_examples(examples, settings)
    counts = survey.class_sizes(samples, settings.keep_case)
    if not 2 <= len(classes := sorted(counts)) <= MAX_CLASSES:
        trouble = (
            f"only one class, {listing(classes)}" if len(classes) < 2 else f"over {MAX_CLASSES:,} classes"
        )
        raise ValueError(f"{folder}: the label {examples.layout.label!r} has {trouble}.")
    return Classification.resolve(settings, classes, np.array([counts[name] for name in classes]))


def _read(folder: str, files: list[Path], client: Any, settings: FitSettings) -> tuple[_Folder, list[str]]:
    """Return the folder, encoded on the workers as a sample of it suggests, and the notices."""
    found = survey.sample_files(folder, files, client, settings)
    samples = [sample for _, sample in found]
    if not (rows := sum(sample.labelled for sample in samples)):
        raise ValueError(f"{folder} has no labelled rows.")
    pooled = survey.pool(samples, folder)
    examples = gather_examples(samples[0], pooled, settings, complete=False)
    task = _task(folder, examples, samples, settings)
    arguments = learned_arguments(examples, task) if settings.is_learned else {}
    if isinstance(task, Classification):
        arguments["class_weight"] = task.class_weight
    estimator = make_estimator(settings, task.name, verbose=settings.progress, **arguments)
    model = table_model(estimator, learn_encoding(examples.cells, settings), examples, task, rows)
    held_share = min(_MOST_HELD_OUT, _HELD_OUT_ROWS / rows)
    job = Job(encode_file, settings, copy.deepcopy(model), getattr(task, "classes", []), held_share)
    encoded = client.map(job, [path for path, _ in found], [s.has_subtotals for s in samples], pure=False)

    notices = private(notice for sample in samples for notice in sample.notices) + examples.notices
    if len(pooled) < rows:
        fixed = "columns' types" if settings.is_learned else "scaling and the categories"
        notices.append(f"The {fixed} were fixed on a sample of {counted(len(pooled), 'row')}.")
    notices += unlabelled_notice(sum(sample.rows for sample in samples) - rows)
    if examples.weights.sample_weight is not None:  # The sample saw only some of the rows that weigh nothing.
        counting = sum(client.gather(client.map(len, encoded, pure=False)))
        in_sample = weightless_notice(len(pooled) - len(examples.labels))
        notices = [notice for notice in notices if notice not in in_sample] + weightless_notice(
            rows - counting
        )
        rows = counting
    return _Folder(folder, client, encoded, rows, task, examples, model), notices


def _fit(name: str, files: list[Path], client: Any, settings: FitSettings) -> FitResult:
    folder, notices = _read(name, files, client, settings)
    task, examples = folder.task, folder.examples
    outcomes, learned, more_notices = folder.fit_and_judge()
    model = replace(with_estimators_profiles(folder.model), rows=learned)
    model.estimator.set_params(verbose=False)
    baselines = {}
    if isinstance(task, Classification):
        model = with_cutoff(model, settings.threshold, task.positive)
    else:
        constant = task.guess(examples.labels.values, examples.weights, outcomes.truth)
        baselines[task.constant_name] = task.measure(
            constant.weighted(RowWeights(outcomes.weight, outcomes.exposure))
        )
        notices += [] if settings.given("loss", "quantile") else loss_advice(examples.labels)
    return judged(
        model,
        task.measure(outcomes),
        file=name,
        rows=folder.rows,
        method=f"On {counted(len(outcomes.truth), 'held-out row')}",
        baselines=baselines,
        held_out=outcomes,
        sample=some_rows(examples.cells),
        notices=list(dict.fromkeys(notices + private(more_notices))),
    )
