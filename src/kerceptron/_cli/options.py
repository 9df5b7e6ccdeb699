"""The arguments and options that several commands share."""

import inspect
import sys
from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Annotated, Any, TextIO

import typer

from kerceptron._runtime.config import config_context


def option(panel: str, help: str, *names: str, metavar: str | None = None) -> Any:
    return typer.Option(*names, help=help, metavar=metavar, rich_help_panel=panel, show_default=False)


COLUMNS, MODEL, READING, MACHINE = "Columns", "Model", "Reading, where the file leaves it open", "Machine"
AIM = "What counts as good"

DataFile = Annotated[
    str,
    typer.Argument(
        metavar="FILE",
        help="CSV, xlsx, Parquet, JSON Lines, ARFF, LIBSVM and more, packed or not; - is standard input.",
    ),
]
ModelFile = Annotated[Path, typer.Argument(metavar="MODEL", help="A saved model.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print one JSON object instead of text.")]
Target = Annotated[
    str | None, option(COLUMNS, "The label: a name, or a number from 1. Default: the last.", metavar="COLUMN")
]
Drop = Annotated[list[str] | None, option(COLUMNS, "Leave a column out. May be repeated.", metavar="COLUMN")]
Keep = Annotated[list[str] | None, option(COLUMNS, "Use a column that looks like an id.", metavar="COLUMN")]
Categorical = Annotated[
    list[str] | None,
    option(COLUMNS, "Take a column's numbers, such as postcodes, as names.", metavar="COLUMN"),
]
Group = Annotated[
    str | None, option(COLUMNS, "Hold out rows with one value here together.", metavar="COLUMN")
]
Time = Annotated[
    str | None,
    option(
        COLUMNS, "Judge on the latest rows by this date or number; auto forecasts along it.", metavar="COLUMN"
    ),
]
Weight = Annotated[str | None, option(COLUMNS, "How much each row counts.", metavar="COLUMN")]
By = Annotated[str | None, option(COLUMNS, "Give the figures for each value of this too.", metavar="COLUMN")]
KeepCase = Annotated[bool, option(COLUMNS, "Tell A from a in labels and categories.", "--keep-case")]
Ids = Annotated[
    list[str] | None, typer.Option("--id", metavar="COLUMN", help="Copy a column over. May be repeated.")
]
Reasons = Annotated[
    int, typer.Option(metavar="N", help="Add each row's N weightiest columns.", show_default=False)
]
SheetOutput = Annotated[
    Path | None, typer.Option("--output", "-o", metavar="OUT", help="Write here, not to standard output.")
]
ModelOutput = Annotated[
    Path | None, typer.Option("--output", "-o", metavar="MODEL", help="Save the model here.")
]
ReportFile = Annotated[
    Path | None, typer.Option(metavar="FILE.html", help="Write the report as a web page too.")
]
Positive = Annotated[
    str | None, option(AIM, "The class to find, of two. Default: the rarer.", metavar="LABEL")
]
Threshold = Annotated[
    float | None, option(AIM, "Predict the positive class from this probability up.", metavar="P")
]
ClassWeight = Annotated[
    list[str] | None, option(AIM, "balanced, or LABEL=WEIGHT, which may be repeated.", metavar="WEIGHT")
]
MaxTime = Annotated[float | None, option(MODEL, "Stop each fit after this long.", metavar="SECONDS")]
Seed = Annotated[int, option(MODEL, "For the folds and the shuffling. Default: 0.", metavar="N")]
Scheduler = Annotated[
    str | None, option(MACHINE, "Learn from the folder FILE on this Dask cluster.", metavar="ADDRESS")
]
KernelName = Annotated[
    str | None, option(MODEL, "rbf (default), linear, poly, sigmoid, laplacian or chi2.", metavar="NAME")
]
Gamma = Annotated[
    str | None, option(MODEL, "The kernel's γ: a number, scale (default) or auto.", metavar="G")
]
Degree = Annotated[int | None, option(MODEL, "The degree of poly. Default: 3.", metavar="N")]
Coef0 = Annotated[float | None, option(MODEL, "The constant of poly and sigmoid. Default: 0.", metavar="X")]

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


def _with_options(wrapper: Command, added: dict[str, Any], without: str = "") -> Command:
    """Return the wrapper with more options in its signature, from which Typer reads them."""
    kept = [each for name, each in inspect.signature(wrapper).parameters.items() if name != without]
    new = [
        inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation)
        for name, annotation in added.items()
    ]
    wrapper.__signature__ = inspect.Signature([*kept, *new])  # type: ignore[attr-defined]
    wrapper.__annotations__ = {each.name: each.annotation for each in (*kept, *new)}
    return wrapper


def reads_a_table(command: Command) -> Command:
    """Add the reading options, and pass them to the command as `read`."""

    @wraps(command)
    def wrapper(**arguments: Any) -> None:
        from kerceptron._data.reading import ReadOptions

        read = ReadOptions(**{name: arguments.pop(name) for name in _READING})
        command(**arguments, read=read)

    return _with_options(wrapper, _READING, without="read")


def computes(command: Command) -> Command:
    """Add --threads and --device, and run the command under them."""

    @wraps(command)
    def wrapper(**arguments: Any) -> None:
        with config_context(**{name: arguments.pop(name) for name in _MACHINE}):
            command(**arguments)

    return _with_options(wrapper, _MACHINE)


def number_or_word(text: str | None) -> float | str | None:
    try:
        return None if text is None else float(text)
    except ValueError:
        return text


def class_weights(texts: list[str] | None) -> str | dict[str, float] | None:
    if not texts or texts == ["balanced"]:
        return "balanced" if texts else None
    weights = {}
    for text in texts:
        label, _, weight = text.rpartition("=")
        if not label or not isinstance(number := number_or_word(weight), float):
            raise ValueError(f"--class-weight must be balanced, alone, or LABEL=WEIGHT, not {text!r}.")
        weights[label] = number
    return weights


def file_or_stdout(output: Path | None) -> Path | TextIO:
    return sys.stdout if output is None or str(output) == "-" else output
