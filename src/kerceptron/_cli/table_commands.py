"""The commands that read a table."""

import sys
from pathlib import Path
from typing import Annotated, Any

import typer

from kerceptron._cli import options as shared
from kerceptron._cli.console import notify, print_report, print_result, show_progress
from kerceptron._cli.options import AsJson, DataFile, ModelFile, SheetOutput, option, switch
from kerceptron._table_model.settings import COLUMNS, MODELS, OPTIONS, FitSettings

Ids = Annotated[list[str] | None, option("COLUMN", "Copy a column over. May be repeated.", flag="--id")]
Reasons = Annotated[int, option("N", "Add each row's N weightiest columns.")]
ModelOutput = Annotated[Path | None, shared.output("MODEL", "Save the model here.")]
_OF_AUTO = [name for name, declared in OPTIONS.items() if "auto" in (declared.models or MODELS)]
_OF_OTHER_MODELS = [name for name, declared in OPTIONS.items() if declared.models != ("auto",)]


@shared.computes
@shared.reads_a_table(*(name for name in _OF_AUTO if name not in ("model", "metric")))
def auto(file: DataFile, output: ModelOutput = None, as_json: AsJson = False, **options: Any) -> None:
    """Learn to predict a class or a number from a table, with no settings, and report how well it went.

    Example: kerceptron auto customers.csv --target left -o customers.model --report customers.html
    """
    from kerceptron.tables import fit_file

    print_report(fit_file(file, output, model="auto", progress=show_progress(), **options).report, as_json)


@shared.computes
@shared.reads_a_table(*_OF_OTHER_MODELS)
def fit(file: DataFile, output: ModelOutput = None, as_json: AsJson = False, **options: Any) -> None:
    """Learn classes with the model that you choose, and report how well it does on unseen rows.

    Example: kerceptron fit customers.csv --target left --tune -o customers.model
    """
    from kerceptron.tables import fit_file

    progress = show_progress() or "tune" in options
    print_report(fit_file(file, output, progress=progress, **options).report, as_json)


@shared.computes
@shared.reads_a_table("threshold", "positive")
def predict(
    model: ModelFile,
    file: DataFile,
    output: SheetOutput = None,
    probabilities: Annotated[
        bool, switch("Add each class's probability.", "--probabilities", "--proba")
    ] = False,
    id_columns: Ids = None,
    interval: Annotated[
        float | None, option("P", "For a number: add bounds that hold it with this chance.")
    ] = None,
    reasons: Reasons = 0,
    **options: Any,
) -> None:
    """Write a CSV with a prediction for each row of a file, in the same order.

    Example: kerceptron predict customers.model june.csv --id customer --probabilities -o answers.csv
    """
    from kerceptron.tables import predict_file

    destination = shared.file_or_stdout(output)
    progress = destination is not sys.stdout and show_progress()
    options.update(
        probabilities=probabilities, id_columns=id_columns or (), interval=interval, reasons=reasons
    )
    notify(predict_file(model, file, destination, progress=progress, **options))


@shared.computes
@shared.reads_a_table()
def explain(
    model: ModelFile,
    file: DataFile,
    row: Annotated[int, typer.Option(metavar="N", help="The data row, counted from 1.")] = 1,
    output: Annotated[
        str | None,
        option(
            "LABEL", "The class to explain. Default: the positive of two, else the predicted.", flag="--class"
        ),
    ] = None,
    background: Annotated[
        str | None, option("FILE", "Rows to compare with. Default: rows that the model holds.")
    ] = None,
    similar: Annotated[int, option("N", "Also show the N most similar training rows.")] = 0,
    as_json: AsJson = False,
    **options: Any,
) -> None:
    """Say why one row got its answer: what each column adds.

    Example: kerceptron explain customers.model june.csv --row 17
    """
    from kerceptron.tables._workflows.explain import explain_row

    found, notices = explain_row(model, file, row, output, background, similar, **options)
    print_result({"row": row, **found.as_dict(), "notices": notices} if as_json else str(found), notices)


@shared.computes
@shared.reads_a_table("weight", "by", "threshold", "positive", "report")
def evaluate(
    model: ModelFile,
    file: DataFile,
    importance: Annotated[
        bool, switch("Rank the columns by what shuffling each one costs.", "--importance")
    ] = False,
    metric: Annotated[
        str | None,
        option("NAME", "For --importance: accuracy, balanced_accuracy, auc or f1; rmse, mae or r2."),
    ] = None,
    target: Annotated[str | None, option("COLUMN", "The label, if it is not named as in training.")] = None,
    as_json: AsJson = False,
    **options: Any,
) -> None:
    """Judge a saved model on a file with labels.

    Example: kerceptron evaluate customers.model may.csv --importance
    """
    from kerceptron.tables import evaluate_file

    options.update(target=target, importance=importance, metric=metric)
    print_report(evaluate_file(model, file, progress=show_progress(), **options), as_json)


@shared.computes
@shared.reads_a_table("drop", "keep", "categorical", "gamma")
def outliers(
    file: DataFile,
    output: SheetOutput = None,
    top: Annotated[int | None, option("N", "List only the N most unusual rows.")] = None,
    id_columns: Ids = None,
    reasons: Reasons = 0,
    **options: Any,
) -> None:
    """Rank a table's rows from the most to the least unusual. It needs no label.

    Example: kerceptron outliers payments.csv --id invoice --top 20 --reasons 2
    """
    from kerceptron.tables._workflows.outliers import rank_outliers

    settings, destination = FitSettings(**options), shared.file_or_stdout(output)
    notify(rank_outliers(file, destination, settings, id_columns=id_columns or (), top=top, reasons=reasons))


@shared.computes
@shared.reads_a_table("target", "drop", "keep", "categorical", "kernel", "gamma", "degree", "coef0")
def kernel(
    file: DataFile,
    output: Annotated[Path | None, shared.output("OUT", "Save it as CSV, or as NumPy's .npy.")] = None,
    raw: Annotated[bool, switch("Take the numbers as written, without scaling.", "--raw")] = False,
    no_label: Annotated[bool, switch("The file has no label.", "--no-label", panel=COLUMNS)] = False,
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
