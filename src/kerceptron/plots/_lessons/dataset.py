"""What the user wants drawn, from an example, a file, a data frame or arrays, as labelled numeric rows."""

import os
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.utils import check_array

from kerceptron._data.columns import Column
from kerceptron._data.columns.levels import category_of, merge_case, recode
from kerceptron._data.reading import LibsvmSource, ReadOptions, SparseRows, Table, TableSource, open_table
from kerceptron._data.words import is_number, listing
from kerceptron._table_model.labels import check_labels
from kerceptron._table_model.matching import find_column
from kerceptron.plots._lessons.examples import EXAMPLES, example
from kerceptron.plots._lessons.sampling import Reservoir

ColumnKey = str | int
Notice = dict[str, Any]
"""The key of a sentence in the page's text, and the values that go into it."""

_MAX_SPARSE_FEATURES = 10_000
# Word processors turn a minus sign into any of these.
_DASHES = "\N{MINUS SIGN}\N{EN DASH}\N{EM DASH}\N{HYPHEN}\N{NON-BREAKING HYPHEN}"


@dataclass(frozen=True, eq=False)
class Dataset:
    """Rows in their own order with their raw values. `labels` holds positions in `classes`."""

    X: np.ndarray
    labels: np.ndarray
    classes: list[str]
    features: list[str]
    numbers: np.ndarray
    notices: list[Notice]
    title: str | None
    example: str | None = None


@dataclass(frozen=True, eq=False)
class _SampledRows:
    """The sampled rows, before the features are picked."""

    name: str
    names: list[str]
    values: Callable[[str], np.ndarray]
    labels: Column
    label_name: str = "y"
    rows: Table | SparseRows | None = None


def load_dataset(
    data: Any,
    y: Any = None,
    *,
    features: Sequence[ColumnKey] | None = None,
    target: ColumnKey | None = None,
    read: ReadOptions | None = None,
    planar: bool = True,
) -> Dataset:
    """Return up to 2,000 labelled rows of an example, a file, a data frame or an array.

    A `planar` dataset has at most two features: those named, or else the first two numeric columns.
    """
    if isinstance(features, str):
        features = features.split(",")
    if features is not None and (len(features) == 0 or (planar and len(features) > 2)):
        raise ValueError(f"A picture has two axes, so --features takes two columns, not {len(features)}.")
    is_path = isinstance(data, str | os.PathLike)
    name = data if isinstance(data, str) and data in EXAMPLES and not Path(data).is_file() else None
    if y is not None and is_path:
        raise ValueError("A file or an example holds its own labels. Give y only with an array of points.")
    if target is not None and (name or y is not None):
        raise ValueError("--target names the label column of a file or a data frame, and this is neither.")
    if isinstance(data, str) and not name and data.isalpha() and not Path(data).exists():
        raise ValueError(f"{data!r} is neither a file nor an example. The examples are {listing(EXAMPLES)}.")
    if name:
        return example_dataset(name, features)

    reservoir = Reservoir()
    if y is not None:
        columns = _from_arrays(data, y, reservoir)
    elif is_path or hasattr(data, "columns"):
        with open_table(data, read) as source:
            if isinstance(source, LibsvmSource):
                columns = _from_libsvm(source, target, reservoir)
            else:
                if features is not None:
                    features = [find_column(wanted, source, "--features") for wanted in features]
                columns = _from_table(source, target, reservoir)
    else:
        raise ValueError("An array of points needs its labels too: pass them as y.")
    title = Path(data).name if is_path else "X, y"
    return _assemble(columns, _pick(columns, features, planar), reservoir, title)


def example_dataset(name: str, features: Sequence[ColumnKey] | None = None) -> Dataset:
    return replace(load_dataset(*example(name), features=features), title=None, example=name)


def _sampled(chunks: Iterator[Any], labels_of: Callable[[Any], Column], reservoir: Reservoir) -> Any:
    """Return the rows that the reservoir keeps of all the chunks, as one chunk."""
    kept = None
    for chunk in chunks:
        rows = chunk if kept is None else chunk.join([kept, chunk])
        kept = rows.take(reservoir.admit(labels_of(chunk).strings()))
    return kept


def _from_table(source: TableSource, target: ColumnKey | None, reservoir: Reservoir) -> _SampledRows:
    label = source.columns[-1] if target is None else find_column(target, source, "--target")
    table = _sampled(source.chunks(), lambda chunk: chunk.categories(label), reservoir)
    numeric = [name for name in table.columns if name != label and table.infer(name).kind == "number"]
    labels = merge_case(table.categories(label))
    return _SampledRows(source.name, numeric, table.numbers, labels, label, table)


