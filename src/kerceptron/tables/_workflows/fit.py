"""From a file to a saved model."""

from collections.abc import Mapping, Sequence
from dataclasses import fields, replace
from typing import Any, Literal

from kerceptron._data.reading import ReadOptions, open_table
from kerceptron._io.model_files import save
from kerceptron._runtime.output import PathLike
from kerceptron._table_model.labels import frame_labels
from kerceptron._table_model.settings import FitSettings, given, learner_of
from kerceptron.tables._evaluation.report import FitResult
from kerceptron.tables._workflows.pages import with_page
from kerceptron.tables._workflows.saved import saved_notice
from kerceptron.tables._workflows.sources import check_outputs
from kerceptron.tables._workflows.stream import fit_stream, load_resumable
from kerceptron.tables._workflows.whole import fit_whole

_SHOWN_SETTINGS = [own.name for own in fields(FitSettings) if own.name not in ("read", "seed", "progress")]


def fit_file(
    data: Any,
    output: PathLike | None = None,
    *,
    model: Literal["auto", "maxmargin", "kernel", "linear", "budget"] | None = None,
    target: str | int | None = None,
    task: Literal["classify", "regress"] | None = None,
    drop: Sequence[str | int] = (),
    keep: Sequence[str | int] = (),
    categorical: Sequence[str | int] = (),
    group: str | int | None = None,
    time: str | int | None = None,
    keep_case: bool = False,
    read: ReadOptions | None = None,
    positive: str | None = None,
    threshold: float | None = None,
    class_weight: str | Mapping[str, float] | None = None,
    kernel: str | None = None,
    gamma: float | str | None = None,
    degree: int | None = None,
    coef0: float | None = None,
    C: float | None = None,
    tune: bool = False,
    metric: str | None = None,
    budget: int | None = None,
    half_life: float | None = None,
    resume: PathLike | None = None,
    skip_seen: bool = False,
    checkpoint_every: int | None = None,
    max_time: float | None = None,
    seed: int = 0,
    progress: bool = False,
    scheduler: str | None = None,
    report: PathLike | None = None,
    loss: Literal["squared_error", "poisson", "gamma", "tweedie", "quantile"] | None = None,
    quantile: float | None = None,
    weight: str | int | None = None,
    exposure: str | int | None = None,
    increasing: Sequence[str | int] = (),
    decreasing: Sequence[str | int] = (),
    by: str | int | None = None,
) -> FitResult:
    """Learn from a table as `kerceptron auto` or `fit` does, and judge the model on rows that it did not see.

    Each keyword is the flag of the same name. A column is a name, or a number counted from 1.

    Parameters
    ----------
    data : a path, "-" for standard input, or a data frame.
    output : where to save the model, if anywhere.
    model : "auto" learns the kernel, and predicts classes or a number. The default is "maxmargin".
    target : the column to predict; by default the last.
    task : for "auto", overrules its choice between classes and a number.
    drop, keep, categorical : columns to leave out, to use though they look like ids, and to take as names.
    group : a column whose equal values are held out together.
    time : a column of dates or numbers. The model is judged on later rows than it learned from,
        and "auto" may carry a trend on.
    keep_case : tell A from a in labels and categories.
    read : how to read the file, where it leaves that open.
    positive, threshold : of two classes, the one to find, and the probability from which it is predicted.
    class_weight : "balanced", or a weight for each label.
    kernel, gamma, degree, coef0, C : the estimator's arguments.
    tune, metric : search C and gamma for the best "accuracy", "balanced_accuracy", "auc" or "f1".
    budget, half_life, resume, skip_seen, checkpoint_every : for a stream, which is `model="budget"`.
    max_time : the seconds after which each fit stops.
    seed : for the folds and the shuffling.
    progress : show a bar on standard error.
    scheduler : the address of a Dask cluster, on which to learn from the files of the folder `data`.
    report : where to write the report as a web page, if anywhere.
    loss, quantile : for "auto", the loss by which a number is learned and judged, and the quantile to predict.
    weight : for "auto", a column that says how much each row counts.
    exposure : for "auto", a column to which the label is in proportion, such as the years that a policy ran.
    increasing, decreasing : for "auto", columns with which the number, or the positive class's probability,
        only rises or only falls.
    by : a column for each of whose values the report gives figures.

    Returns
    -------
    The `model`, a `TableModel`, and its `report`.
    """
    model, read = model or ("budget" if scheduler else None), read or ReadOptions()
    settings = FitSettings(
        target=target,
        drop=drop,
        keep=keep,
        categorical=categorical,
        group=group,
        keep_case=keep_case,
        read=read,
        model=model,
        kernel=kernel,
        gamma=gamma,
        degree=degree,
        coef0=coef0,
        C=C,
        max_time=max_time,
        seed=seed,
        tune=tune,
        metric=metric,
        positive=positive,
        threshold=threshold,
        class_weight=class_weight,
        budget=budget,
        half_life=half_life,
        resume=resume,
        skip_seen=skip_seen,
        checkpoint_every=checkpoint_every,
        progress=progress,
        task=task,
        time=time,
        loss=loss,
        quantile=quantile,
        weight=weight,
        exposure=exposure,
        increasing=increasing,
        decreasing=decreasing,
        by=by,
    )
    check_outputs([output, report], [data])
    check_outputs([report], [resume])
    if scheduler is None:
        result = _fit_here(data, settings, output)
    else:
        from kerceptron.tables._workflows.folder import fit_folder

        result = fit_folder(data, scheduler, settings)
    fitted, notices = result.model, result.report.notices
    if fitted.task == "classify":
        fitted = replace(fitted, frame_labels=frame_labels(data, fitted.layout.label, fitted.classes))
    if settings.metric and not settings.tune:
        notices.append("--metric steers --tune, and changes nothing without it.")
    if output is not None:
        save(fitted, output)
        notices.append(saved_notice(output))
    options = {name: getattr(settings, name) for name in given(settings, *_SHOWN_SETTINGS)}
    return FitResult(fitted, with_page(result.report, fitted, report, {"Data": data}, options, read))


def _fit_here(data: Any, settings: FitSettings, output: PathLike | None) -> FitResult:
    resumed = (
        None if settings.resume is None else load_resumable(settings.resume, same_file=settings.skip_seen)
    )
    with open_table(data, settings.read, expected=resumed.layout.columns if resumed else ()) as source:
        if learner_of(settings).streams:
            return fit_stream(source, settings, resumed, output)
        return fit_whole(source, settings)
