"""An explanation, as arrays, as JSON and as text."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from kerceptron._data.words import align, counted, fact_lines, listing, quantity
from kerceptron._explain.cells import Cell, cell_text
from kerceptron._explain.similar import SimilarRow

_PRINTED_ROWS, _PRINTED_COLUMNS, _COMPARED_COLUMNS, _BAR = 5, 10, 6, 16


@dataclass(frozen=True, eq=False, repr=False)
class Explanation:
    """What `explain` returns. `print` it, or take `as_dict()`. Each list or array has an entry for each row.

    Attributes
    ----------
    columns : the names of the original columns.
    contributions : of shape (n_rows, n_columns). `baseline + contributions.sum(axis=1)` is `value`.
    baseline, value : the explained quantity on `background`, and on the row.
    quantity : "probability" where the model has one, "prediction" for a regressor, and otherwise "score",
        which is `decision_function`.
    output : the class that the quantity is of, or the position of a regressor's target.
    task : "classify", "regress" or "outliers".
    prediction : what the model's `predict` gives.
    background : what the baseline is, in words.
    exact : whether nothing was sampled, as orders of the columns are where they are many and interact.
    inputs : from each column's name to the row's value. A sparse row leaves out its zeros.
    similar : as many of the most similar training rows as were asked for, each with `index`, `similarity`,
        `target` and `inputs`.
    """

    columns: list[str]
    contributions: np.ndarray
    baseline: np.ndarray
    value: np.ndarray
    quantity: str
    output: list[Any]
    task: str
    prediction: list[Any]
    background: str
    exact: np.ndarray
    inputs: list[dict[str, Cell]]
    similar: list[list[SimilarRow]]

    def as_dict(self, row: int = 0) -> dict[str, Any]:
        """Return one row's explanation as JSON values, with the largest contribution first."""
        amounts, inputs = self.contributions[row], self.inputs[row]
        listed = [j for j in self._by_size(row) if amounts[j] or self.columns[j] in inputs]
        return {
            "prediction": self.prediction[row],
            "quantity": self.quantity,
            "class": self.output[row] if self.task == "classify" else None,
            "value": float(self.value[row]),
            "baseline": float(self.baseline[row]),
            "background": self.background,
            "exact": bool(self.exact[row]),
            "contributions": {self.columns[j]: float(amounts[j]) for j in listed},
            "inputs": inputs,
            "similar_rows": [
                {
                    "row": like.index + 1,
                    "similarity": like.similarity,
                    "target": like.target,
                    "inputs": like.inputs,
                }
                for like in self.similar[row]
            ],
        }

    def _by_size(self, row: int) -> list[int]:
        return np.argsort(-np.abs(self.contributions[row]), kind="stable").tolist()

    def amount(self, row: int, number: float, sign: str = "") -> str:
        """Return a number of this row's explanation as text, with the decimals that suit them all."""
        largest = max(np.abs(self.contributions[row]).max(), abs(self.value[row] - self.baseline[row]))
        text = quantity(number, 1.0 if self.quantity == "probability" else 10 * float(largest) or 1.0)
        return text if text.startswith("-") else sign + text

    def _text(self, row: int) -> str:
        amounts, order, inputs = self.contributions[row], self._by_size(row), self.inputs[row]
        what = self.quantity.capitalize()
        if self.task == "classify":
            what += f" of {listing([str(self.output[row])])}"
            prediction = listing([str(self.prediction[row])])
        elif self.task == "regress":
            prediction = self.amount(row, self.value[row])
        elif self.value[row] > 0:
            prediction = "an ordinary row"
        else:
            prediction = "an outlier, as its score is not above 0"
        shown = order if len(order) <= _PRINTED_COLUMNS + 1 else order[:_PRINTED_COLUMNS]
        lines = [["Column", "Value", "Contribution"], ["Baseline", "", self.amount(row, self.baseline[row])]]
        for j in shown:
            name = self.columns[j]
            lines.append([name, cell_text(inputs.get(name, 0.0)), self.amount(row, amounts[j], "+")])
        if rest := order[len(shown) :]:
            lines.append([counted(len(rest), "other column"), "", self.amount(row, amounts[rest].sum(), "+")])
        table = align([*lines, [what, "", self.amount(row, self.value[row])]]).split("\n")
        for line, j in enumerate(shown, 2):
            length = round(_BAR * abs(amounts[j]) / (abs(amounts[order[0]]) or 1))
            table[line] = f"{table[line]}  {('+' if amounts[j] > 0 else '-') * length}".rstrip()
        parts = [fact_lines({"Prediction": prediction, "Baseline": self.background}), "\n".join(table)]
        return "\n\n".join([*parts, self._similar_text(row)] if self.similar[row] else parts)

    def _similar_text(self, row: int) -> str:
        similar = self.similar[row]
        names = (self.columns[j] for j in self._by_size(row))
        known = [name for name in names if any(name in like.inputs for like in similar)]
        lines = [
            ["Most similar training rows", *(f"Row {like.index + 1}" for like in similar)],
            ["Similarity", *(f"{like.similarity:.3f}" for like in similar)],
        ]
        if similar[0].target is not None:
            targets = (str(like.target) if self.task == "classify" else like.target for like in similar)
            lines.append(["Label", *map(cell_text, targets)])
        for name in known[:_COMPARED_COLUMNS]:
            lines.append([name, *(cell_text(like.inputs.get(name, 0.0)) for like in similar)])
        return align(lines)

    def __str__(self) -> str:
        if (count := len(self.value)) == 1:
            return self._text(0)
        shown = range(min(count, _PRINTED_ROWS))
        return "\n\n".join(f"== Row {row + 1} of {count:,}\n{self._text(row)}" for row in shown)

    def __repr__(self) -> str:
        return f"<Explanation of the {self.quantity} for {counted(len(self.value), 'row')}>"


def scaled(found: Explanation, factors: np.ndarray | float) -> Explanation:
    """Return the explanation with its amounts times one factor, or times one for each row."""
    contributions = found.contributions * np.reshape(factors, (-1, 1))
    return replace(
        found, contributions=contributions, baseline=factors * found.baseline, value=factors * found.value
    )
