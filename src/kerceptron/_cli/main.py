"""The `kerceptron` program."""

import atexit
import gc
import io
import sys
from collections.abc import Sequence
from typing import Annotated

import typer

from kerceptron import __version__
from kerceptron._cli.console import plain_messages
from kerceptron._cli.model_commands import compile, compress, effects, export, inspect
from kerceptron._cli.table_commands import auto, evaluate, explain, fit, kernel, outliers, predict
from kerceptron._cli.teaching_commands import demo, plot, watch

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
_MOST_USED = demo, auto, fit, predict, explain, effects, evaluate, outliers
for command in (*_MOST_USED, inspect, compress, export, kernel, plot, watch, compile):
    app.command()(plain_messages()(command))


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"kerceptron {__version__}")
        raise typer.Exit


@app.callback()
def _program(
    version: Annotated[
        bool, typer.Option("--version", help="Print the version.", callback=_print_version, is_eager=True)
    ] = False,
) -> None:
    """Perceptrons and kernel methods, from a file to a model that you can trust.

    Example: kerceptron auto customers.csv -o customers.model
    """


def main(arguments: Sequence[str] | None = None) -> None:
    """Run a command, then exit with its status."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        # Piped results are the same bytes as written ones, whatever the locale.
        sys.stdout.reconfigure(encoding=None if sys.stdout.isatty() else "utf-8", errors="backslashreplace")
    # Importing Numba and scikit-learn makes many objects and little garbage. Searching them for it, on
    # the way in and again at exit, is a good part of a small command's time.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
    app(arguments, prog_name="kerceptron")
