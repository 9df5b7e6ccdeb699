"""The rows' targets, weights and groups, as every stage of the fit takes them."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

ENCODING_FOLDS = 7


@dataclass(frozen=True, eq=False)
class Sample:
    """`Y` is centred and scaled, in shape (n_samples, n_outputs). `weights` have a mean of 1.

    `groups` are integers in a random order. Rows of one group never vouch for each other.
    """

    Y: np.ndarray
    weights: np.ndarray
    groups: np.ndarray

    def __len__(self) -> int:
        return len(self.Y)

    def __getitem__(self, rows: Any) -> "Sample":
        return Sample(self.Y[rows], self.weights[rows], self.groups[rows])

    def encoding_folds(self) -> Iterator[np.ndarray]:
        """Yield masks of rows to hold out. They cut across the folds on which the model is judged."""
        folds = self.groups % ENCODING_FOLDS
        return (held for fold in np.unique(folds) if not (held := folds == fold).all())
