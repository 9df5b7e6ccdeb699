"""Noticing that a model without `time` is asked about the future."""

from collections.abc import Iterable, Sequence

import numpy as np
from scipy.special import bdtrc

from kerceptron._data.columns import Columns
from kerceptron._data.columns.profile import Profile


def later_date_columns(
    columns: Columns, profiles: Sequence[Profile], relevance: Iterable[float]
) -> list[str]:
    """Return the date columns that matter, and have more rows past the training range than chance explains."""
    names = []
    for column, profile, share in zip(columns, profiles, relevance, strict=True):
        matters = column.kind == "date" and share >= 0.2 / len(profiles)
        if matters and profile.high is not None and profile.distribution:
            later = int(np.sum(column.values > profile.high))
            if later and bdtrc(later - 1, len(column), min(1, 5 / profile.distribution.rows)) < 0.01:
                names.append(column.name)
    return names


def later_dates_notice(name: str, remedy: str) -> str:
    return (
        f"Column {name!r} has dates later than any in training, and the model holds its trend level there. "
        f"To forecast, fit with {remedy}."
    )
