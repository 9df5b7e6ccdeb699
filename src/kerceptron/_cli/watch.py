from pathlib import Path
from typing import Annotated, Any

import typer

from kerceptron._cli import options as shared
from kerceptron._cli.console import notify
from kerceptron._runtime.terminal import printable
from kerceptron._table_model.options import COLUMNS, MODEL

EXERCISE = "The run"

FileOrExample = Annotated[
    str, typer.Argument(metavar="FILE|EXAMPLE", help="A table, or blobs, circles, xor, moons or overlap.")
]
Lang = Annotated[str, typer.Option(help="en (English) or es (Spanish).", metavar="CODE")]
Features = Annotated[
    str | None,
    shared.option(COLUMNS, "Two columns, by name or number. Default: the first numeric ones.", metavar="A,B"),
]
Positive = Annotated[
    str | None,
    shared.option(COLUMNS, "The class to call +1. Default: the last in order.", metavar="LABEL"),
]
Start = Annotated[
    str | None, shared.option(EXERCISE, "The starting weights. Default: zeros.", metavar="W1,W2,B")
]
Seed = Annotated[int | None, shared.option(EXERCISE, "Start from random weights.", metavar="N")]
Rate = Annotated[float | None, shared.option(EXERCISE, "η in w += η·y·x. Default: 1.", metavar="X")]
Tie = Annotated[
    str | None,
    shared.option(
        EXERCISE, "A score of 0 is a mistake (default), or predicts positive.", metavar="mistake|positive"
    ),
]
Epochs = Annotated[
    int | None,
    shared.option(EXERCISE, "The most passes over the rows. Default: 200 for a file.", metavar="N"),
]
Gamma = Annotated[float | None, shared.option(MODEL, "The kernels' γ. Default: one that suits.", metavar="G")]
Degree = Annotated[int | None, shared.option(MODEL, "The polynomial kernel's degree.", metavar="N")]


def given(start: str | None, **options: Any) -> dict[str, Any]:
    """Return the options that the user typed, with --start as numbers."""
    try:
        options["start"] = None if start is None else [float(part) for part in start.split(",")]
    except ValueError:
        raise ValueError(f"--start takes numbers between commas, such as 0.5,-1,0, not {start!r}.") from None
    return {name: value for name, value in options.items() if value is not None}


@shared.reads_a_table("target")
def watch(
    data: FileOrExample,
    output: Annotated[Path, typer.Option("--output", "-o", metavar="PAGE.html", help="The page to write.")],
    lang: Lang = "en",
    features: Features = None,
    positive: Positive = None,
    start: Start = None,
    seed: Seed = None,
    rate: Rate = None,
    tie: Tie = None,
    epochs: Epochs = None,
    gamma: Gamma = None,
    degree: Degree = None,
    **options: Any,
) -> None:
    """Write an offline page to watch, draw and practise the perceptron, the lift and the kernel trick.

    Example: kerceptron watch circles -o rings.html
    """
    from kerceptron import plots
    from kerceptron._runtime.output import check_output

    check_output(output, [data])
    run = given(start, seed=seed, rate=rate, tie=tie, epochs=epochs, gamma=gamma, degree=degree)
    page = plots.watch(data, features=features, positive=positive, lang=lang, **options, **run)
    page.save(output)
    notify(page.notices)
    print(printable(f"Wrote {output}. Open it in a browser."))
