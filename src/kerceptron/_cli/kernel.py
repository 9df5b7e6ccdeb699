from pathlib import Path
from typing import Annotated, Any

import typer

from kerceptron._cli import options as shared
from kerceptron._cli.console import notify


@shared.computes
@shared.reads_a_table
def kernel(
    file: shared.DataFile,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", metavar="OUT", help="Save it as CSV, or as NumPy's .npy.")
    ] = None,
    raw: Annotated[bool, typer.Option("--raw", help="Take the numbers as written, without scaling.")] = False,
    no_label: Annotated[bool, shared.option(shared.COLUMNS, "The file has no label.", "--no-label")] = False,
    target: shared.Target = None,
    drop: shared.Drop = None,
    keep: shared.Keep = None,
    categorical: shared.Categorical = None,
    kernel: shared.KernelName = None,
    gamma: shared.Gamma = None,
    degree: shared.Degree = None,
    coef0: shared.Coef0 = None,
    *,
    read: Any,
) -> None:
    """Print or save the kernel matrix of a table's rows.

    Example: kerceptron kernel flowers.csv --kernel laplacian --gamma 0.5 -o matrix.csv
    """
    from kerceptron.tables import FitSettings
    from kerceptron.tables._workflows.matrix import table_kernel, write_matrix
    from kerceptron.tables._workflows.sources import check_outputs

    destination = shared.file_or_stdout(output)
    check_outputs([destination], [file])
    columns: dict[str, Any] = {"drop": drop or (), "keep": keep or (), "categorical": categorical or ()}
    width = shared.number_or_word(gamma)
    settings = FitSettings(
        target, kernel=kernel, gamma=width, degree=degree, coef0=coef0, read=read, **columns
    )
    matrix, notices = table_kernel(file, settings, labelled=not no_label, raw=raw)
    write_matrix(matrix, destination)
    notify(notices)
