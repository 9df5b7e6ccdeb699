"""Whether the label is a class or a number, its values as numbers, and which loss they suggest."""

import numpy as np
from scipy.special import pdtrc

from kerceptron._data.columns import Column
from kerceptron._data.reading import SparseRows, Table
from kerceptron._data.words import counted, is_number, listing
from kerceptron._table_model.settings import FitSettings, flag

MOST_WHOLE_CLASSES = 10
"""Up to this many different whole numbers, such as ratings or digits, are taken as classes."""
_LARGEST = 1e50  # The variance of squared errors must stay finite.
_NO_NUMBERS = {"date": "dates", "empty": "nothing"}


def label_numbers(labels: Column, file: str) -> Column:
    """Return a LIBSVM file's labels as numbers, with NaN for a missing one."""
    if words := [value for value in labels.levels if not is_number(value)]:
        raise ValueError(f"{file} has labels that are no numbers: {listing(words)}.")
    return Column("label", "number", np.array([*map(float, labels.levels), np.nan])[labels.values])


def numeric_target(
    rows: Table | SparseRows, label: str, settings: FitSettings, notices: list[str]
) -> Column | None:
    """Return the label as numbers if the task is regression, and None for classes.

    Where the settings leave the task open, the values decide, and `notices` gets the decision.
    """
    asking = [flag(name) for name in settings.given("loss", "quantile", "exposure")]
    task = "regress" if asking else settings.task
    must = (asking or ["--task regress"])[0] if task == "regress" else None
    if task == "classify" or (found := _read(rows, label, must)) is None:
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


def _read(rows: Table | SparseRows, label: str, must: str | None) -> Column | None:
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
