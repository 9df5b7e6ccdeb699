import sys
from typing import Annotated

import typer

Names = list[str] | None


def compile(
    learner: Annotated[
        Names,
        typer.Option(help="Only this one, such as max_margin, svr or learned_classifier.", metavar="NAME"),
    ] = None,
    kernel: Annotated[
        Names,
        typer.Option(help="Only this one: rbf, linear, poly, sigmoid, laplacian or chi2.", metavar="NAME"),
    ] = None,
    degree: Annotated[
        list[int] | None, typer.Option(help="A degree of poly. Default: 2 and 3.", metavar="N", min=0)
    ] = None,
) -> None:
    """Compile the learners and kernels for this CPU now, as for a container image. Each flag may repeat.

    Example: kerceptron compile --learner svc --kernel rbf
    """
    from kerceptron.tables._workflows.ahead import cache_notice, compile_ahead

    for name in compile_ahead(learner or (), kernel or (), degree or (2, 3)):
        print(name, file=sys.stderr, flush=True)
    print(cache_notice())