def _from_libsvm(source: LibsvmSource, target: ColumnKey | None, reservoir: Reservoir) -> _SampledRows:
    if target is not None:
        raise ValueError(f"{source.name} is a LIBSVM file, whose label comes first. Leave out --target.")
    rows = _sampled(source.chunks(), lambda chunk: chunk.labels, reservoir)
    if len(indices := np.unique(rows.written.indices)) > _MAX_SPARSE_FEATURES:
        raise ValueError(
            f"{source.name} has {len(indices):,} features, and the limit here is {_MAX_SPARSE_FEATURES:,}."
        )
    entries = rows.written.tocoo()

    def values(index: str) -> np.ndarray:
        in_column = entries.col == int(index)
        return np.bincount(entries.row[in_column], entries.data[in_column], minlength=len(rows))

    return _SampledRows(source.name, [str(index) for index in indices], values, rows.labels, "label", rows)


def _from_arrays(X: Any, y: Any, reservoir: Reservoir) -> _SampledRows:
    values, y = check_array(X, dtype=np.float64, ensure_all_finite="allow-nan"), np.asarray(y)
    if y.shape != (len(values),):
        raise ValueError(
            f"y must hold one label for each of the {len(values)} rows, but its shape is {y.shape}."
        )
    subscripts = str.maketrans("0123456789", "₀₁₂₃₄₅₆₇₈₉")
    numbered = (f"x{i + 1}".translate(subscripts) for i in range(values.shape[1]))
    names = [str(name) for name in getattr(X, "columns", numbered)]
    labels = category_of(["" if label is None else str(label) for label in y.tolist()]).strings()
    kept = reservoir.admit(labels)
    kept_labels = category_of(labels[kept].tolist())
    return _SampledRows("X", names, lambda name: values[kept, names.index(name)], kept_labels)


def _pick(columns: _SampledRows, features: Sequence[ColumnKey] | None, planar: bool) -> list[str]:
    """Return the names of the columns to draw."""
    names = columns.names
    if not names:
        raise ValueError(
            f"{columns.name} has no numeric column to draw besides the label {columns.label_name!r}. "
            "Write the features as numbers, or name another label with --target."
        )
    if features is None:
        return names[:2] if planar else names
    # A table's column numbers have become names already. Those of an array count from 1, as on the command line.
    by_number = {} if columns.rows is not None else {str(i): name for i, name in enumerate(names, 1)}
    picked = [text if text in names else by_number.get(text, text) for text in map(str, features)]
    for name in picked:
        if name not in names:
            raise ValueError(
                f"{name!r} is not a numeric feature of {columns.name}. Choose among {listing(names)}."
            )
    if len(set(picked)) < len(picked):
        raise ValueError("--features names the same column twice. Choose different ones.")
    return picked


def _sorted_classes(names: Sequence[str]) -> list[str]:
    """Return the classes by value if all are numbers or bare signs, and otherwise alphabetically."""
    numerals = {name: re.sub(f"[{_DASHES}]", "-", name) for name in names}
    numerals = {name: f"{text}1" if text in ("+", "-") else text for name, text in numerals.items()}
    if all(map(is_number, numerals.values())):
        return sorted(names, key=lambda name: float(numerals[name]))
    return sorted(names)


def _assemble(columns: _SampledRows, picked: list[str], reservoir: Reservoir, title: str) -> Dataset:
    """Return the complete rows of the picked columns, with notices on what was left out."""
    X = np.column_stack([columns.values(feature) for feature in picked])
    complete = ~columns.labels.is_missing & ~np.isnan(X).any(axis=1)
    if not complete.any():
        raise ValueError(f"No row of {columns.name} has a label and a value for each of {listing(picked)}.")
    labels = category_of(columns.labels.strings()[complete].tolist())
    if len(labels.levels) == 1:
        raise ValueError(
            f"{columns.name} has only one class, {listing(labels.levels)}, in {columns.label_name!r}. "
            "Add rows of a second class, or name another label with --target."
        )
    if columns.rows is not None:
        check_labels(labels, columns.label_name, columns.rows, complete=True)
    classes = _sorted_classes(labels.levels.tolist())

    notices: list[Notice] = []
    if isinstance(columns.rows, Table):
        notices.append({"key": "label", "name": columns.label_name})
    if sampled := reservoir.total > len(X):
        notices.append({"key": "sampled", "count": len(X), "total": reservoir.total})
    if not complete.all():
        notices.append({"key": "incomplete", "count": int((~complete).sum()), "sampled": sampled})
    if len(picked) == 2 and (count := len(columns.names)) > 2:
        notices.append({"key": "two_features", "count": count, "first": picked[0], "second": picked[1]})
    numbers = reservoir.numbers[complete]
    return Dataset(X[complete], recode(labels, classes), classes, picked, numbers, notices, title)
