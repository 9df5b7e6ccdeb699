"""One seeded shuffle of the rows across the workers."""

import math
import operator
from typing import Any

import numpy as np

from kerceptron._estimators.batch import Batch
from kerceptron.distributed._cluster import Cluster
from kerceptron.distributed._parts import joined

# A task of the shuffle feeds at most this many others, so that n partitions never take n² tasks.
_WIDEST_SPLIT = 32


def _split(settle: Any, seed: list[int], sizes: list[int], source: Any, start: int) -> list[Batch]:
    """Deal the rows at random, in proportion to `sizes`."""
    part = settle(source, start) if settle else source
    generator = np.random.default_rng([*seed, start])
    ends = np.cumsum(sizes)[:-1] * len(part) / sum(sizes) + generator.random()
    return [part.take(rows) for rows in np.split(generator.permutation(len(part)), ends.astype(np.intp))]


def _join(seed: list[int], place: int, pieces: list[Batch]) -> Batch:
    part = joined(pieces)
    return part.take(np.random.default_rng([*seed, place]).permutation(len(part)))


def shuffled(
    cluster: Cluster, settle: Any, sources: list[Any], starts: list[int], count: int, seed: int
) -> list[Any]:
    """`count` parts, each a random sample of all rows.

    A row's destination is a number in base `width`, and each stage draws one more of its digits. A node
    holds the rows of a run of sources whose destinations end in the same digits.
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
                own = pieces[digit :: len(endings)]
                groups[longer] = [own[start : start + width] for start in range(0, len(own), width)]
        by_ending = {}
        for ending, runs in groups.items():
            job = cluster.job(_join, [seed, 1, stage, ending])
            nodes = [
                cluster.submit(ending + run, job, run, pieces, priority=3 * stage + 2)
                for run, pieces in enumerate(runs)
            ]
            by_ending[ending] = (nodes, list(range(len(nodes))))
    return [by_ending[ending][0][0] for ending in range(count)]
