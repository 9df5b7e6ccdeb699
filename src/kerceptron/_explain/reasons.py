"""The columns that `predict --reasons` adds."""

import numpy as np

from kerceptron._data.words import counted
from kerceptron._explain.cells import cell_text
from kerceptron._explain.explainer import Explainer
from kerceptron._explain.explanation import Explanation, scaled
from kerceptron._table_model.cells import Cells
from kerceptron._table_model.model import TableModel

_CELLS_AT_ONCE = 2**18


class Reasons:
    """For each row, the `count` columns that push hardest toward its class, or that move its number most.

    The amounts are those of `explain`, times `scale`.
    """

    def __init__(self, model: TableModel, count: int, scale: float = 1.0) -> None:
        if count > len(model.columns):
            raise ValueError(
                f"--reasons is {count}, but the model has only {counted(len(model.columns), 'column')}."
            )
        self._explain, self._count, self._scale = Explainer(model), count, scale

    def __call__(self, cells: Cells) -> dict[str, list[str]]:
        """Return the columns by name, with a text for each row, such as "plan = monthly (+0.214)"."""
        rows, step = [], max(1, _CELLS_AT_ONCE // len(self._explain.subject.names))
        for start in range(0, len(cells), step):
            found = scaled(self._explain(cells.take(slice(start, start + step))), self._scale)
            rows += [self._texts(found, row) for row in range(len(found.value))]
        return {f"reason_{place + 1}": [texts[place] for texts in rows] for place in range(self._count)}

    def _texts(self, found: Explanation, row: int) -> list[str]:
        amounts = found.contributions[row]
        agrees = found.prediction[row] == (found.output[row] if found.task == "classify" else 1)
        push = np.abs(amounts) if found.task == "regress" else self._scale * (amounts if agrees else -amounts)
        leaders = np.argsort(np.where(amounts == 0, np.inf, -push), kind="stable")[: self._count]
        texts = []
        for j in leaders:
            name = found.columns[j]
            value = cell_text(found.inputs[row].get(name, 0.0))
            texts.append(f"{name} = {value} ({found.amount(row, amounts[j], '+')})" if amounts[j] else "")
        return texts
