"""Giving every column a name of its own."""

from collections.abc import Sequence

from kerceptron._columns.messages import quoted
from kerceptron._columns.spelling import name_key, tidy


def default_name(position: int) -> str:
    return f"column_{position + 1}"


def name_columns(written: Sequence[str], expected: Sequence[str], notices: list[str]) -> list[str]:
    tidied = [tidy(name) or default_name(position) for position, name in enumerate(written)]
    present, known = set(tidied), set(expected)
    absent = {name_key(name): name for name in expected if name not in present}
    names: dict[str, None] = {}
    copies: dict[str, int] = {}
    for name in tidied:
        name = original = name if name in known else absent.get(name_key(name), name)
        while name in names or (name != original and name in present):
            copies[original] = copies.get(original, 1) + 1
            name = f"{original}_{copies[original]}"
        names[name] = None
    notices.extend(
        f"Several columns are named {quoted(name)}; the later ones have a number added." for name in copies
    )
    return list(names)
