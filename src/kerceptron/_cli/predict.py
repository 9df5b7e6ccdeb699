import sys
from typing import Annotated, Any

import typer

from kerceptron._cli import options as shared
from kerceptron._cli.console import notify, show_progress


@shared.computes
@shared.reads_a_table("threshold", "positive")
def predict(
    model: shared.ModelFile,
    file: shared.DataFile,
    output: shared.SheetOutput = None,
    probabilities: Annotated[
        bool, typer.Option("--probabilities", "--proba", help="Add each class's probability.")
    ] = False,
    id_columns: shared.Ids = None,
    interval: Annotated[
        float | None,
        typer.Option(metavar="P", help="For a number: add bounds that hold it with this chance."),
    ] = None,
    reasons: shared.Reasons = 0,
    **options: Any,
) -> None:
    """Write a CSV with a prediction for each row of a file, in the same order.

    Example: kerceptron predict customers.model june.csv --id customer --probabilities -o answers.csv
    """
    from kerceptron.tables import predict_file

    destination = shared.file_or_stdout(output)
    notices = predict_file(
        model,
        file,
        destination,
        probabilities=probabilities,
        id_columns=id_columns or (),
        interval=interval,
        reasons=reasons,
        progress=destination is not sys.stdout and show_progress(),
        **options,
    )
    notify(notices)
