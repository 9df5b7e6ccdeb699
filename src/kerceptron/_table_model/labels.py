"""Reading the label: as classes or as a number, and refusing a column that is neither."""

import re
from collections import Counter
from collections.abc import Collection
from typing import Any

import numpy as np
from scipy.special import pdtrc

from kerceptron._data.columns import Column
from kerceptron._data.columns.levels import commonest_spellings, find_levels, merge_case
from kerceptron._data.columns.spelling import name_key
from kerceptron._data.reading import SparseRows, Table
from kerceptron._data.words import counted, is_number, listing
from kerceptron._table_model.settings import FitSettings, flag
from kerceptron._table_model.weights import unlabelled_notice

MAX_CLASSES = 1000
_AMOUNT = re.compile(r"[^\w]{0,3}\d[\d., ]*(e[-+]?\d+)?[^\w]{0,2}")
_FEW_CLASSES = 20

Label = str | int | float | bool
MOST_WHOLE_CLASSES = 10
"""Up to this many different whole numbers, such as ratings or digits, are taken as classes."""
_LARGEST = 1e50  # The variance of squared errors must stay finite.
_NO_NUMBERS = {"date": "dates", "empty": "nothing"}


def read_labels(
    rows: Table | SparseRows, name: str, settings: FitSettings, notices: list[str], *, complete: bool
) -> Column:
    """Return numbers, or a category of classes. Unless the rows are `complete`, the caller counts those without."""
    if settings.is_learned and (numbers := _numeric_target(rows, name, settings, notices)) is not None:
        notices += unlabelled_notice(int(numbers.is_missing.sum()))
        return numbers
    labels = rows.labels if isinstance(rows, SparseRows) else rows.categories(name)
    if isinstance(rows, Table) and labels.is_missing.any():
        _check_na(rows, name, labels)
    if complete:
        notices += unlabelled_notice(int(labels.is_missing.sum()))
        notices += missing_label_advice(rows, name, labels) if isinstance(rows, Table) else []
    labels = labels if settings.keep_case else merged_labels(labels, notices)
    check_labels(labels, name, rows, complete=complete)
    return labels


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


def label_numbers(labels: Column, file: str) -> Column:
    """Return a LIBSVM file's labels as numbers, with NaN for a missing one."""
    if words := [value for value in labels.levels if not is_number(value)]:
        raise ValueError(f"{file} has labels that are no numbers: {listing(words)}.")
    return Column("label", "number", np.array([*map(float, labels.levels), np.nan])[labels.values])


def _numeric_target(
    rows: Table | SparseRows, label: str, settings: FitSettings, notices: list[str]
) -> Column | None:
    """Return the label as numbers if the task is regression, and None for classes.

    Where the settings leave the task open, the values decide, and `notices` gets the decision.
    """
    asking = [flag(name) for name in settings.given("loss", "quantile", "exposure")]
    task = "regress" if asking else settings.task
    must = (asking or ["--task regress"])[0] if task == "regress" else None
    if task == "classify" or (found := _as_numbers(rows, label, must)) is None:
        return None
    values, the_label = found.values[~found.is_missing], f"{rows.name}: the label {label!r}"
    distinct = np.unique(values)
    is_whole = (distinct == np.round(distinct)).all()
    if task is None:
        repeats = len(distinct) <= min(max(4, len(values) / 2), MOST_WHOLE_CLASSES)
        is_count = is_whole and not settings.given("class_weight") and _looks_like_a_count(values)
        if len(distinct) <= 2:
            return None
        if is_whole and repeats and not is_count:
            counts = ", and --loss poisson a count" if distinct[0] == 0 else ""
            notices.append(
                f"Took the {len(distinct)} whole numbers of {label!r} as classes. If they are amounts "
                f"or ratings, --task regress predicts a number{counts}."
            )
            return None
        if isinstance(rows, Table) and (twins := rows.doubtful_codes(label)):
            doubt = f"the labels {listing(twins)} could be two classes or one number"
            raise ValueError(f"{rows.name}: {doubt}. Give --task classify or --task regress.")
        if is_whole and len(values) == len(distinct) == np.ptp(distinct) + 1 > MOST_WHOLE_CLASSES:
            advice = "Name another with --target, or predict it anyway with --task regress."
            raise ValueError(f"{the_label} counts the rows, like an id. {advice}")
        if len(distinct) <= min(len(values) / 2, 5 * MOST_WHOLE_CLASSES):
            held = counted(len(distinct), "value")
            notices.append(f"Took {label!r} as a number. --task classify takes its {held} as classes.")
    if len(distinct) == 1:
        raise ValueError(f"{the_label} is always {distinct[0]:g}, so there is nothing to learn.")
    if (peak := np.abs(distinct).max()) > _LARGEST:
        raise ValueError(f"{the_label} reaches {peak:g}, and the limit is {_LARGEST:g}.")
    return found


def _looks_like_a_count(values: np.ndarray) -> bool:
    """Whether whole numbers start at 0 and peter out, as claims do. Classes and ratings stop short at their last."""
    if values.min() != 0 or values.max() > 5 * MOST_WHOLE_CLASSES:
        return False
    counts = np.bincount(values.astype(np.intp))
    tail = counts[counts.argmax() :]
    falls = (np.diff(tail) <= 2 * np.sqrt(tail[:-1] + 1)).all() and tail[-1] <= tail[0] / 4
    # A count has no last value, so larger ones are absent only where chance would hardly bring any.
    return bool(falls and len(values) * pdtrc(values.max(), values.mean()) < 3)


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


def _as_numbers(rows: Table | SparseRows, label: str, must: str | None) -> Column | None:
    """Return the label as numbers. If it holds something else, return None, or refuse the flag that `must` have them."""
    if isinstance(rows, SparseRows):
        is_numeric = all(map(is_number, rows.labels.levels))
        return label_numbers(rows.labels, rows.name) if is_numeric or must else None
    if rows.declared.get(label) == "category" and not must:
        return None
    try:
        form = rows.infer_quantity(label)
    except ValueError:
        # Numbers with a stray word: a few are classes, such as 1, 2 and "3 or more". Many are a mistake.
        if must or len(rows.categories(label).levels) > MOST_WHOLE_CLASSES:
            raise
        return None
    if form.kind == "number":
        return rows.read(label, form)
    if must:
        held = listing(rows.categories(label).levels, 3) if form.has_levels else _NO_NUMBERS[form.kind]
        raise ValueError(f"{rows.name}: {must} needs numbers, and the label {label!r} holds {held}.")
    return None


def missing_label_advice(table: Table, column: str, labels: Column) -> list[str]:
    """Return a notice that names the words, such as NA, that left rows without a label; or none."""
    unlabelled = table.take(labels.is_missing).text(column) if labels.is_missing.any() else []
    words = [word for word in dict.fromkeys(unlabelled) if word]
    advice = f"A label of {listing(words)} counts as missing. If it is a class, use --keep-na."
    return [advice] if words else []


def _check_na(table: Table, name: str, labels: Column) -> None:
    """Refuse to skip the rows labelled NA where it looks like the other classes, as it does beside EU and AS."""
    codes = [level for level in labels.levels if re.fullmatch("[A-Z]{2}", level) and level != "NO"]
    if len(codes) > 1 and "NA" in table.take(labels.is_missing).text(name):
        raise ValueError(
            f"{table.name}: the label NA could be a gap, or a class like {listing(codes[:2])}. "
            "Give --keep-na if it is a class, or else empty those cells."
        )
