"""The commands that teach: the tour, the figures and the page."""

from functools import wraps
from pathlib import Path
from typing import Annotated, Any

import typer

from kerceptron._cli import options as shared
from kerceptron._cli.console import notify
from kerceptron._cli.options import Command, option, switch
from kerceptron._runtime.terminal import printable
from kerceptron._table_model.settings import COLUMNS, MODEL

_RUN = "The run"
_KINDS = "boundary, lift, matrix, kernels, curve, confusion or gif."

FileOrExample = Annotated[
    str, typer.Argument(metavar="FILE|EXAMPLE", help="A table, or blobs, circles, xor, moons or overlap.")
]
Lang = Annotated[str, typer.Option(help="en (English) or es (Spanish).", metavar="CODE")]
_OF_A_LESSON = {
    "features": (
        str,
        option("A,B", "Two columns, by name or number. Default: the first numeric ones.", COLUMNS),
    ),
    "positive": (str, option("LABEL", "The class to call +1. Default: the last in order.", COLUMNS)),
    "start": (str, option("W1,W2,B", "The starting weights. Default: zeros.", _RUN)),
    "seed": (int, option("N", "Start from random weights.", _RUN)),
    "rate": (float, option("X", "η in w += η·y·x. Default: 1.", _RUN)),
    "tie": (
        str,
        option("mistake|positive", "A score of 0 is a mistake (default), or predicts positive.", _RUN),
    ),
    "epochs": (int, option("N", "The most passes over the rows. Default: 200 for a file.", _RUN)),
    "gamma": (float, option("G", "The kernels' γ. Default: one that suits.", MODEL)),
    "degree": (int, option("N", "The polynomial kernel's degree.", MODEL)),
}


def _typed(options: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in options.items() if value is not None}


def _gives_a_lesson(command: Command) -> Command:
    """Add the flags that `plot` and `watch` share. The command's `**options` get those that were typed."""

    @wraps(command)
    def wrapper(start: str | None, **arguments: Any) -> None:
        try:
            arguments["start"] = None if start is None else [float(part) for part in start.split(",")]
        except ValueError:
            raise ValueError(
                f"--start takes numbers between commas, such as 0.5,-1,0, not {start!r}."
            ) from None
        command(**_typed(arguments))

    return shared.with_flags(wrapper, _OF_A_LESSON)


@shared.computes
def demo() -> None:
    """Take a short tour, from a line that fails to a saved model. It needs no download.

    Example: kerceptron demo
    """
    from kerceptron._cli.tour import run_demo

    run_demo()


@shared.reads_a_table("target", "kernel")
@_gives_a_lesson
def plot(
    kind: Annotated[str, typer.Argument(metavar="KIND", help=_KINDS)],
    data: FileOrExample,
    output: Annotated[Path, shared.output("OUT", "A .png, .svg or .pdf file; for gif, a .gif.")],
    lang: Lang = "en",
    model: Annotated[
        str | None,
        option("NAME", "linear, kernel or maxmargin (default); for confusion, also a saved model.", MODEL),
    ] = None,
    lift: Annotated[bool, switch("For gif: learn after the lift.", "--lift", panel=_RUN)] = False,
    **options: Any,
) -> None:
    """Draw a boundary, the lift, a kernel matrix, six kernels, a learning curve, confusions or a GIF.

    Example: kerceptron plot kernels moons -o kernels.png
    """
    from kerceptron.plots._files import plot_file

    reading = {name: options.pop(name, None) for name in ("features", "target", "read")}
    options |= _typed({"model": model, "lift": lift or None})
    notify(plot_file(kind, data, output, options, lang=lang, **reading))
    print(printable(f"Wrote {output}."))


@shared.reads_a_table("target")
@_gives_a_lesson
def watch(
    data: FileOrExample,
    output: Annotated[Path, shared.output("PAGE.html", "The page to write.")],
    lang: Lang = "en",
    **options: Any,
) -> None:
    """Write an offline page to watch, draw and practise the perceptron, the lift and the kernel trick.

    Example: kerceptron watch circles -o rings.html
    """
    from kerceptron import plots
    from kerceptron._runtime.output import check_output

    check_output(output, [data])
    page = plots.watch(data, lang=lang, **options)
    page.save(output)
    notify(page.notices)
    print(printable(f"Wrote {output}. Open it in a browser."))
