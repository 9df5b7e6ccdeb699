"""`kerceptron fit FOLDER --scheduler ADDRESS`: each Parquet file is a partition, which a worker reads."""

from collections import Counter
from concurrent.futures import CancelledError
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from kerceptron._errors import import_extra
from kerceptron._estimators.base import Estimator
from kerceptron._estimators.classifier import calibrate, class_logits
from kerceptron._estimators.held_out import HeldOut, aligned
from kerceptron._progress import progress_bar
from kerceptron._reading import Table, commonest_spellings
from kerceptron._tables.doubts import doubts
from kerceptron._tables.examples import gather_examples, some_rows
from kerceptron._tables.inputs import unlabelled_notice
from kerceptron._tables.labels import MAX_CLASSES
from kerceptron._tables.learners import learn_encoding, make_estimator
from kerceptron._tables.metrics import Outcomes, widen_scores
from kerceptron._tables.model import TableModel, with_cutoff
from kerceptron._tables.report import FitResult, Report
from kerceptron._tables.settings import FitSettings, flag, given
from kerceptron._tables.tasks import Classification
from kerceptron._tables.words import counted, listing
from kerceptron._workflows.folder_files import Encoded, Sample, encode_file, sample_file, score_held_out
from kerceptron.distributed._cluster import Cluster, Job, connect
from kerceptron.distributed._fit import fit_partitions

_SAMPLE_ROWS = 20_000
_LEAST_SAMPLE_OF_FILE = 20
_HELD_OUT_ROWS = 20_000
_MOST_HELD_OUT = 0.2
# Holding out less than this costs too little to be worth a second fit on all rows.
_NEGLIGIBLE = 0.02
_WORKER_SECONDS = 30


def _parquet_files(named: Any) -> list[Path]:
    if not isinstance(named, str | Path) or not Path(named).is_dir():
        raise ValueError(f"--scheduler needs a folder of Parquet files, and {str(named)[:200]} is no folder.")
    folder = Path(named).resolve()
    files = sorted(
        path
        for path in folder.rglob("*")
        if path.suffix.lower() in (".parquet", ".parq", ".pq")
        and path.is_file()
        # Writers keep their unfinished and private files under such names.
        and not any(name.startswith((".", "_")) for name in path.relative_to(folder).parts)
    )
    if not files:
        raise ValueError(f"{folder} has no Parquet files (*.parquet).")
    return files


def _folder_keys(folder: str, files: list[Path]) -> set[str]:
    """The columns that a writer may have moved out of the files, into folder names such as year=2024."""
    names = {name for path in files for name in path.parent.relative_to(Path(folder).resolve()).parts}
    return {name.partition("=")[0] for name in names if "=" in name}


def _not_read(keys: set[str]) -> str:
    return f"Folder names do not become columns: to use {listing(sorted(keys))}, write it inside the files."


def fit_folder(folder: Any, scheduler: str, settings: FitSettings) -> FitResult:
    for name in given(settings, "tune", "group", "time", "half_life", "resume", "checkpoint_every"):
        raise ValueError(f"{flag(name)} cannot be used with --scheduler.")
    if settings.model in ("kernel", "auto"):
        raise ValueError(
            f"--model {settings.model} grows with the data, so a cluster cannot fit it. Use --model budget."
        )
    files, distributed = _parquet_files(folder), import_extra("distributed", "dask")
    with connect(scheduler) as client:
        try:
            client.wait_for_workers(1, timeout=_WORKER_SECONDS)
        except TimeoutError:
            raise ValueError(
                f"No worker joined the scheduler at {scheduler} in {_WORKER_SECONDS} s."
            ) from None
        try:
            return _fit(str(folder), files, client, settings)
        except FileNotFoundError as error:
            raise ValueError(
                f"A worker cannot see {error.filename}. All need the folder at that path."
            ) from None
        except (CancelledError, distributed.KilledWorker) as error:
            raise ValueError(f"The cluster at {scheduler} could not finish the fit: {error}") from error


