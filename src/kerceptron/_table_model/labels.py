"""Whether a column can be a label, and the options that name its classes."""

import re
from collections import Counter
from collections.abc import Collection
from typing import Any

import numpy as np

from kerceptron._data.columns import Column
from kerceptron._data.columns.levels import commonest_spellings, find_levels, merge_case
from kerceptron._data.columns.spelling import name_key
from kerceptron._data.reading import SparseRows, Table
from kerceptron._data.words import is_number, listing

MAX_CLASSES = 1000
_AMOUNT = re.compile(r"[^\w]{0,3}\d[\d., ]*(e[-+]?\d+)?[^\w]{0,2}")
_FEW_CLASSES = 20

Label = str | int | float | bool


def _objection(labels: Column) -> str | None:
    """Return why these values are not classes, if they are not."""
    counts = labels.counts()
    distinct, rows = len(counts), int(counts.sum())
    numeric = all(is_number(value.replace(",", ".")) for value in labels.levels)
    fractional = numeric and any("." in value or "," in value for value in labels.levels)
    mostly_distinct = distinct > max(4, 0.6 * rows)
    has_tail = (counts == 1).mean() > 0.05
    if mostly_distinct and not fractional:
        return f"looks like an id, with {distinct:,} different values in {rows:,} rows"
    if mostly_distinct or (numeric and distinct > _FEW_CLASSES and (fractional or has_tail)):
        return f"looks like a continuous number, not a class, with {distinct:,} different values"
    if distinct > MAX_CLASSES:
        return f"has {distinct:,} different values, and the limit is {MAX_CLASSES:,} classes"
    return None


def _likely_labels(table: Table, label: str) -> str:
    sample = table.take(slice(0, 5000))
    sizes = {}
    for name in table.columns[:100] + table.columns[100:][-100:]:
        cells = merge_case(sample.categories(name))
        if name != label and 2 <= len(cells.levels) <= 2 * _FEW_CLASSES and not _objection(cells):
            sizes[name] = len(cells.levels)
    if not sizes:
        return "No other column looks like a label either."
    return f"Name the label with --target. Likely columns: {listing(sorted(sizes, key=sizes.__getitem__))}."


def check_labels(labels: Column, name: str, rows: Table | SparseRows, *, complete: bool) -> None:
    """Refuse a wrong label. Unless the rows are `complete`, a second class may be yet to come."""
    objection = _objection(labels) if len(labels.levels) else "is empty"
    if complete and len(labels.levels) == 1:
        objection = f"has only one class, {listing(labels.levels)}, so there is nothing to tell apart"
    if objection:
        advice = f" {_likely_labels(rows, name)}" if isinstance(rows, Table) else ""
        if len(labels.levels) > 1 and all(map(_AMOUNT.fullmatch, labels.levels)):
            advice += " To predict it as a number, use `kerceptron auto --task regress`."
        raise ValueError(f"{rows.name}: the label {name!r} {objection}.{advice}")


def merged_labels(labels: Column, notices: list[str], classes: Collection[str] = ()) -> Column:
    """Return the labels with those that differ only in case as one class, and say so in `notices`."""
    merged = commonest_spellings(dict(zip(labels.levels, labels.counts().tolist(), strict=True)), classes)
    if changes := {old: new for old, new in merged.items() if old != new}:
        notices.append(
            f"Labels that differ only in case are one class: {listing(changes)} joined "
            f"{listing(dict.fromkeys(changes.values()))}. Use --keep-case to keep them apart."
        )
    return labels.respelled(list(merged.values()))


def find_class(typed: object, classes: list[str], flag: str) -> str:
    (position,) = find_levels([str(typed)], classes)
    if position < 0:
        raise ValueError(f"{flag} names {typed!r}, but the classes are {listing(classes)}.")
    return classes[position]


def decide(probabilities: np.ndarray, positive: int, threshold: float) -> np.ndarray:
    """Return the position of each row's class, of two: `positive` where its probability is at least `threshold`."""
    return np.where(probabilities[:, positive] >= threshold, positive, 1 - positive)


def frame_labels(frame: Any, column: str, classes: list[str]) -> tuple[Label, ...] | None:
    """Return each class as the commonest of its values in a data frame, so that predictions have their type."""
    names = getattr(frame, "column_names", getattr(frame, "columns", ()))
    found = [frame[name] for name in names if name_key(str(name)) == name_key(column)]
    if len(found) != 1 or found[0].__class__ is frame.__class__:  # Two columns may share a name.
        return None
    cells = found[0].to_pylist() if hasattr(found[0], "to_pylist") else found[0].to_list()
    commonest = (value for value, _ in Counter(cells).most_common())
    values = [value for value in commonest if isinstance(value, Label) and value not in (np.inf, -np.inf)]
    places = find_levels(list(map(str, values)), classes)
    by_place = dict(zip(places[::-1], values[::-1], strict=True))
    wanted = range(len(classes))
    return tuple(by_place[place] for place in wanted) if by_place.keys() >= set(wanted) else None
