"""Quoting a file's content in a message."""

_SHOWN_CHARACTERS = 60


def quoted(text: str) -> str:
    """Short, and with control characters escaped, so that a terminal shows it as text."""
    text = text.strip()
    return repr(text if len(text) <= _SHOWN_CHARACTERS else text[:_SHOWN_CHARACTERS] + "…")


class CellError(ValueError):
    """A fault in a cell, raised where only its text is known; the table adds the file, row and column."""

    def __init__(self, cell: str, problem: str) -> None:
        super().__init__(f"{quoted(cell)} {problem}")
        self.cell = cell


def not_a(kind: str, cell: str) -> CellError:
    advice = "Correct the cell, or leave it empty."
    return CellError(cell, f"is not a {kind} like the rest of its column. {advice}")
