from typing import Annotated, Any, cast

from kerceptron._cli import options as shared
from kerceptron._cli.console import print_report, show_progress


@shared.computes
@shared.reads_a_table
def auto(
    file: shared.DataFile,
    output: shared.ModelOutput = None,
    report: shared.ReportFile = None,
    as_json: shared.AsJson = False,
    target: shared.Target = None,
    task: Annotated[
        str | None,
        shared.option(shared.COLUMNS, "classify or regress. Default: as the label suggests.", metavar="NAME"),
    ] = None,
    drop: shared.Drop = None,
    keep: shared.Keep = None,
    categorical: shared.Categorical = None,
    group: shared.Group = None,
    time: shared.Time = None,
    weight: shared.Weight = None,
    exposure: Annotated[
        str | None,
        shared.option(
            shared.COLUMNS, "What the label is in proportion to, such as years insured.", metavar="COLUMN"
        ),
    ] = None,
    by: shared.By = None,
    keep_case: shared.KeepCase = False,
    loss: Annotated[
        str | None,
        shared.option(
            shared.AIM, "squared_error (default), poisson, gamma, tweedie or quantile.", metavar="NAME"
        ),
    ] = None,
    quantile: Annotated[
        float | None, shared.option(shared.AIM, "Predict this quantile, such as 0.9.", metavar="Q")
    ] = None,
    increasing: Annotated[
        list[str] | None,
        shared.option(
            shared.MODEL, "The answer never falls as this rises. May be repeated.", metavar="COLUMN"
        ),
    ] = None,
    decreasing: Annotated[
        list[str] | None,
        shared.option(
            shared.MODEL, "The answer never rises as this rises. May be repeated.", metavar="COLUMN"
        ),
    ] = None,
    positive: shared.Positive = None,
    threshold: shared.Threshold = None,
    class_weight: shared.ClassWeight = None,
    max_time: shared.MaxTime = None,
    seed: shared.Seed = 0,
    scheduler: shared.Scheduler = None,
    *,
    read: Any,
) -> None:
    """Learn to predict a class or a number from a table, with no settings, and report how well it went.

    Example: kerceptron auto customers.csv --target left -o customers.model --report customers.html
    """
    from kerceptron.tables import fit_file

    result = fit_file(
        file,
        output,
        model="auto",
        report=report,
        scheduler=scheduler,
        read=read,
        progress=show_progress(),
        target=target,
        task=cast(Any, task),  # The settings check it.
        drop=drop or (),
        keep=keep or (),
        categorical=categorical or (),
        group=group,
        time=time,
        keep_case=keep_case,
        positive=positive,
        threshold=threshold,
        class_weight=shared.class_weights(class_weight),
        max_time=max_time,
        seed=seed,
        loss=cast(Any, loss),
        quantile=quantile,
        weight=weight,
        exposure=exposure,
        increasing=increasing or (),
        decreasing=decreasing or (),
        by=by,
    )
    print_report(result.report, as_json)
