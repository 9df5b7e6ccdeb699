"""From the caller's partitions to checked, shuffled parts of even size."""

import math
import warnings
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import zip_longest
from typing import Any

import numpy as np
from sklearn.base import clone

from kerceptron._errors import import_extra
from kerceptron._estimators import labels as labelling
from kerceptron._estimators.base import training_rows
from kerceptron._estimators.batch import Batch
from kerceptron._estimators.class_weights import check_weighted_classes_exist, class_weights
from kerceptron._estimators.classifier import Classifier, labelled_batch
from kerceptron._estimators.state import Inputs
from kerceptron.distributed._blocks import blaming
from kerceptron.distributed._cluster import Cluster
from kerceptron.distributed._parts import Part, Spread, class_counts
from kerceptron.distributed._shuffle import shuffled

# A learner with fewer rows than this adds more noise to a mixture than it saves time.
_LEAST_LANE_ROWS = 2000
_PART_BYTES = 16 * 2**20


@dataclass(frozen=True)
class _Survey:
    rows_given: int
    size: int
    classes: np.ndarray
    counts: np.ndarray
    inputs: Inputs


def _check(template: Classifier, X: Any, y: Any, weights: Any) -> tuple[Part, Inputs] | None:
    if X.shape[0] == 0 == len(y):
        return None
    X, inputs = training_rows(template, X)
    return Part(**vars(labelled_batch(X, y, weights, None, all_classes=False))), inputs


def _survey(checked: tuple[Part, Inputs] | None) -> _Survey | None:
    if checked is None:
        return None
    part, inputs = checked
    return _Survey(part.rows_given, part.__sizeof__(), part.classes, class_counts(part), inputs)


def _settle(
    classes: np.ndarray, weights: np.ndarray, rows: int, checked: tuple[Part, Any], start: int
) -> Batch:
    """Number the rows and labels as in the whole table, and drop the classes of zero weight."""
    part = checked[0]
    labels = labelling.places(classes, part.classes)[part.y]
    settled = Part(part.X, labels, part.sample_weights, part.numbers + start, rows, classes, weights)
    return settled if (labels >= 0).all() else settled.take(np.flatnonzero(labels >= 0))


def _classes(class_weight: Any, surveys: dict[str, _Survey]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The classes that carry weight, their weights and their sizes."""
    found = {name: survey for name, survey in surveys.items() if len(survey.classes)}
    if not found:
        raise ValueError(
            "X has no rows, or none whose weight is above zero, so there is nothing to learn from."
        )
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
    return inputs


def _lanes(client: Any, rows: int) -> list[str]:
    """A lane for each thread, taking the workers in turn."""
    client.wait_for_workers(1)
    turns = zip_longest(*([address] * count for address, count in sorted(client.nthreads().items())))
    return [address for turn in turns for address in turn if address][: max(1, rows // _LEAST_LANE_ROWS)]


def spread_out(
    estimator: Classifier, partitions: Sequence[tuple[Any, ...]], client: Any, seed: int
) -> tuple[Spread, Inputs]:
    """Each partition is a lazy X, y and weights or None."""
    cluster, delayed = Cluster(client, estimator.n_jobs), import_extra("dask", "dask").delayed
    check = delayed(cluster.job(_check, clone(estimator)), pure=False)
    checked = client.compute([check(*partition) for partition in partitions])
    surveys, sources = {}, []
    for number, future in enumerate(client.map(_survey, checked, priority=1)):
        with blaming(name := f"Partition {number}"):
            if survey := future.result():
                surveys[name] = survey
                sources.append(checked[number])
    classes, weights, counts = _classes(estimator.class_weight, surveys)
    inputs = _shared_inputs(surveys)

    starts = np.cumsum([0, *(survey.rows_given for survey in surveys.values())]).tolist()
    settle = cluster.job(_settle, classes, weights, starts[-1])
    cluster = replace(cluster, lanes=_lanes(client, counts.sum()))
    if getattr(estimator, "shuffle", True):
        size, lanes = sum(survey.size for survey in surveys.values()), len(cluster.lanes)
        count = lanes * math.ceil(min(size / _PART_BYTES, len(sources)) / lanes)
        parts = shuffled(cluster, settle, sources, starts[:-1], count, seed)
    else:
        parts = cluster.each(settle, sources, starts[:-1])
        if any(len(survey.classes) == 1 < survey.counts[0] for survey in surveys.values()):
            warnings.warn(
                "A partition holds only one class, which mixing learns badly from. Use shuffle=True.",
                stacklevel=4,
            )
    del checked, sources  # So that the workers can let go of each partition once it is dealt.
    return Spread.of(cluster, parts), inputs
