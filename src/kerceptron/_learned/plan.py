"""Every choice that depends on the size of the table."""

from dataclasses import dataclass

import numpy as np

# A table this small is fitted in float64, and also tries straight curves.
TINY_ROWS = 400
# Up to this size every row is a centre. Beyond it, cells add the detail that centres miss.
SMALL_ROWS = 1000
# Up to about this many rows are held out, which is enough to weigh the fits and to calibrate intervals.
HELD_OUT_ROWS = 2500
# Where a class is rarer than this, more rows are held out, to take in as many of its own.
RARE = 0.05
# The solver holds a sample of at most this many rows, and reaches the others in passes.
SAMPLE_ROWS = 50_000

FOLDS, CENTRES, ROWS_PER_COLUMN = 4, 500, 5
# The lift's descent sees about this many values, and takes steps in proportion to the root of the rows.
DESCENT_VALUES = 2_500_000
# A batch grows with the root of the rows, since a large table can afford it, and shows fainter interactions.
BATCH_PER_ROOT_OF_ROWS, SMALLEST_BATCH, LARGEST_BATCH = 0.75, 240, 720
STEPS_PER_ROOT_OF_ROWS, FEWEST_STEPS, MOST_STEPS = 1.8, 60, 300
# With more features than this, a step is so costly that fewer are taken.
WIDE = 300


@dataclass(frozen=True)
class Plan:
    """The choices for a sample of so many `rows`, with `others` beyond it.

    `most_vectors` limits the rows that the model may keep. With a limit there are no cells, and at 0 no interactions.
    A row is `worth` less than 1 where it repeats the label of its group. The `minority` is the share of the rows
    that are not of the commonest class.
    """

    rows: int
    others: int = 0
    most_vectors: int | None = None
    columns: int = 1
    worth: float = 1.0
    minority: float = 1.0

    @property
    def has_interactions(self) -> bool:
        return self.most_vectors != 0

    @property
    def is_tiny(self) -> bool:
        return self.rows + self.others <= TINY_ROWS and not self.has_cells

    @property
    def relearns_priors(self) -> bool:
        """Whether variances that had seen a fold would flatter it, so that each fold learns its own."""
        return self.worth * self.rows <= max(TINY_ROWS, ROWS_PER_COLUMN * self.columns)

    @property
    def has_cells(self) -> bool:
        return self.most_vectors is None and self.rows + self.others > SMALL_ROWS

    @property
    def centres(self) -> int:
        return self.most_vectors or (CENTRES if self.rows > SMALL_ROWS else SMALL_ROWS)

    @property
    def _telling_rows(self) -> int:
        """How many rows these are worth as evidence, nearly all of which is in the rare class if there is one."""
        # With rows beyond the sample, each further fold would cost passes over them all.
        return self.rows if self.others else int(self.rows * min(1, self.minority / RARE))

    @property
    def held_out_folds(self) -> int:
        """How many of the `folds` are held out, one after another."""
        if self._telling_rows <= HELD_OUT_ROWS:
            return FOLDS
        return FOLDS // 2 if self._telling_rows <= 2 * HELD_OUT_ROWS else 1

    @property
    def folds(self) -> int:
        return FOLDS if self.held_out_folds > 1 else max(FOLDS + 1, self._telling_rows // HELD_OUT_ROWS)

    @property
    def keeps_trial(self) -> bool:
        """Whether so small a share of the rows is held out that the fit without them can be the final one."""
        return self.held_out_folds == 1 and self.rows + self.others > SAMPLE_ROWS

    def descent_rows(self, features: int) -> int:
        return max(HELD_OUT_ROWS, DESCENT_VALUES // features)

    @property
    def descent_batch(self) -> int:
        return int(
            np.clip(BATCH_PER_ROOT_OF_ROWS * np.sqrt(self.rows + self.others), SMALLEST_BATCH, LARGEST_BATCH)
        )

    def descent_steps(self, width: int) -> int:
        rows = min(self.rows, self.descent_rows(width))
        steps = np.clip(STEPS_PER_ROOT_OF_ROWS * np.sqrt(rows), FEWEST_STEPS, MOST_STEPS)
        return int(max(FEWEST_STEPS / 2, steps * min(1, WIDE / width)))