def _samples(files: list[Path], client: Any, settings: FitSettings) -> list[tuple[Path, Sample]]:
    job = Job(sample_file, settings, max(_LEAST_SAMPLE_OF_FILE, _SAMPLE_ROWS // len(files)))
    found = []
    with progress_bar("Reading", len(files), settings.progress) as update:
        for number, future in enumerate(client.map(job, files, range(len(files)), pure=False)):
            if sample := future.result():
                found.append((files[number], sample))
                first = found[0][1]
                if odd := sorted(set(sample.columns) ^ set(first.columns)):
                    raise ValueError(f"Only one of {first.name} and {sample.name} has {listing(odd)}.")
                if sample.label != first.label:
                    raise ValueError(
                        f"{first.name} and {sample.name} end in different columns. Name the label with --target."
                    )
            update(number + 1)
    return found


def _classes(samples: list[Sample], keep_case: bool) -> Counter[str]:
    """Spellings that differ only in case join the commonest."""
    spellings = sum((sample.labels for sample in samples), Counter[str]())
    if keep_case:
        return spellings
    classes = Counter[str]()
    for spelling, name in commonest_spellings(spellings).items():
        classes[name] += spellings[spelling]
    return classes


def _pooled(samples: list[Sample], folder: str) -> Table:
    """Each file's share of the sample follows its share of the rows, as far as its own sample reaches."""
    rate = min(1, _SAMPLE_ROWS / sum(sample.labels.total() for sample in samples))
    tables = []
    for sample in samples:
        size = min(len(sample.table), max(_LEAST_SAMPLE_OF_FILE, round(rate * sample.labels.total())))
        tables.append(sample.table.take(np.linspace(0, len(sample.table) - 1, size).round().astype(np.intp)))
    # A message about a row of the sample must say which file it is from.
    places = [
        f"{row} of {Path(table.name).relative_to(Path(folder).resolve())}"
        for table in tables
        for row in table.row_numbers
    ]
    return replace(Table.join(tables), name=folder, row_numbers=np.array(places, object), context=())


def _column(name: str, classes: np.ndarray, file: Encoded) -> np.ndarray:
    return file.X if name == "X" else classes[file.labels] if name == "y" else ~file.held_out


def _learn(
    estimator: Estimator, encoded: list[Any], classes: list[str], client: Any, *, hold_out: bool
) -> None:
    X, y, weights = (
        import_extra("dask", "dask").delayed(Job(_column, name, np.array(classes)), pure=False)
        for name in ("X", "y", "weights")
    )
    fit_partitions(estimator, [(X(f), y(f), weights(f) if hold_out else None) for f in encoded], client)


def _fit(folder: str, files: list[Path], client: Any, settings: FitSettings) -> FitResult:
    keys = _folder_keys(folder, files)
    try:
        found = _samples(files, client, settings)
    except ValueError as error:
        if settings.target in keys:
            raise ValueError(f"{error} {_not_read({str(settings.target)})}") from None
        raise
    samples = [sample for _, sample in found]
    counts = _classes(samples, settings.keep_case)
    if not (rows := counts.total()):
        raise ValueError(f"{folder} has no labelled rows.")
    pooled = _pooled(samples, folder)
    examples = gather_examples(samples[0], pooled, settings, complete=False)
    layout, classes = examples.layout, sorted(counts)
    if not 2 <= len(classes) <= MAX_CLASSES:
        trouble = (
            f"only one class, {listing(classes)}" if len(classes) < 2 else f"over {MAX_CLASSES:,} classes"
        )
        raise ValueError(f"{folder}: the label {layout.label!r} has {trouble}.")
    task = Classification.resolve(settings, classes, np.array([counts[name] for name in classes]))
    encoding = learn_encoding(examples.cells, settings)

    held_share = min(_MOST_HELD_OUT, _HELD_OUT_ROWS / rows)
    job = Job(encode_file, settings, layout, encoding, classes, held_share)
    encoded = client.map(job, [path for path, _ in found], pure=False)
    estimator = make_estimator(settings, class_weight=task.class_weight, verbose=settings.progress)
    _learn(estimator, encoded, classes, client, hold_out=True)
    cluster = Cluster(client, None, list(client.nthreads()))
    judged = client.gather(
        client.map(Job(score_held_out, classes), encoded, [cluster.share(estimator)] * len(encoded))
    )
    parts = [outcomes for outcomes, _ in judged if outcomes]
    if not parts:
        raise ValueError(f"{folder} has too few different rows to hold any out and judge a model.")
    outcomes = task.decide(replace(Outcomes.pool(parts), fold=None))
    truth, logits, learned = outcomes.truth, np.asarray(outcomes.scores), rows - len(outcomes.truth)
    if len(truth) > _NEGLIGIBLE * rows or len(estimator.classes_) < len(classes):
        X, present = encoding.encode(some_rows(examples.cells)), np.searchsorted(classes, estimator.classes_)
        before = class_logits(estimator, X)
        _learn(estimator, encoded, classes, client, hold_out=False)
        logits = aligned(logits[:, present], before, class_logits(estimator, X)[:, present])
        logits, learned = widen_scores(logits, present, len(classes)), rows
    calibrate(estimator.set_params(verbose=False), HeldOut(logits, truth, np.ones(len(truth))))
    scores = task.measure(outcomes)
    model = TableModel(estimator, layout, encoding, rows=learned, accuracy=scores.accuracy)
    model = with_cutoff(model, settings.threshold, task.positive)

    notices = [*(notice for sample in samples for notice in sample.notices), *examples.notices]
    if unread := keys - set(samples[0].columns):
        notices.append(_not_read(unread))
    if len(pooled) < rows:
        notices.append(
            f"The scaling and the categories were fixed on a sample of {counted(len(pooled), 'row')}."
        )
    notices += unlabelled_notice(sum(sample.rows for sample in samples) - rows)
    notices += next((own for _, own in judged if own), [])
    report = Report.of(
        model,
        scores,
        file=folder,
        rows=rows,
        method=f"On {counted(len(truth), 'held-out row')}",
        held_out=outcomes,
        sample=some_rows(examples.cells),
        notices=list(dict.fromkeys(notices)),
    )
    report.notices.extend(doubts(report))
    return FitResult(model, report)
