"""Showing users' text in a terminal."""

import re

_CONTROLS = re.compile("[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def printable(text: str) -> str:
    r"""Spell out the characters that a terminal would obey instead of showing.

    >>> print(printable("año\x1b[2J"))
    año\x1b[2J
    """
    return _CONTROLS.sub(lambda control: ascii(control[0])[1:-1], text)
