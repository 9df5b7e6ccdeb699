"""Parts of even size, shuffled and dealt to lanes, for the learners that go through the rows in turn."""

import math
import warnings
from collections.abc import Sequence
from itertools import zip_longest
from typing import Any

from kerceptron._estimators.classifier import Classifier
from kerceptron._estimators.state import Inputs
from kerceptron.distributed._cluster import Cluster
from kerceptron.distributed._loading import Partition, load
from kerceptron.distributed._parts import Spread
from kerceptron.distributed._shuffle import shuffled

# A learner with fewer rows than this adds more noise to a mixture than it saves time.
_LEAST_LANE_ROWS = 2000
_PART_BYTES = 16 * 2**20


def _lanes(client: Any, rows: int) -> list[str]:
    """A lane for each thread, taking the workers in turn."""
    client.wait_for_workers(1)
    turns = zip_longest(*([address] * count for address, count in sorted(client.nthreads().items())))
    return [address for turn in turns for address in turn if address][: max(1, rows // _LEAST_LANE_ROWS)]


def spread_out(
    estimator: Classifier, partitions: Sequence[Partition], client: Any, seed: int
) -> tuple[Spread, Inputs]:
    loaded = load(estimator, partitions, Cluster(client, estimator.n_jobs))
    cluster, inputs = Cluster(client, estimator.n_jobs, _lanes(client, loaded.rows)), loaded.inputs
    if getattr(estimator, "shuffle", True):
        lanes = len(cluster.lanes)
        count = lanes * math.ceil(min(loaded.size / _PART_BYTES, len(loaded.sources)) / lanes)
        parts = shuffled(cluster, loaded.settle, loaded.sources, loaded.starts, count, seed)
    else:
        parts = cluster.each(loaded.settle, loaded.sources, loaded.starts)
        if loaded.has_part_of_one_class:
            warnings.warn(
                "A partition holds only one class, which mixing learns badly from. Use shuffle=True.",
                stacklevel=5,
            )
    del loaded  # So that the workers can let go of each partition once it is dealt.
    return Spread.of(cluster, parts), inputs
