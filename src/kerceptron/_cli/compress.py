from pathlib import Path
from typing import Annotated

import typer

from kerceptron._cli import options as shared
from kerceptron._cli.console import print_json

_SIZES = "From {support_vectors_before:,} support vectors to {support_vectors:,}."


@shared.computes
def compress(
    model: shared.ModelFile,
    output: Annotated[
        Path, typer.Option("--output", "-o", metavar="MODEL", help="Save the smaller model here.")
    ],
    budget: Annotated[int, typer.Option(metavar="B", help="The most support vectors to keep.")] = 500,
    as_json: shared.AsJson = False,
) -> None:
    """Make a smaller and faster copy of a kernel model, and say how well the two agree.

    Example: kerceptron compress customers.model --budget 200 -o small.model
    """
    from kerceptron.tables._workflows.saved import compress_file

    facts = compress_file(model, budget, output)
    if as_json:
        print_json(facts)
    elif facts["support_vectors_before"] == 0:
        print("The model holds no training rows, so the copy is the same model.")
    elif facts["task"] == "regress":
        print(
            _SIZES.format(**facts),
            f"Against the old predictions, the new have an R² of {facts['agreement']:.4f}.",
        )
    else:
        print(
            _SIZES.format(**facts),
            f"The two models agree on {facts['agreement']:.1%} of the old support vectors.",
        )
