"""How classes map to a function's scores."""

import numpy as np


def output_count(classes: int) -> int:
    """Return the number of scores: one for each class, but a single one for two, positive for the second."""
    return classes if classes > 2 else 1


def first_label(outputs: int) -> int:
    """Return the label for which output 0 should be positive."""
    return 1 if outputs == 1 else 0


def predicted_labels(scores: np.ndarray) -> np.ndarray:
    """Return the label of each row of scores. A lone score of exactly 0 is positive."""
    return (scores[:, 0] >= 0).astype(np.intp) if scores.shape[1] == 1 else scores.argmax(axis=1)
