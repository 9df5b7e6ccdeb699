"""Opening a model together with the file that it is to be applied to."""

import math
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
from sklearn.base import BaseEstimator

from kerceptron._data.columns import ColumnType
from kerceptron._data.columns.profile import Profile
from kerceptron._data.reading import LibsvmSource, ReadOptions, TableSource, open_table
from kerceptron._data.words import counted
from kerceptron._io.model_files import load
from kerceptron._learned.estimator import LearnedKernel
from kerceptron._learned.typed_rows import column_profiles
from kerceptron._runtime.output import PathLike, check_output
from kerceptron._table_model.answers import task_of
from kerceptron._table_model.encoding import ColumnEncoding, Scale, SparseEncoding
from kerceptron._table_model.matching import Layout, Matcher, find_column
from kerceptron._table_model.model import TableModel

ModelOrPath: TypeAlias = TableModel | BaseEstimator | PathLike


def check_outputs(outputs: Iterable[object], inputs: Iterable[object]) -> None:
    """Refuse, before any long work, paths that cannot be written, that are inputs, or that are each other."""
    paths = [output for output in outputs if isinstance(output, str | os.PathLike)]
    # Standard input counts, since a shell may have opened it on a file.
    read = ["/dev/stdin" if each == "-" else each for each in inputs if isinstance(each, str | os.PathLike)]
    for path in paths:
        check_output(path, read)
    if len({Path(path).resolve() for path in paths}) < len(paths):
        raise ValueError(f"{paths[0]} is named for two outputs; give each its own name.")


@contextmanager
def apply_to(
    model: ModelOrPath,
    data: Any,
    read: ReadOptions | None,
    target: str | int | None = None,
    whole: bool = False,
) -> Iterator[tuple[Matcher, Iterator[Any]]]:
    """Yield the matcher of `data` and its chunks, for a TableModel, an estimator, or the path of either."""
    model = load(model) if isinstance(model, str | os.PathLike) else model
    if isinstance(model, TableModel):
        expected, older_rules = model.layout.columns, model.layout.older_rules
    else:
        _check_predicts(model)
        expected, older_rules = tuple(map(str, getattr(model, "feature_names_in_", ()))), False
    with open_table(data, read, expected=expected, older_rules=older_rules) as source:
        chunks: Iterator[Any] = iter([source.read()] if whole else source.chunks())
        if isinstance(model, TableModel):
            applied = model
        elif isinstance(source, LibsvmSource):
            first, width = next(chunks), model.n_features_in_
            unscaled = SparseEncoding(first.base, width, np.arange(width), np.zeros(width), np.ones(width))
            applied, chunks = TableModel(model, Layout("label"), unscaled), chain([first], chunks)
        else:
            applied = _as_table_model(model, source, target)
        yield Matcher(applied, source, target), chunks


def _check_predicts(estimator: BaseEstimator) -> None:
    if getattr(estimator, "kernel", None) == "precomputed":
        raise ValueError("This model takes a precomputed kernel matrix, not the rows of a table.")
    is_fitted = hasattr(estimator, "predict") and hasattr(estimator, "n_features_in_")
    if not is_fitted or (task_of(estimator) == "classify" and not hasattr(estimator, "classes_")):
        raise ValueError(
            f"This {type(estimator).__name__} is not a fitted classifier, regressor or outlier detector, "
            "so it predicts nothing."
        )


def _as_table_model(estimator: BaseEstimator, source: TableSource, target: str | int | None) -> TableModel:
    """Return a model that hands the file's columns to the estimator unchanged, by name or else by position."""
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
    layout = Layout("label" if label in names else label, source.columns, source.has_header)
    if isinstance(estimator, LearnedKernel):
        pairs = zip(column_profiles(estimator), names, strict=True)
        encoding = ColumnEncoding(tuple(replace(profile, name=name) for profile, name in pairs))
    else:
        profiles = tuple(Profile(name, ColumnType("number")) for name in names)
        encoding = ColumnEncoding(profiles, (Scale(math.nan, 0.0, 1.0),) * len(names))
    return TableModel(estimator, layout, encoding)
