"""When SMO stops, and how much memory it may use."""

import math
from dataclasses import dataclass


@dataclass(frozen=True)
class Limits:
    """The estimators' `tol`, `max_iter` (None for -1), `cache_size` in bytes, and `shrinking`."""

    tolerance: float
    most_steps: int | None
    cache_bytes: float
    shrinking: bool

    def steps_for(self, rows: int) -> int:
        """Return the step limit. The default is far beyond what a sound problem needs, but every fit ends."""
        return min(10**7, 10**5 * rows) + 200 * rows if self.most_steps is None else self.most_steps

    def allowed_error(self, bound: float, rows: int) -> float:
        """Return the error allowed in a kernel value. A gradient sums `rows` of them, each times up to `bound`."""
        return self.tolerance / max(1.0, bound) / math.sqrt(rows)

    def share_done(self, violation: float, first: float = 2.0) -> float:
        """Return the progress, from 0 at the `first` KKT violation to 1 at the tolerance, on a log scale."""
        left = math.log(max(1, violation / self.tolerance))
        return max(0, 1 - left / math.log1p(first / self.tolerance))

    def describe(self, violation: float) -> str:
        """Return the note beside a progress bar."""
        return f"KKT violation {violation:.2g}, tolerance {self.tolerance:.2g}"
