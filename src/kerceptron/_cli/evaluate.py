from typing import Annotated, Any

import typer

from kerceptron._cli import options as shared
from kerceptron._cli.console import print_report, show_progress


@shared.computes
@shared.reads_a_table
def evaluate(
    model: shared.ModelFile,
    file: shared.DataFile,
    importance: Annotated[
        bool, typer.Option("--importance", help="Rank the columns by what shuffling each one costs.")
    ] = False,
    metric: Annotated[
        str,
        typer.Option(
            metavar="NAME", help="For --importance: accuracy, balanced_accuracy, auc or f1; rmse, mae or r2."
        ),
    ] = "accuracy",
    target: Annotated[
        str | None, typer.Option(metavar="COLUMN", help="The label, if it is not named as in training.")
    ] = None,
    weight: shared.Weight = None,
    by: shared.By = None,
    threshold: shared.Threshold = None,
    positive: shared.Positive = None,
    report: shared.ReportFile = None,
    as_json: shared.AsJson = False,
    *,
    read: Any,
) -> None:
    """Judge a saved model on a file with labels.

    Example: kerceptron evaluate customers.model may.csv --importance
    """
    from kerceptron.tables import evaluate_file

    found = evaluate_file(
        model,
        file,
        target=target,
        importance=importance,
        metric=metric,
        read=read,
        progress=show_progress(),
        threshold=threshold,
        positive=positive,
        report=report,
        weight=weight,
        by=by,
    )
    print_report(found, as_json)
