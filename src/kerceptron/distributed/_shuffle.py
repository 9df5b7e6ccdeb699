"""Dealing the rows to the workers' threads, in shuffled parts of even size, for the online learners and the SVM."""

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
from kerceptron.distributed._parts import TrainingParts, joined

# A task of the shuffle feeds at most this many others, so that n partitions never take n² tasks.
_WIDEST_SPLIT = 32
# A learner with fewer rows than this adds more noise to a mixture than it saves time.
_LEAST_SLOT_ROWS = 2000
_PART_BYTES = 16 * 2**20


def _split(settle: Any, seed: list[int], sizes: list[int], source: Any, start: int) -> list[Batch]:
    """Return a part's rows dealt at random into pieces, in proportion to `sizes`."""
    part = settle(source, start) if settle else source
    generator = np.random.default_rng([*seed, start])
    ends = np.cumsum(sizes)[:-1] * len(part) / sum(sizes) + generator.random()
    return [part.take(rows) for rows in np.split(generator.permutation(len(part)), ends.astype(np.intp))]


def _join(seed: list[int], place: int, pieces: list[Batch]) -> Batch:
    """Return the pieces as one part, in a random order."""
    part = joined(pieces)
    return part.take(np.random.default_rng([*seed, place]).permutation(len(part)))


def _shuffled(
    cluster: Cluster, settle: Any, sources: list[Any], starts: list[int], count: int, seed: int
) -> list[Any]:
    """Return futures of `count` parts, each a random sample of all the rows.

    This is a radix shuffle. A row's destination is a number in base `width`, and each stage draws one more of its
    digits. A node holds the rows of a run of sources whose destinations end in the same digits.
    """
    client, most = cluster.client, max(len(sources), count, 2)
    stages = math.ceil(math.log(most, _WIDEST_SPLIT))
    width = next(width for width in range(2, most + 1) if width**stages >= most)
    by_ending = {0: (sources, starts)}
    for stage in range(stages):
        groups: dict[int, list[list[Any]]] = {}
        for ending, (nodes, salts) in by_ending.items():
            step = width**stage
            endings = range(ending, min(count, step * width), step)
            sizes = [len(range(longer, count, step * width)) for longer in endings]
            job = cluster.job(_split, None if stage else settle, [seed, 0, stage, ending], sizes)
            splits = client.map(job, nodes, salts, pure=False, priority=3 * stage)
            pairs = [(split, digit) for split in splits for digit in range(len(endings))]
            pieces = client.map(operator.getitem, *zip(*pairs, strict=True), priority=3 * stage + 1)
            for digit, longer in enumerate(endings):
                of_digit = pieces[digit :: len(endings)]
                groups[longer] = [of_digit[start : start + width] for start in range(0, len(of_digit), width)]
        by_ending = {}
        for ending, runs in groups.items():
            job = cluster.job(_join, [seed, 1, stage, ending])
            nodes = [
                cluster.submit(ending + run, job, run, pieces, priority=3 * stage + 2)
                for run, pieces in enumerate(runs)
            ]
            by_ending[ending] = (nodes, list(range(len(nodes))))
    return [by_ending[ending][0][0] for ending in range(count)]


def _slots(client: Any, rows: int) -> list[str]:
    """Return a worker's address for each of its threads, taking the workers in turn, as far as the rows suffice."""
    client.wait_for_workers(1)
    turns = zip_longest(*([address] * count for address, count in sorted(client.nthreads().items())))
    addresses = [address for turn in turns for address in turn if address]
    return addresses[: max(1, rows // _LEAST_SLOT_ROWS)]


def deal_rows(
    estimator: Classifier, partitions: Sequence[Partition], client: Any, seed: int
) -> tuple[TrainingParts, Inputs]:
    """Return the training rows on the workers, shuffled if the estimator asks for it, and their columns."""
    loaded = load(estimator, partitions, Cluster(client, estimator.n_jobs))
    cluster, inputs = Cluster(client, estimator.n_jobs, _slots(client, loaded.rows)), loaded.inputs
    if getattr(estimator, "shuffle", True):
        wanted, slots = min(loaded.size / _PART_BYTES, len(loaded.sources)), len(cluster.slots)
        count = slots * math.ceil(wanted / slots)
        parts = _shuffled(cluster, loaded.settle, loaded.sources, loaded.starts, count, seed)
    else:
        parts = cluster.each(loaded.settle, loaded.sources, loaded.starts)
        if loaded.has_part_of_one_class:
            warnings.warn(
                "A partition holds only one class, which mixing learns badly from. Use shuffle=True.",
                stacklevel=5,
            )
    del loaded  # So that the workers can let go of each partition once it is dealt.
    return TrainingParts.of(cluster, parts), inputs
