"""Stopping a model of format version 1 that would now be given other values from the very same file."""

import math
import re
from decimal import Decimal

from kerceptron._data.columns import Column, Profile
from kerceptron._data.columns.spelling import canonical
from kerceptron._data.reading import TableSource
from kerceptron._table_model.encoding import Scale

# Version 1 joined the fraction of a second after midnight to the day.
_OLD_TIME = re.compile(r"-\d\d\.\d")


def check_reading(
    known: Profile, scale: Scale | None, column: Column, source: TableSource, name: str
) -> None:
    """Refuse a number with its `scale`, or a category, that was read otherwise. `name` is the column's in the file."""
    declared = source.declared.get(name, "")
    if scale:
        # Version 1 kept no range. Nor has an estimator that was fitted in Python, which also has no fill.
        is_older = known.low is None and known.distribution is None and not math.isnan(scale.fill)
        # It learned a duration in the file's own unit.
        differs = is_older and declared.startswith("duration") and declared != "duration[s]"
    else:
        differs = source.has_single_quotes and _needs_quotes(known.levels)
        differs |= _is_respelled(known.levels, set(column.levels).difference(known.levels), declared)
    if differs:
        raise ValueError(
            f"The model learned column {name!r} from values that were read otherwise than those of "
            f"{source.name} are now, so its answers would be wrong. Fit it again."
        )


def _needs_quotes(levels: tuple[str, ...]) -> bool:
    """Return whether levels were learned with their single quotes, and cannot all be told without them."""
    quoted = [value[1:-1] for value in levels if value[:1] == value[-1:] == "'"]
    bare = {canonical(value, keep_na=True).casefold() for value in quoted}
    return len(bare - {"", *map(str.casefold, levels)}) < len(quoted) or any("'" in value for value in quoted)


def _is_respelled(levels: tuple[str, ...], unseen: set[str], declared: str) -> bool:
    """Return whether values of a typed column are `unseen` only because their spelling has changed."""
    if declared.startswith("timestamp"):
        return bool(unseen) and any(map(_OLD_TIME.search, levels))
    if declared.startswith("duration["):
        ticks = {Decimal(value).scaleb(digits) for value in unseen for digits in (3, 6, 9)}
        return any(int(value) in ticks for value in levels if value.lstrip("-").isdecimal())
    is_list_or_record = "<" in declared
    return is_list_or_record and not set(map(_letters, unseen)).isdisjoint(map(_letters, levels))


def _letters(value: str) -> str:
    return re.sub(r"['\"]|null|none", "", value.casefold())
