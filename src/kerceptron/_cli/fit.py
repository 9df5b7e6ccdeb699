from pathlib import Path
from typing import Annotated, Any

import typer

from kerceptron._cli import options as shared
from kerceptron._cli.console import print_report, show_progress
from kerceptron._table_model.settings import MODELS, OPTIONS

ModelOutput = Annotated[
    Path | None, typer.Option("--output", "-o", metavar="MODEL", help="Save the model here.")
]
_OF_AUTO = [name for name, option in OPTIONS.items() if "auto" in (option.models or MODELS)]
_OF_OTHER_MODELS = [name for name, option in OPTIONS.items() if option.models != ("auto",)]


@shared.computes
@shared.reads_a_table(*(name for name in _OF_AUTO if name not in ("model", "metric")))
def auto(
    file: shared.DataFile, output: ModelOutput = None, as_json: shared.AsJson = False, **options: Any
) -> None:
    """Learn to predict a class or a number from a table, with no settings, and report how well it went.

    Example: kerceptron auto customers.csv --target left -o customers.model --report customers.html
    """
    from kerceptron.tables import fit_file

    print_report(fit_file(file, output, model="auto", progress=show_progress(), **options).report, as_json)


@shared.computes
@shared.reads_a_table(*_OF_OTHER_MODELS)
def fit(
    file: shared.DataFile, output: ModelOutput = None, as_json: shared.AsJson = False, **options: Any
) -> None:
    """Learn classes with the model that you choose, and report how well it does on unseen rows.

    Example: kerceptron fit customers.csv --target left --tune -o customers.model
    """
    from kerceptron.tables import fit_file

    progress = show_progress() or "tune" in options
    print_report(fit_file(file, output, progress=progress, **options).report, as_json)
