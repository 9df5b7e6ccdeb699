"""Whether a label suits its loss."""

import numpy as np

from kerceptron._data.columns import Column


def loss_advice(labels: Column) -> list[str]:
    """Return a notice that suggests a loss where the label looks like counts or costs; or none."""
    values = labels.values
    scaled = values / np.abs(values).max()
    skew = np.mean(((scaled - scaled.mean()) / scaled.std()) ** 3)
    are_counts = (values == values.round()).all() and np.isin([1, 2], values).all()
    if len(values) < 30 or values.min() < 0 or skew < (0.5 if are_counts else 1):
        return []
    if are_counts:
        looks, loss = "counts", "poisson"
    elif values.min() == 0:
        looks, loss = "costs, with zeros and a long tail", "tweedie"
    else:
        looks, loss = "costs or prices, with a long tail", "gamma"
    return [f"{labels.name!r} looks like {looks}. --loss {loss} expects larger errors on larger values."]
