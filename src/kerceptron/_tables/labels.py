"""Whether a column can be a label, and the options that name its classes."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from kerceptron._reading import Categories, SparseRows, Table, canonical
from kerceptron._tables.decision import Cutoff
from kerceptron._tables.settings import FitSettings
from kerceptron._tables.words import is_number, listing

MAX_CLASSES = 1000
_FEW_CLASSES = 20


def class_counts(labels: Categories) -> np.ndarray:
    return np.bincount(labels.codes + 1, minlength=len(labels.values) + 1)[1:]


def _objection(labels: Categories) -> str | None:
    """Why these values are not classes, if they are not."""
    counts = class_counts(labels)
    distinct, rows = len(counts), int(counts.sum())
    numeric = all(is_number(value.replace(",", ".")) for value in labels.values)
    fractional = numeric and any("." in value or "," in value for value in labels.values)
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
        cells = sample.categories(name).merge_case()
        if name != label and 2 <= len(cells.values) <= 2 * _FEW_CLASSES and not _objection(cells):
            sizes[name] = len(cells.values)
    if not sizes:
        return "No other column looks like a label either."
    return f"Name the label with --target. Likely columns: {listing(sorted(sizes, key=sizes.__getitem__))}."


def check_labels(labels: Categories, name: str, rows: Table | SparseRows, *, complete: bool) -> None:
    """Refuse a wrong label. Unless the rows are `complete`, a second class may be yet to come."""
    objection = _objection(labels) if labels.values else "is empty"
    if complete and len(labels.values) == 1:
        objection = f"has only one class, {listing(labels.values)}, so there is nothing to tell apart"
    if objection:
        advice = f" {_likely_labels(rows, name)}" if isinstance(rows, Table) else ""
        raise ValueError(f"{rows.name}: the label {name!r} {objection}.{advice}")


def merge_label_case(labels: Categories, notices: list[str]) -> Categories:
    merged = labels.merge_case()
    if respelled := [value for value in labels.values if value not in merged.values]:
        kept = {value.casefold(): value for value in merged.values}
        notices.append(
            f"Labels that differ only in case are one class: {listing(respelled)} joined "
            f"{listing(dict.fromkeys(kept[value.casefold()] for value in respelled))}. "
            "Use --keep-case to keep them apart."
        )
    return merged


def find_class(typed: object, classes: list[str], flag: str) -> str:
    position = Categories.from_spellings([canonical(str(typed))], np.zeros(1, int)).recode(classes)[0]
    if position < 0:
        raise ValueError(f"{flag} names {typed!r}, but the classes are {listing(classes)}.")
    return classes[position]


@dataclass(frozen=True)
class Aim:
    """The settings that name classes, in the file's own spelling."""

    positive: str | None
    cutoff: Cutoff | None
    class_weight: str | dict[str, float] | None

    @classmethod
    def resolve(cls, settings: FitSettings, classes: list[str], counts: np.ndarray) -> "Aim":
        weights = settings.class_weight
        if isinstance(weights, Mapping):
            weights = {find_class(name, classes, "--class-weight"): weights[name] for name in weights}
        if len(classes) != 2:
            for name in settings._given("positive", "threshold") + ["metric auc"] * (
                settings.metric == "auc"
            ):
                raise ValueError(f"--{name} needs two classes, and these are {listing(classes)}.")
            return cls(None, None, weights)
        positive = classes[0 if counts[0] < counts[1] else 1]
        if settings.positive is not None:
            positive = find_class(settings.positive, classes, "--positive")
        return cls(
            positive, None if settings.threshold is None else Cutoff(positive, settings.threshold), weights
        )
