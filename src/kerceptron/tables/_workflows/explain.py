"""Explaining one row of a file."""

from typing import Any

from kerceptron._data.reading import ReadOptions
from kerceptron._data.words import counted
from kerceptron._explain import Explanation, explain
from kerceptron.tables._workflows.sources import ModelOrPath, apply_to


def explain_row(
    model: ModelOrPath,
    data: Any,
    row: int,
    output: str | None = None,
    background: Any = None,
    similar: int = 0,
    read: ReadOptions | None = None,
) -> tuple[Explanation, list[str]]:
    """Return the explanation of a data row, counted from 1, and the notices. Later rows are not read."""
    if row < 1:
        raise ValueError(f"--row counts the data rows from 1, so it cannot be {row}.")
    with apply_to(model, data, read) as (matcher, chunks):
        passed = 0
        for chunk in chunks:
            if row <= passed + len(chunk):
                cells = matcher.cells(chunk.take(slice(row - 1 - passed, row - passed)))
                break
            passed += len(chunk)
        else:
            raise ValueError(
                f"--row is {row:,}, but {matcher.source.name} has only {counted(passed, 'data row')}."
            )
    notices = matcher.notices()
    if background is not None:
        with apply_to(matcher.model, background, read, whole=True) as (others, chunks):
            background = others.cells(next(chunks))
    found = explain(matcher.model, cells, background=background, output=output, similar=similar)
    if similar and not found.similar[0]:
        notices.append("There are no similar rows to show, since the model holds no training rows.")
    return found, notices
