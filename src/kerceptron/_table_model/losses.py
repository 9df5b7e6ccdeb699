"""The loss by which a number is learned and judged."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import xlogy

from kerceptron._data.columns import Column
from kerceptron._data.reading import SparseRows, Table
from kerceptron._learned.targets import variance_power


@dataclass(frozen=True)
class Loss:
    """The fields are `LearnedKernelRegressor`'s `loss`, `quantile` and `power`."""

    name: str = "squared_error"
    quantile: float = 0.5
    tweedie_power: float = 1.5

    @classmethod
    def of(cls, estimator: Any) -> "Loss":
        """Return a learned kernel's loss, and the squared error for any other estimator."""
        if not hasattr(estimator, "predict_interval"):
            return cls()
        return cls(estimator.loss, estimator.quantile, estimator.power)

    @property
    def power(self) -> float:
        """The power of the mean that the variance follows. It is 0 unless the loss is a deviance."""
        return variance_power(self.name, self.tweedie_power)

    @property
    def figure(self) -> str:
        """The key of the figure that leads a report."""
        return "deviance" if self.power else "pinball_loss" if self.name == "quantile" else "rmse"

    @property
    def title(self) -> str:
        if self.power:
            return f"{self.name.capitalize()} deviance"
        return "Pinball loss" if self.name == "quantile" else "RMSE"

    def of_rows(self, y: np.ndarray, predicted: np.ndarray) -> np.ndarray:
        """Return each row's squared error, pinball loss or deviance. An impossible label's is not finite."""
        errors, power = y - predicted, self.power
        if not power:
            slopes = self.quantile - (errors < 0) if self.name == "quantile" else errors
            return np.asarray(slopes * errors)
        with np.errstate(divide="ignore", invalid="ignore"):
            if power == 1:
                half = xlogy(y, y) - xlogy(y, predicted) - errors
            elif power == 2:
                half = errors / predicted - np.log(y / predicted)
            else:
                first, second = 1 - power, 2 - power
                half = (y**second / second - y * predicted**first) / first + predicted**second / second
        return np.asarray(2 * half)

    def check(self, labels: Column, rows: Table | SparseRows) -> None:
        """Refuse a label that this loss cannot take, by its row in the file."""
        is_wrong, needed = (labels.values < 0, "of 0 or more")
        if self.power == 2:
            is_wrong, needed = labels.values <= 0, "above 0"
        if self.power and is_wrong.any():
            row = is_wrong.argmax()
            advice = " For costs that are often 0, use --loss tweedie." if labels.values[row] == 0 else ""
            raise ValueError(
                f"{rows.name}, row {rows.row_numbers[row]}: --loss {self.name} needs a label {needed}, "
                f"but {labels.name!r} is {labels.values[row]:g}.{advice}"
            )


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
