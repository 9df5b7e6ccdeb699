"""From a function's scores to classes and their probabilities."""

from dataclasses import dataclass

import numpy as np
from sklearn.exceptions import NotFittedError

from kerceptron._core.calibration import Calibration
from kerceptron._core.functions.one_against_one import against_rest, standings
from kerceptron._core.labels import predicted_labels


@dataclass
class Decision:
    """Each method takes scores of shape (n_samples, n_outputs).

    Attributes
    ----------
    classes : how many there are. Two share one score, which is positive or 0 for the second.
    pairwise : whether there is a score for each pair of three classes or more, and not for each class.
    break_ties, shows_pairs : SVC's `break_ties`, and its `decision_function_shape="ovo"`.
    """

    classes: int
    calibration: Calibration | None = None
    pairwise: bool = False
    break_ties: bool = True
    shows_pairs: bool = False

    def decisions(self, scores: np.ndarray) -> np.ndarray:
        """Return what `decision_function` gives."""
        if self.pairwise and not self.shows_pairs:
            return against_rest(scores, self.classes)
        return scores[:, 0] if scores.shape[1] == 1 else scores

    def labels(self, scores: np.ndarray) -> np.ndarray:
        """Return the position of each row's predicted class."""
        if self.pairwise and self.break_ties:
            scores = against_rest(scores, self.classes)
        elif self.pairwise:
            # The fewest losses, since LIBSVM's vote gives a score of exactly 0 to the second class.
            scores = -standings(-scores, self.classes)[0]
        return np.minimum(predicted_labels(scores), self.classes - 1)  # A stream may have shown only one.

    def logits(self, scores: np.ndarray) -> np.ndarray:
        """Return uncalibrated logits of shape (n_samples, n_classes)."""
        if not self.pairwise:
            return scores if scores.shape[1] > 1 else scores * np.array([-0.5, 0.5])[: self.classes]
        if self.calibration and self.calibration.on_votes:
            return against_rest(scores, self.classes)
        # A class's worst score against another says far more of its chances than its count of wins.
        return np.asarray(standings(scores, self.classes)[2] / 2)

    def probabilities(self, scores: np.ndarray) -> np.ndarray:
        """Return shape (n_samples, n_classes)."""
        if self.calibration is None:
            raise NotFittedError(
                "This model was fitted without probabilities: predict_proba is not available when fitted "
                "with probability=False. Fit it again with probability=True."
            )
        predicted = self.labels(scores) if self.calibration.levelled else None
        return self.calibration.probabilities(self.logits(scores), predicted)
