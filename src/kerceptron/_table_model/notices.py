"""Which notices may go on a report's page, which is made to be passed on."""

from collections.abc import Iterable


class Private(str):
    """A notice that may quote a cell, an extreme or a path. A page shows only its `summary`, if it has one."""

    summary: str | None = None


def private(notices: Iterable[str], summary: str | None = None) -> list[str]:
    """Mark notices for the terminal alone. Those of the readers and of the estimators all count as such."""
    marked = list(map(Private, notices))
    for notice in marked:
        notice.summary = summary
    return list(marked)
