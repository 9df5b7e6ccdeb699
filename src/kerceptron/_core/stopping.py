"""The reasons for which a fit stops."""

from collections.abc import Iterable

# From worst to best.
STOP_REASONS = ("max_time", "max_iter", "no_improvement", "converged")


def worst_reason(reasons: Iterable[str]) -> str:
    """Return why a whole fit stopped, given why each of its problems did."""
    return min(reasons, key=STOP_REASONS.index)
