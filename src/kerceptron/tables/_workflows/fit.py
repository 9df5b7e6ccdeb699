"""From a file to a saved model."""

import inspect
from dataclasses import replace
from pathlib import Path
from typing import Any

from kerceptron._data.words import private
from kerceptron._io.model_files import save
from kerceptron._runtime.output import PathLike
from kerceptron._table_model.labels import frame_labels
from kerceptron._table_model.model import with_cutoff
from kerceptron._table_model.settings import OPTIONS, FitSettings
from kerceptron.tables._evaluation.doubts import doubts
from kerceptron.tables._evaluation.report import FitResult
from kerceptron.tables._report.page import with_page
from kerceptron.tables._workflows.saved import contents_notice
from kerceptron.tables._workflows.sources import check_outputs
from kerceptron.tables._workflows.stream import fit_stream
from kerceptron.tables._workflows.whole import fit_whole


def fit_file(data: Any, output: PathLike | None = None, **options: Any) -> FitResult:
    """Learn from a table as `kerceptron auto` or `fit` does, and judge the model on rows that it did not see.

    It returns the `model`, a `TableModel`, and its `report`. Each keyword is the flag of the same name, and
    `model="auto"` is `kerceptron auto`. A column is a name, or a number counted from 1.

    Parameters
    ----------
    data : a path, "-" for standard input, or a data frame.
    output : where to save the model, if anywhere.
    read : how to read the file, where it leaves that open.
    progress : show a bar on standard error.
    """
    settings = FitSettings(**options)
    check_outputs([output, settings.report], [data])
    check_outputs([settings.report], [settings.resume])
    if settings.scheduler is not None:
        from kerceptron.tables._workflows.folder import fit_folder

        report = fit_folder(data, settings.scheduler, settings)
    else:
        report = fit_stream(data, settings, output) if settings.streams else fit_whole(data, settings)
    model = with_cutoff(report.model, report.task.threshold, report.task.positive)
    model = replace(model, accuracy=report.accuracy, rmse=report.scores.figures().get("rmse"))
    notices = report.notices + doubts(report)
    if model.task == "classify":
        model = replace(model, frame_labels=frame_labels(data, model.layout.label, model.classes))
    if settings.metric and not settings.tune:
        notices.append("--metric steers --tune, and changes nothing without it.")
    if output is not None:
        save(model, output)
        holds = contents_notice(output)
        notices += private([f"Saved {output}. {holds}"], f"Saved {Path(output).name}. {holds}")
    typed = {name: getattr(settings, name) for name in settings.given(*OPTIONS) if name in options}
    for name in ("report", "scheduler", *(["model"] if settings.is_learned else [])):
        typed.pop(name, None)
    command = "auto" if settings.is_learned else "fit"
    report = replace(report, model=model, notices=notices)
    return FitResult(model, with_page(report, settings.report, command, {"Data": data}, typed, settings.read))


# `help` and the reference show each option, as if it were written out above.
_files = list(inspect.signature(fit_file).parameters.values())[:2]
fit_file.__signature__ = inspect.Signature([*_files, *inspect.signature(FitSettings).parameters.values()])  # type: ignore[attr-defined]
fit_file.__doc__ = "\n".join(
    [inspect.getdoc(fit_file) or "", *(f"{name} : {option.help}" for name, option in OPTIONS.items())]
)
