from pathlib import Path
from typing import Annotated, Any

import typer

from kerceptron._cli import options as shared
from kerceptron._cli.console import notify
from kerceptron._table_model.options import COLUMNS
from kerceptron._table_model.settings import FitSettings


@shared.computes
@shared.reads_a_table("target", "drop", "keep", "categorical", "kernel", "gamma", "degree", "coef0")
def kernel(
    file: shared.DataFile,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", metavar="OUT", help="Save it as CSV, or as NumPy's .npy.")
    ] = None,
    raw: Annotated[bool, typer.Option("--raw", help="Take the numbers as written, without scaling.")] = False,
    no_label: Annotated[bool, shared.option(COLUMNS, "The file has no label.", "--no-label")] = False,
    **options: Any,
) -> None:
    """Print or save the kernel matrix of a table's rows.

    Example: kerceptron kernel flowers.csv --kernel laplacian --gamma 0.5 -o matrix.csv
    """
    from kerceptron.tables._workflows.matrix import table_kernel, write_matrix
    from kerceptron.tables._workflows.sources import check_outputs

    destination = shared.file_or_stdout(output)
    check_outputs([destination], [file])
    matrix, notices = table_kernel(file, FitSettings(**options), labelled=not no_label, raw=raw)
    write_matrix(matrix, destination)
    notify(notices)
