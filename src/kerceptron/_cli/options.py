"""The arguments and options that several commands share."""

import inspect
import sys
from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Annotated, Any, TextIO, get_args

import typer

from kerceptron._runtime.config import config_context
from kerceptron._table_model.options import MACHINE
from kerceptron._table_model.settings import DEFAULTS, OPTIONS, FitSettings, typed_flag

READING = "Reading, where the file leaves it open"


def option(panel: str | None, help: str, *names: str, metavar: str | None = None) -> Any:
    return typer.Option(*names, help=help, metavar=metavar, rich_help_panel=panel, show_default=False)


DataFile = Annotated[
    str,
    typer.Argument(
        metavar="FILE",
        help="CSV, xlsx, Parquet, JSON Lines, ARFF, LIBSVM and more, packed or not; - is standard input.",
    ),
]
ModelFile = Annotated[Path, typer.Argument(metavar="MODEL", help="A saved model.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print one JSON object instead of text.")]
Ids = Annotated[
    list[str] | None, typer.Option("--id", metavar="COLUMN", help="Copy a column over. May be repeated.")
]
Reasons = Annotated[int, option(None, "Add each row's N weightiest columns.", metavar="N")]
SheetOutput = Annotated[
    Path | None, typer.Option("--output", "-o", metavar="OUT", help="Write here, not to standard output.")
]

_READING = {
    "format": Annotated[str | None, option(READING, "csv, excel, parquet or libsvm.", metavar="NAME")],
    "separator": Annotated[str | None, option(READING, "One character, tab or space.", metavar="SIGN")],
    "decimal": Annotated[str | None, option(READING, "The decimal mark: . or ,", metavar="SIGN")],
    "header": Annotated[
        bool | None, option(READING, "Whether a row names the columns.", "--header/--no-header")
    ],
    "skip_rows": Annotated[int | None, option(READING, "Lines above the table.", metavar="N")],
    "encoding": Annotated[str | None, option(READING, "Such as utf-8 or cp1250.", metavar="NAME")],
    "sheet": Annotated[str | None, option(READING, "A workbook's sheet, by name or number.", metavar="NAME")],
    "date_order": Annotated[str | None, option(READING, "dmy, mdy or ymd.", metavar="ORDER")],
    "first_year": Annotated[int | None, option(READING, "The earliest year of two digits.", metavar="YEAR")],
    "index_base": Annotated[int | None, option(READING, "The first LIBSVM index: 0 or 1.", metavar="N")],
    "keep_na": Annotated[
        bool | None, option(READING, "Take NA, null and ? as categories and labels.", "--keep-na")
    ],
}
_MACHINE = {
    "threads": Annotated[int | None, option(MACHINE, "The most cores to use. Default: all.", metavar="N")],
    "device": Annotated[str | None, option(MACHINE, "cpu (default) or cuda.", metavar="NAME")],
}

Command = Callable[..., None]


def _with_options(wrapper: Command, added: dict[str, Any]) -> Command:
    """Return the wrapper with more options in its signature, from which Typer reads them."""
    parameters = inspect.signature(wrapper).parameters.values()
    kept = [each for each in parameters if each.kind != each.VAR_KEYWORD]
    new = [
        inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation)
        for name, annotation in added.items()
    ]
    wrapper.__signature__ = inspect.Signature([*kept, *new])  # type: ignore[attr-defined]
    wrapper.__annotations__ = {each.name: each.annotation for each in (*kept, *new)}
    return wrapper


def reads_a_table(*settings: str) -> Callable[[Command], Command]:
    """Add the flags of the named `FitSettings`, and those for reading.

    The command's `**options` get the settings that were typed, and `read`.
    """

    def decorate(command: Command) -> Command:
        @wraps(command)
        def wrapper(**arguments: Any) -> None:
            from kerceptron._data.reading import ReadOptions

            arguments["read"] = ReadOptions(**{name: arguments.pop(name) for name in _READING})
            for name in settings:
                if (typed := arguments.pop(name.lower())) is not None:
                    arguments[name] = _parsed(name, typed)
            command(**arguments)

        return _with_options(wrapper, {name.lower(): _annotation(name) for name in settings} | _READING)

    return decorate


def computes(command: Command) -> Command:
    """Add --threads and --device, and run the command under them."""

    @wraps(command)
    def wrapper(**arguments: Any) -> None:
        with config_context(**{name: arguments.pop(name) for name in _MACHINE}):
            command(**arguments)

    return _with_options(wrapper, _MACHINE)


def _annotation(name: str) -> Any:
    """Return a setting's declaration as Typer takes it."""
    declared, types = OPTIONS[name], FitSettings.__annotations__[name]
    kind, help = (get_args(types) or [types])[0], declared.help
    if DEFAULTS[name] == () or name == "class_weight":
        kind, help = list[str], f"{help} May be repeated."
    return Annotated[kind | None, option(declared.panel, help, typed_flag(name), metavar=declared.value)]


def _parsed(name: str, typed: Any) -> Any:
    if DEFAULTS[name] is True:
        return not typed
    if name == "class_weight":
        return "balanced" if typed == ["balanced"] else dict(map(_class_weight, typed))
    return _number_or_word(typed) if name == "gamma" else typed


def _number_or_word(text: str) -> float | str:
    try:
        return float(text)
    except ValueError:
        return text


def _class_weight(text: str) -> tuple[str, float]:
    label, _, weight = text.rpartition("=")
    if not label or not isinstance(number := _number_or_word(weight), float):
        raise ValueError(f"--class-weight must be balanced, alone, or LABEL=WEIGHT, not {text!r}.")
    return label, number


def file_or_stdout(output: Path | None) -> Path | TextIO:
    return sys.stdout if output is None or str(output) == "-" else output
