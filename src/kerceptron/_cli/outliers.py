from typing import Annotated, Any

import typer

from kerceptron._cli import options as shared
from kerceptron._cli.console import notify
from kerceptron._table_model.settings import FitSettings


@shared.computes
@shared.reads_a_table("drop", "keep", "categorical", "gamma")
def outliers(
    file: shared.DataFile,
    output: shared.SheetOutput = None,
    top: Annotated[int | None, typer.Option(metavar="N", help="List only the N most unusual rows.")] = None,
    id_columns: shared.Ids = None,
    reasons: shared.Reasons = 0,
    **options: Any,
) -> None:
    """Rank a table's rows from the most to the least unusual. It needs no label.

    Example: kerceptron outliers payments.csv --id invoice --top 20 --reasons 2
    """
    from kerceptron.tables._workflows.outliers import rank_outliers

    settings, destination = FitSettings(**options), shared.file_or_stdout(output)
    notify(rank_outliers(file, destination, settings, id_columns=id_columns or (), top=top, reasons=reasons))
