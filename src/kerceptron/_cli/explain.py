from typing import Annotated, Any

import typer

from kerceptron._cli import options as shared
from kerceptron._cli.console import notify, print_json


@shared.computes
@shared.reads_a_table()
def explain(
    model: shared.ModelFile,
    file: shared.DataFile,
    row: Annotated[int, typer.Option(metavar="N", help="The data row, counted from 1.")] = 1,
    output: Annotated[
        str | None,
        typer.Option(
            "--class",
            metavar="LABEL",
            help="The class to explain. Default: the positive of two, else the predicted.",
        ),
    ] = None,
    background: Annotated[
        str | None,
        typer.Option(metavar="FILE", help="Rows to compare with. Default: rows that the model holds."),
    ] = None,
    similar: Annotated[
        int, shared.option(None, "Also show the N most similar training rows.", metavar="N")
    ] = 0,
    as_json: shared.AsJson = False,
    **options: Any,
) -> None:
    """Say why one row got its answer: what each column adds.

    Example: kerceptron explain customers.model june.csv --row 17
    """
    from kerceptron.tables._workflows.explain import explain_row

    found, notices = explain_row(
        model, file, row, output=output, background=background, similar=similar, **options
    )
    if as_json:
        print_json({"row": row, **found.as_dict(), "notices": notices})
    else:
        print(found, flush=True)
    notify(notices)
