from typing import Annotated, Any

import typer

from kerceptron._cli import options as shared
from kerceptron._cli.console import print_report, show_progress


@shared.computes
@shared.reads_a_table("weight", "by", "threshold", "positive", "report")
def evaluate(
    model: shared.ModelFile,
    file: shared.DataFile,
    importance: Annotated[
        bool, typer.Option("--importance", help="Rank the columns by what shuffling each one costs.")
    ] = False,
    metric: Annotated[
        str | None,
        typer.Option(
            metavar="NAME", help="For --importance: accuracy, balanced_accuracy, auc or f1; rmse, mae or r2."
        ),
    ] = None,
    target: Annotated[
        str | None, typer.Option(metavar="COLUMN", help="The label, if it is not named as in training.")
    ] = None,
    as_json: shared.AsJson = False,
    **options: Any,
) -> None:
    """Judge a saved model on a file with labels.

    Example: kerceptron evaluate customers.model may.csv --importance
    """
    from kerceptron.tables import evaluate_file

    found = evaluate_file(
        model, file, target=target, importance=importance, metric=metric, progress=show_progress(), **options
    )
    print_report(found, as_json)
