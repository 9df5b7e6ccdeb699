"""How an option is declared, so that a command's flag, a keyword in Python and their help all follow from it."""

from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Any

COLUMNS, MODEL, AIM, MACHINE = "Columns", "Model", "What counts as good", "Machine"
STREAM = "Streams (--model budget)"
"""The panels of a command's help."""


@dataclass(frozen=True)
class Option:
    """`value` is the word for what follows the flag. `models` are those that it applies to, or None for all."""

    panel: str | None
    help: str
    value: str | None
    models: Collection[str] | None


def option(
    panel: str | None,
    help: str,
    value: str | None = None,
    *,
    default: Any = None,
    only: Collection[str] | None = None,
) -> Any:
    """Return a dataclass's field. A default of () makes a flag that may be repeated, and a boolean a switch."""
    return field(default=default, metadata={"option": Option(panel, help, value, only)})


def flag(name: str) -> str:
    return "-C" if name == "C" else "--" + name.replace("_", "-")


def check_probability(name: str, value: float | None) -> None:
    if value is not None and not 0 < value < 1:
        raise ValueError(f"{name} must be a probability between 0 and 1, not {value!r}.")


def check_choice(name: str, value: str | None, choices: Collection[str]) -> None:
    if value is not None and value not in choices:
        raise ValueError(f"{flag(name)} must be one of {', '.join(choices)}, not {value!r}.")
