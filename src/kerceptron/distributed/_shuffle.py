"""Dealing the rows to the workers' threads, in shuffled parts of even size, for the online learners and the SVM."""

import copy
import math
import operator
import warnings
from collections.abc import Sequence
from itertools import zip_longest
from typing import Any

import numpy as np

from kerceptron._core.batch import Batch
from kerceptron._core.classifier import Classifier
from kerceptron._core.state import Inputs
from kerceptron.distributed._cluster import Cluster
from kerceptron.distributed._loading import Partition, load
from kerceptron.distributed._parts import Parts, joined

# A task of the shuffle feeds at most this many others, so that n partitions never take n² tasks.
_WIDEST_SPLIT = 32
# A learner with fewer rows than this adds more noise to a mixture than it saves time.
_LEAST_SLOT_ROWS = 2000
_PART_BYTES = 16 * 2**20


def _split(sizes: list[int], part: Batch, seed: int) -> list[Batch]:
    """Return a part's rows dealt at random into pieces, in proportion to `sizes`."""
    random = np.random.default_rng(seed)
    ends = np.cumsum(sizes)[:-1] * len(part) / sum(sizes) + random.random()
    return [part.take(rows) for rows in np.split(random.permutation(len(part)), ends.astype(np.intp))]


def _join(seed: int, pieces: list[Batch]) -> Batch:
    """Return the pieces as one part, in a random order."""
    part = joined(pieces)
    return part.take(np.random.default_rng(seed).permutation(len(part)))


def _shuffled(
    cluster: Cluster,
    sources: list[Any],
    places: range,
    width: int,
    random: np.random.Generator,
    rank: int = 0,
) -> dict[int, Any]:
    """Return the future of a part for each of the `places`, each a random sample of the sources' rows.

    This is a radix shuffle. Each source is split among `width` groups of places, and a group's pieces are joined
    `width` at a time. Those are the sources of that group's own shuffle, whose tasks have a higher `rank`.
    """
    groups = [places[digit::width] for digit in range(min(width, len(places)))]
    split, seeds = cluster.job(_split, list(map(len, groups))), random.integers(2**63, size=len(sources))
    splits = cluster.client.map(split, sources, seeds.tolist(), pure=False, priority=rank)
    found: dict[int, Any] = {}
    for digit, group in enumerate(groups):
        pieces = cluster.client.map(operator.getitem, splits, [digit] * len(splits), priority=rank + 1)
        runs = [pieces[start : start + width] for start in range(0, len(pieces), width)]
        joins = [
            cluster.submit(place, cluster.job(_join, random.integers(2**63)), run, priority=rank + 2)
            for place, run in enumerate(runs, group[0])
        ]
        if len(group) == len(joins) == 1:
            found[group[0]] = joins[0]
        else:
            found |= _shuffled(cluster, joins, group, width, random, rank + 3)
    return found


def _slots(client: Any, rows: int) -> list[str]:
    """Return a worker's address for each of its threads, taking the workers in turn, as far as the rows suffice."""
    client.wait_for_workers(1)
    turns = zip_longest(*([address] * count for address, count in sorted(client.nthreads().items())))
    addresses = [address for turn in turns for address in turn if address]
    return addresses[: max(1, rows // _LEAST_SLOT_ROWS)]


def deal_rows(
    estimator: Classifier, partitions: Sequence[Partition], client: Any, seed: int
) -> tuple[Parts, Inputs]:
    """Return the training rows on the workers, shuffled if the estimator asks for it, and their columns."""
    training, inputs, rows, size = load(estimator, partitions, client)
    cluster, sources = Cluster(client, estimator.n_jobs, _slots(client, rows)), training.parts
    if not getattr(estimator, "shuffle", True):
        training = Parts(cluster, cluster.each(cluster.job(copy.copy), sources))  # Each moves to its slot.
        if any(np.count_nonzero(counts) == 1 < counts.sum() for counts in training.counts):
            warnings.warn(
                "A partition holds only one class, which mixing learns badly from. Use shuffle=True.",
                stacklevel=5,
            )
        return training, inputs
    count = len(cluster.slots) * math.ceil(min(size / _PART_BYTES, len(sources)) / len(cluster.slots))
    most = max(len(sources), count, 2)
    stages = math.ceil(math.log(most, _WIDEST_SPLIT))
    width = next(width for width in range(2, most + 1) if width**stages >= most)
    parts = _shuffled(cluster, sources, range(count), width, np.random.default_rng(seed))
    return Parts(cluster, [parts[place] for place in range(count)]), inputs
