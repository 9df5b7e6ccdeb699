"""From the caller's partitions to checked parts, whose rows and labels are numbered as in the whole table."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from sklearn.base import clone

from kerceptron._core import labels as labelling
from kerceptron._core.batch import Batch
from kerceptron._core.class_weights import check_weighted_classes_exist, class_weights
from kerceptron._core.classifier import Classifier, labelled_batch
from kerceptron._core.estimator import Estimator, training_rows
from kerceptron._core.regressor import Regressor, regression_part
from kerceptron._core.state import Inputs
from kerceptron._data.columns import Columns
from kerceptron._data.columns.conversion import read_columns
from kerceptron._data.columns.profile import Profile
from kerceptron._data.words import warn_caller
from kerceptron._learned.estimator import LearnedKernel
from kerceptron._learned.typed_rows import named_rows
from kerceptron._runtime.errors import import_extra
from kerceptron._runtime.sizes import bytes_in
from kerceptron.distributed._blocks import as_tuple, blaming
from kerceptron.distributed._cluster import Cluster
from kerceptron.distributed._columns import rows_to_judge, shared_profiles
from kerceptron.distributed._parts import Parts, class_counts

Partition = tuple[Any, Any, Any]
"""A lazy X, y, and weights or None."""
_Checked = tuple[Batch, Inputs, list[str]]
"""A partition's rows, its columns, and the notices from reading them."""


@dataclass(frozen=True)
class _Survey:
    rows_given: int
    size: int
    classes: np.ndarray
    counts: np.ndarray
    inputs: Inputs
    target_shape: tuple[int, ...]
    notices: list[str]


def _sample(parts: int, partition: Partition) -> Any:
    return rows_to_judge(parts, partition[0]) if partition[0].shape[0] else None


def _check(template: Estimator, profiles: list[Profile] | None, partition: Partition) -> _Checked | None:
    X, y, weights = partition
    if X.shape[0] == 0 == len(y):
        return None
    notices: list[str] = []
    if profiles is None or isinstance(X, Columns):
        X, inputs = training_rows(template, X)
    else:
        X, inputs = named_rows(type(template).__name__, X, None)
        X, notices = read_columns(X, profiles)
    if isinstance(template, Regressor):
        return regression_part(template, X, y, weights), inputs, notices
    return labelled_batch(X, y, weights, None, all_classes=False), inputs, notices


def _survey(checked: _Checked | None) -> _Survey | None:
    if checked is None:
        return None
    part, inputs, notices = checked
    counts = class_counts(part)
    return _Survey(part.rows_given, bytes_in(part), part.classes, counts, inputs, part.y.shape[1:], notices)


def _settle(classes: np.ndarray, weights: np.ndarray, rows: int, checked: _Checked, start: int) -> Batch:
    """Return the part with rows and labels numbered as in the whole table, and without classes of zero weight."""
    part = checked[0]
    if len(classes) == 0:
        return replace(part, numbers=part.numbers + start, rows_given=rows)
    labels = labelling.places(classes, part.classes)[part.y]
    settled = Batch(part.X, labels, part.sample_weights, part.numbers + start, rows, classes, weights)
    return settled if (labels >= 0).all() else settled.take(np.flatnonzero(labels >= 0))


def _classes(class_weight: Any, surveys: dict[str, _Survey]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the classes whose weight is not zero, their weights, and their numbers of rows."""
    found = {name: survey for name, survey in surveys.items() if len(survey.classes)}
    classes = next(iter(found.values())).classes
    for name, survey in found.items():
        with blaming(name):
            classes = labelling.union(classes, survey.classes)
    check_weighted_classes_exist(class_weight, classes)
    counts = np.zeros(len(classes), np.int64)
    for survey in found.values():
        counts[labelling.places(classes, survey.classes)] += survey.counts
    weights = class_weights(class_weight, classes, counts)
    if np.count_nonzero(weights) < 2:
        raise ValueError(
            f"y has only one class, or none, among the rows whose weight is not zero: "
            f"{classes[weights > 0].tolist()}. A classifier needs at least two."
        )
    return classes[weights > 0], weights[weights > 0], counts[weights > 0]


def _shared_inputs(surveys: dict[str, _Survey]) -> Inputs:
    first, inputs = next((name, survey.inputs) for name, survey in surveys.items())
    for name, survey in surveys.items():
        if survey.inputs.count != inputs.count or np.any(survey.inputs.names != inputs.names):
            raise ValueError(f"{name}: its columns differ from those of {first.lower()}.")
        if survey.target_shape != surveys[first].target_shape:
            raise ValueError(f"{name}: its targets differ in number from those of {first.lower()}.")
    return inputs


def _answers(client: Any, question: Callable[[Any], Any], futures: list[Any]) -> dict[str, Any]:
    """Return the answer of each partition that has one, by the partition's name."""
    answers = {}
    for number, future in enumerate(client.map(question, futures, priority=1)):
        with blaming(name := f"Partition {number}"):
            if (answer := future.result()) is not None:
                answers[name] = answer
    return answers


def load(
    estimator: Estimator, partitions: Sequence[Partition], client: Any
) -> tuple[Parts, Inputs, int, int]:
    """Return the checked parts, their columns, and their numbers of rows and of bytes. Each is read once."""
    cluster, delayed = Cluster(client, estimator.n_jobs), import_extra("dask", "dask").delayed
    read, profiles = [delayed(as_tuple, pure=False)(*partition) for partition in partitions], None
    if isinstance(estimator, LearnedKernel):
        read = client.compute(read)
        profiles = shared_profiles(_answers(client, partial(_sample, len(read)), read))
    check = delayed(cluster.job(_check, clone(estimator), profiles), pure=False)
    checked = client.compute([check(partition) for partition in read])
    del read
    surveys = _answers(client, _survey, checked)
    warn_caller(dict.fromkeys(notice for survey in surveys.values() for notice in survey.notices))
    sources = [future for number, future in enumerate(checked) if f"Partition {number}" in surveys]
    if not (rows := sum(int(survey.counts.sum()) for survey in surveys.values())):
        raise ValueError(
            "X has no rows, or none whose weight is above zero, so there is nothing to learn from."
        )
    classes = weights = np.empty(0)
    if isinstance(estimator, Classifier):
        classes, weights, counts = _classes(estimator.class_weight, surveys)
        rows = int(counts.sum())
    *starts, given = np.cumsum([0, *(survey.rows_given for survey in surveys.values())]).tolist()
    # Whatever uses a part goes before the next one, which may have to come from disk.
    parts = Parts(cluster, sources).mapped(partial(_settle, classes, weights, given), starts, priority=-1)
    return parts, _shared_inputs(surveys), rows, sum(survey.size for survey in surveys.values())
