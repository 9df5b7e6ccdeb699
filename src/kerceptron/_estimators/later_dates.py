"""Noticing that a model without `time` is asked about the future."""

import warnings
from collections.abc import Sequence

import numpy as np
from scipy.special import bdtrc

from kerceptron._columns import Columns
from kerceptron._columns.profile import Profile


def warn_of_later_dates(columns: Columns, profiles: Sequence[Profile], relevance: np.ndarray) -> None:
    for column, profile, share in zip(columns, profiles, relevance, strict=True):
        if (
            column.kind == "date"
            and profile.high is not None
            and profile.distribution
            and share >= 0.2 / len(profiles)
        ):
            later = int(np.sum(column.values > profile.high))
            if later and bdtrc(later - 1, len(column), min(1, 5 / profile.distribution.rows)) < 0.01:
                warnings.warn(
                    f"Column {column.name!r} has dates later than any in training, and the model holds its trend "
                    f"level there. To forecast, fit with time={column.name!r}.",
                    stacklevel=2,
                )
