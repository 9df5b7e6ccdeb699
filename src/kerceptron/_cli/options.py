"""The arguments and options that several commands share."""

import sys
from collections.abc import Callable, Mapping
from functools import wraps
from inspect import Parameter, Signature, signature
from pathlib import Path
from typing import Annotated, Any, TextIO, get_args

import typer

from kerceptron._runtime.config import config_context
from kerceptron._table_model.settings import DEFAULTS, MACHINE, OPTIONS, FitSettings, typed_flag

READING = "Reading, where the file leaves it open"


def option(metavar: str | None, help: str, panel: str | None = None, flag: str | None = None) -> Any:
    """Return a flag that takes a value, which the help calls `metavar`. By default it is named as its parameter."""
    names = [flag] if flag else []
    return typer.Option(*names, help=help, metavar=metavar, rich_help_panel=panel, show_default=False)


def switch(help: str, *flags: str, panel: str | None = None) -> Any:
    return typer.Option(*flags, help=help, rich_help_panel=panel, show_default=False)


def output(metavar: str, help: str) -> Any:
    return typer.Option("--output", "-o", metavar=metavar, help=help)


_FORMATS = "CSV, xlsx, Parquet, JSON Lines, ARFF, LIBSVM and more, packed or not; - is standard input."
DataFile = Annotated[str, typer.Argument(metavar="FILE", help=_FORMATS)]
ModelFile = Annotated[Path, typer.Argument(metavar="MODEL", help="A saved model.")]
AsJson = Annotated[bool, switch("Print one JSON object instead of text.", "--json")]
SheetOutput = Annotated[Path | None, output("OUT", "Write here, not to standard output.")]

_READING = {
    "format": (str, option("NAME", "csv, excel, parquet or libsvm.", READING)),
    "separator": (str, option("SIGN", "One character, tab or space.", READING)),
    "decimal": (str, option("SIGN", "The decimal mark: . or ,", READING)),
    "header": (bool, switch("Whether a row names the columns.", "--header/--no-header", panel=READING)),
    "skip_rows": (int, option("N", "Lines above the table.", READING)),
    "encoding": (str, option("NAME", "Such as utf-8 or cp1250.", READING)),
    "sheet": (str, option("NAME", "A workbook's sheet, by name or number.", READING)),
    "date_order": (str, option("ORDER", "dmy, mdy or ymd.", READING)),
    "first_year": (int, option("YEAR", "The earliest year of two digits.", READING)),
    "suffix": (str, option("ROLE", "The K of 270K: unit or multiplier.", READING)),
    "index_base": (int, option("N", "The first LIBSVM index: 0 or 1.", READING)),
    "keep_na": (bool, switch("Take NA, null and ? as categories and labels.", "--keep-na", panel=READING)),
}
_MACHINE = {
    "threads": (int, option("N", "The most cores to use. Default: all.", MACHINE)),
    "device": (str, option("NAME", "cpu (default) or cuda.", MACHINE)),
}

Command = Callable[..., None]


def with_flags(wrapper: Command, flags: Mapping[str, tuple[Any, Any]]) -> Command:
    """Return the wrapper with more flags, each a type and an option, in the signature that Typer reads."""
    parameters = [each for each in signature(wrapper).parameters.values() if each.kind != each.VAR_KEYWORD]
    for name, (kind, declared) in flags.items():
        annotation: Any = Annotated[kind | None, declared]
        parameters.append(Parameter(name, Parameter.KEYWORD_ONLY, default=None, annotation=annotation))
    wrapper.__signature__ = Signature(parameters)  # type: ignore[attr-defined]
    wrapper.__annotations__ = {each.name: each.annotation for each in parameters}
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

        return with_flags(wrapper, {name.lower(): _setting_flag(name) for name in settings} | _READING)

    return decorate


def computes(command: Command) -> Command:
    """Add --threads and --device, and run the command under them."""

    @wraps(command)
    def wrapper(**arguments: Any) -> None:
        with config_context(**{name: arguments.pop(name) for name in _MACHINE}):
            command(**arguments)

    return with_flags(wrapper, _MACHINE)


def _setting_flag(name: str) -> tuple[Any, Any]:
    """Return a setting's type and option, as Typer takes them."""
    declared, types = OPTIONS[name], FitSettings.__annotations__[name]
    kind, help = (get_args(types) or [types])[0], declared.help
    if DEFAULTS[name] == () or name == "class_weight":
        kind, help = list[str], f"{help} May be repeated."
    return kind, option(declared.value, help, declared.panel, typed_flag(name))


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
