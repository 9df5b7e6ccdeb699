"""What a teacher fixes so that a run follows the steps worked by hand."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from kerceptron._runtime import arguments
from kerceptron.plots._lessons.examples import EXAMPLES

DEFAULT_EPOCHS, MAX_EPOCHS = 200, 1000
TIE_RULES = ("mistake", "positive")


@dataclass(frozen=True)
class Exercise:
    start: Sequence[float] | None = None
    seed: int | None = None
    rate: float = 1.0
    tie: str = "mistake"
    epochs: int | None = None
    gamma: float | None = None
    degree: int | None = None

    def __post_init__(self) -> None:
        if self.start is not None and self.seed is not None:
            raise ValueError("--start and --seed both set the starting weights. Give one of them.")
        if self.start is not None:
            for weight in self.start:
                _within("Each starting weight", weight, -1e30, 1e30)
        if self.seed is not None:
            arguments.whole("--seed", self.seed, at_least=0)
        _within("--rate", self.rate, 1e-12, 1e12)
        arguments.choice("--tie", self.tie, TIE_RULES)
        if self.epochs is not None:
            _within("--epochs", arguments.whole("--epochs", self.epochs, at_least=1), 1, MAX_EPOCHS)
        if self.gamma is not None:
            arguments.number("--gamma", self.gamma, above=0)
        if self.degree is not None:
            _within("--degree", arguments.whole("--degree", self.degree, at_least=1), 1, 10)

    def suited_to(self, example: str | None) -> "Exercise":
        """Return this exercise with the example's limit on epochs, unless it has its own."""
        return replace(self, epochs=self.epochs or EXAMPLES[example].epochs) if example else self

    def starting_weights(self, features: int) -> np.ndarray:
        """Return (w₁, w₂, b). Random ones have one decimal, so that a class can follow them by hand."""
        weights = np.zeros(features + 1)
        if self.seed is not None:
            weights = np.random.default_rng(self.seed).uniform(-1, 1, features + 1).round(1)
        elif self.start is not None:
            if len(self.start) != features + 1:
                raise ValueError(
                    f"--start takes {features + 1} numbers here, a weight for each feature and then the bias, "
                    f"not {len(self.start)}."
                )
            weights = np.array(self.start, dtype=float)
        return np.insert(weights, 1, 0) if features == 1 else weights


def _within(name: str, value: float, low: float, high: float) -> None:
    if not low <= arguments.number(name, value) <= high:
        raise ValueError(f"{name} must be between {low:g} and {high:g}, not {value!r}.")
