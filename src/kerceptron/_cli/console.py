"""Results go to standard output; notices, progress and errors go to standard error."""

import json
import sys
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

import typer

from kerceptron._runtime.errors import MissingExtraError
from kerceptron._runtime.terminal import printable

if TYPE_CHECKING:
    from kerceptron.tables._evaluation.report import Report

USER_ERROR = 2


def _tell(kind: str, message: object) -> None:
    lines = map(printable, f"{kind}: {message}".split("\n"))
    print(*lines, sep="\n", file=sys.stderr)


def notify(notices: Iterable[str]) -> None:
    """Print each notice that this command has not printed yet: every fold may raise the same warning."""
    for notice in notices:
        warnings.warn(notice, stacklevel=2)


def show_progress() -> bool:
    return sys.stderr.isatty()


def print_result(result: dict[str, Any] | str, notices: Iterable[str] = ()) -> None:
    """Print some text, or a dict as JSON, and then the notices."""
    print(result if isinstance(result, str) else json.dumps(result, indent=2, allow_nan=False), flush=True)
    notify(notices)


def print_report(report: "Report", as_json: bool) -> None:
    print_result(report.as_dict() if as_json else f"{report}\n", report.notices)


@contextmanager
def plain_messages() -> Iterator[None]:
    """Turn warnings into notices, and a user's error into a message and an exit status."""
    shown = set()

    def show(message: Warning | str, *_: Any, **__: Any) -> None:
        if str(message) not in shown:
            shown.add(str(message))
            _tell("Note", message)

    try:
        with warnings.catch_warnings():
            warnings.showwarning = show
            warnings.simplefilter("always", UserWarning)
            yield
        sys.stdout.flush()
    except BrokenPipeError:
        raise  # Typer ends quietly, as it does for Ctrl-C.
    except (ValueError, OSError, MissingExtraError, MemoryError) as error:
        _tell("Error", _explain(error))
        raise typer.Exit(USER_ERROR) from None


def _explain(error: Exception) -> object:
    if isinstance(error, MemoryError):
        return "This needs more memory than the machine has. `fit --model budget` works in fixed memory."
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}." if error.filename else f"{error.strerror}."
    return error
