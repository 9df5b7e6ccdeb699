"""A first look at a folder of Parquet files: its files, a sample of its rows, and its classes."""

from collections import Counter
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from kerceptron._data.columns.levels import commonest_spellings
from kerceptron._data.reading import ReadOptions, Table, open_table
from kerceptron._data.reading.typed import folder_columns
from kerceptron._data.words import listing
from kerceptron._runtime.progress import progress_bar
from kerceptron._table_model.examples import choose_label, name_columns
from kerceptron._table_model.labels import MAX_CLASSES
from kerceptron._table_model.settings import FitSettings
from kerceptron.distributed._cluster import Job

_SAMPLE_ROWS = 20_000
_LEAST_SAMPLE_OF_FILE = 20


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


def as_parquet(settings: FitSettings) -> ReadOptions:
    return replace(settings.read or ReadOptions(), format="parquet")


def sample_file(
    settings: FitSettings, keys: list[str], size: int, path: Path, number: int
) -> FileSample | None:
    """Return a sample of a file, with the `keys` of folder names such as year=2024 among its columns."""
    generator, counts = np.random.default_rng([settings.seed, number]), Counter[str]()
    rows = with_label = 0
    kept: list[Table] = []
    draws = np.empty(0)
    source: Any
    with open_table(path, as_parquet(settings), expected=keys) as source:
        label = choose_label(source, name_columns(source, settings))
        for chunk in source.chunks(may_be_empty=True):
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


def parquet_files(named: Any) -> list[Path]:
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


def _first_unseen(sizes: dict[Path, int]) -> Path | None:
    """Return a file that is missing on this machine, or is another file by the same name."""
    unseen = (path for path, size in sizes.items() if not path.is_file() or path.stat().st_size != size)
    return next(unseen, None)


def require_shared(files: list[Path], client: Any) -> None:
    """Refuse a folder that any worker cannot see. A read would fail only on those that are given a file."""
    answers = client.run(_first_unseen, {path: path.stat().st_size for path in files})
    if blind := {worker: path for worker, path in sorted(answers.items()) if path}:
        worker, path = next(iter(blind.items()))
        raise ValueError(
            f"{len(blind)} of {len(answers)} workers, such as {worker}, cannot see {path} as it is here. "
            "The client and all workers need the same folder at the same path, as on a network drive."
        )


def sample_files(folder: str, files: list[Path], client: Any, settings: FitSettings) -> list[FileSample]:
    keys = {key for path in files for key in folder_columns(path.relative_to(Path(folder).resolve()))}
    job = Job(sample_file, settings, sorted(keys), max(_LEAST_SAMPLE_OF_FILE, _SAMPLE_ROWS // len(files)))
    samples = []
    with progress_bar("Reading", len(files), settings.progress) as update:
        for done, future in enumerate(client.map(job, files, range(len(files)), pure=False), 1):
            if sample := future.result():
                samples.append(sample)
                both = f"{samples[0].name} and {sample.name}"
                if odd := sorted(set(sample.columns) ^ set(samples[0].columns)):
                    raise ValueError(f"Only one of {both} has {listing(odd)}.")
                if sample.label != samples[0].label:
                    raise ValueError(f"{both} end in different columns. Name the label with --target.")
            update(done)
    return samples


def class_sizes(samples: list[FileSample], keep_case: bool) -> Counter[str]:
    """Return the rows of each class. Spellings that differ only in case join the commonest."""
    spellings = sum((sample.labels for sample in samples), Counter[str]())
    if keep_case:
        return spellings
    classes = Counter[str]()
    for spelling, name in commonest_spellings(spellings).items():
        classes[name] += spellings[spelling]
    return classes


def pool(samples: list[FileSample], folder: str) -> Table:
    """Return one sample of all the files, to which each gives by its share of the rows, as far as it can."""
    rate = min(1, _SAMPLE_ROWS / sum(sample.labelled for sample in samples))
    tables = []
    for sample in samples:
        size = min(len(sample.table), max(_LEAST_SAMPLE_OF_FILE, round(rate * sample.labelled)))
        tables.append(sample.table.take(np.linspace(0, len(sample.table) - 1, size).round().astype(np.intp)))
    # A message about a row of the sample must say which file it is from.
    places = [
        f"{row} of {Path(table.name).relative_to(Path(folder).resolve())}"
        for table in tables
        for row in table.row_numbers
    ]
    return replace(Table.join(tables), name=folder, row_numbers=np.array(places, object), context=())
