from pathlib import Path
from typing import Annotated, Any

import typer

from kerceptron._cli import options as shared
from kerceptron._cli import watch as like_watch
from kerceptron._cli.console import notify
from kerceptron._runtime.terminal import printable
from kerceptron._table_model.options import MODEL


@shared.reads_a_table("target", "kernel")
def plot(
    kind: Annotated[
        str, typer.Argument(metavar="KIND", help="boundary, lift, matrix, kernels, curve, confusion or gif.")
    ],
    data: like_watch.FileOrExample,
    output: Annotated[
        Path,
        typer.Option("--output", "-o", metavar="OUT", help="A .png, .svg or .pdf file; for gif, a .gif."),
    ],
    lang: like_watch.Lang = "en",
    features: like_watch.Features = None,
    positive: like_watch.Positive = None,
    model: Annotated[
        str | None,
        shared.option(MODEL, "linear, kernel or maxmargin (default); for confusion, also a saved model."),
    ] = None,
    gamma: like_watch.Gamma = None,
    degree: like_watch.Degree = None,
    lift: Annotated[
        bool, shared.option(like_watch.EXERCISE, "For gif: learn after the lift.", "--lift")
    ] = False,
    start: like_watch.Start = None,
    seed: like_watch.Seed = None,
    rate: like_watch.Rate = None,
    tie: like_watch.Tie = None,
    epochs: like_watch.Epochs = None,
    **options: Any,
) -> None:
    """Draw a boundary, the lift, a kernel matrix, six kernels, a learning curve, confusions or a GIF.

    Example: kerceptron plot kernels moons -o kernels.png
    """
    from kerceptron.plots._files import plot_file

    run = like_watch.given(start, seed=seed, rate=rate, tie=tie, epochs=epochs, lift=lift or None)
    kernel, target = options.pop("kernel", None), options.pop("target", None)
    learner = like_watch.given(
        None, model=model, kernel=kernel, gamma=gamma, degree=degree, positive=positive
    )
    notices = plot_file(
        kind, data, output, run | learner, features=features, target=target, lang=lang, **options
    )
    notify(notices)
    print(printable(f"Wrote {output}."))
