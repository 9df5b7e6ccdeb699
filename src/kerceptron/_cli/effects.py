from kerceptron._cli import options as shared
from kerceptron._cli.console import notify


@shared.computes
def effects(model: shared.ModelFile, output: shared.SheetOutput = None) -> None:
    """Write a CSV of each column's effect with its 95% band. Under a log link it is a rating table.

    Example: kerceptron effects claims.model -o rates.csv
    """
    from kerceptron.tables._workflows.effects import write_effects

    notify(write_effects(model, shared.file_or_stdout(output)))
