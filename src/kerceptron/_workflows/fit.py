"""From a file to a saved model."""

from typing import Any

import kerceptron
from kerceptron._output import PathLike, check_output
from kerceptron._reading import open_table
from kerceptron._tables.report import FitResult
from kerceptron._tables.settings import FitSettings
from kerceptron._workflows.saved import saved_notice
from kerceptron._workflows.sources import paths_among
from kerceptron._workflows.stream import fit_stream, load_resumable
from kerceptron._workflows.whole import fit_whole


def fit_file(
    data: Any, output: PathLike | None = None, *, scheduler: str | None = None, **options: Any
) -> FitResult:
    """Learn from a table as `kerceptron fit` does, and judge the model on rows that it did not see.

    Parameters
    ----------
    data : a path, "-" for standard input, or a pandas DataFrame.
    output : where to save the model, if anywhere.
    scheduler : the address of a Dask cluster, on which to learn from the files of the folder `data`.
    **options : the fields of `FitSettings`, such as `target="species"` or `tune=True`.

    Returns
    -------
    The `model`, a `TableModel`, and its `report`.
    """
    if scheduler is not None and options.get("model") is None:
        options["model"] = "budget"
    settings = FitSettings(**options)
    if output is not None:
        check_output(output, paths_among(data))
    if scheduler is None:
        result = _fit_here(data, settings, output)
    else:
        from kerceptron._workflows.folder import fit_folder

        result = fit_folder(data, scheduler, settings)
    if settings.metric and not settings.tune:
        result.report.notices.append("--metric steers --tune, and changes nothing without it.")
    if output is not None:
        kerceptron.save(result.model, output)
        result.report.notices.append(saved_notice(output))
    return result


def _fit_here(data: Any, settings: FitSettings, output: PathLike | None) -> FitResult:
    resumed = (
        None if settings.resume is None else load_resumable(settings.resume, same_file=settings.skip_seen)
    )
    with open_table(data, settings.read, expected=resumed.layout.columns if resumed else ()) as source:
        if settings.model == "budget":
            return fit_stream(source, settings, resumed, output)
        return fit_whole(source, settings)
