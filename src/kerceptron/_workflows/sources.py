"""Opening a model together with the file that it is to be applied to."""

import math
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import chain
from typing import Any

import numpy as np

import kerceptron
from kerceptron._output import PathLike
from kerceptron._reading import ColumnType, LibsvmSource, ReadOptions, open_table
from kerceptron._tables.encoding import ColumnEncoding, NumericColumn, SparseEncoding
from kerceptron._tables.matching import Layout, Matcher, find_column
from kerceptron._tables.model import TableModel
from kerceptron._tables.words import counted


def paths_among(*things: Any) -> list[PathLike]:
    """Standard input counts too, since a shell may have opened it on a file."""
    paths = [thing for thing in things if isinstance(thing, str | os.PathLike)]
    return ["/dev/stdin" if path == "-" else path for path in paths]


def load_if_path(model: Any) -> Any:
    return kerceptron.load(model) if isinstance(model, str | os.PathLike) else model


@dataclass(frozen=True)
class Application:
    model: TableModel
    source: Any
    chunks: Iterator[Any]
    matcher: Matcher

    def notices(self) -> list[str]:
        return [*self.source.notices, *self.matcher.notices()]


@contextmanager
def apply_to(
    model: Any, data: Any, read: ReadOptions | None, target: str | int | None = None, *, whole: bool = False
) -> Iterator[Application]:
    """`model` is a TableModel, an estimator fitted in Python, or the path of either."""
    model = load_if_path(model)
    if isinstance(model, TableModel):
        expected = model.layout.columns
    else:
        _check_classifier(model)
        expected = tuple(map(str, getattr(model, "feature_names_in_", ())))
    with open_table(data, read, expected=expected) as source:
        chunks: Iterator[Any] = iter([source.read()] if whole else source.chunks())
        if not isinstance(model, TableModel) and isinstance(source, LibsvmSource):
            first = next(chunks)
            model, chunks = _as_sparse_model(model, first.base), chain([first], chunks)
        elif not isinstance(model, TableModel):
            model = _as_table_model(model, source, target)
        yield Application(model, source, chunks, Matcher(model.layout, model.encoding, source, target))


def _check_classifier(estimator: Any) -> None:
    if not hasattr(estimator, "classes_"):
        raise ValueError(
            f"This {type(estimator).__name__} is not a fitted classifier, so it predicts no labels."
        )
    if getattr(estimator, "kernel", None) == "precomputed":
        raise ValueError("This model takes a precomputed kernel matrix, not the rows of a table.")


def _as_sparse_model(estimator: Any, base: int) -> TableModel:
    width = estimator.n_features_in_
    return TableModel(
        estimator,
        Layout("label"),
        SparseEncoding(base, width, np.arange(width), np.zeros(width), np.ones(width)),
    )


def _as_table_model(estimator: Any, source: Any, target: str | int | None) -> TableModel:
    """Hand the file's numbers to the estimator unchanged: by name if it knows names, else by position."""
    label = source.columns[-1] if target is None else find_column(target, source, "--target")
    if hasattr(estimator, "feature_names_in_") and source.has_header:
        names = [str(name) for name in estimator.feature_names_in_]
    else:
        has_label = target is not None or len(source.columns) != estimator.n_features_in_
        names = [name for name in source.columns if name != label or not has_label]
        if len(names) != estimator.n_features_in_:
            raise ValueError(
                f"{source.name} has {counted(len(source.columns), 'column')}. This model was fitted "
                f"in Python on {counted(estimator.n_features_in_, 'number')} a row, and takes just those."
            )
    numeric = tuple(NumericColumn(name, ColumnType("number"), math.nan, 0.0, 1.0) for name in names)
    layout = Layout("label" if label in names else label, source.columns, source.has_header)
    return TableModel(estimator, layout, ColumnEncoding(numeric, ()))
