"""Stopping a model of format version 1 that would now be given other values from the very same file."""

import math
import re
from decimal import Decimal

from kerceptron._data.columns.profile import Profile
from kerceptron._data.columns.spelling import canonical
from kerceptron._data.reading import TableSource
from kerceptron._table_model.encoding import Scale

# Version 1 joined the fraction of a second after midnight to the day.
_OLD_TIME = re.compile(r"-\d\d\.\d")


def check_number(column: Profile, number: Scale, source: TableSource, name: str) -> None:
    """Refuse a duration that was learned in the file's own unit. `name` is the column's in the file."""
    # Version 1 kept no range. Nor has an estimator that was fitted in Python, which also has no fill.
    is_older = column.low is None and column.distribution is None and not math.isnan(number.fill)
    declared = source.declared.get(name, "")
    if is_older and declared.startswith("duration") and declared != "duration[s]":
        raise _fit_again(source, name)


def check_quotes(column: Profile, source: TableSource, name: str) -> None:
    """Refuse categories that were learned with their single quotes, and cannot all be told without them."""
    if not source.has_single_quotes:
        return
    quoted = [value[1:-1] for value in column.levels if value[:1] == value[-1:] == "'"]
    bare = {canonical(value, keep_na=True).casefold() for value in quoted}
    distinct = bare - {"", *map(str.casefold, column.levels)}
    if len(distinct) < len(quoted) or any("'" in value for value in quoted):
        raise _fit_again(source, name)


def check_unseen(column: Profile, source: TableSource, name: str, unseen: set[str]) -> None:
    """Refuse values of a typed column that are `unseen` only because their spelling has changed."""
    declared = source.declared.get(name, "")
    respelled = declared.startswith("timestamp") and any(map(_OLD_TIME.search, column.levels))
    if declared.startswith("duration["):
        ticks = {Decimal(value).scaleb(digits) for value in unseen for digits in (3, 6, 9)}
        respelled |= any(int(value) in ticks for value in column.levels if value.lstrip("-").isdecimal())
    elif "<" in declared:  # Lists and records.
        respelled |= not set(map(_letters, unseen)).isdisjoint(map(_letters, column.levels))
    if respelled:
        raise _fit_again(source, name)


def _letters(value: str) -> str:
    return re.sub(r"['\"]|null|none", "", value.casefold())


def _fit_again(source: TableSource, name: str) -> ValueError:
    return ValueError(
        f"The model learned column {name!r} from values that were read otherwise than those of "
        f"{source.name} are now, so its answers would be wrong. Fit it again."
    )
