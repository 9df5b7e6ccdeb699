from pathlib import Path
from typing import Annotated, Any, cast

from kerceptron._cli import options as shared
from kerceptron._cli.console import print_report, show_progress
from kerceptron._cli.options import AIM, MODEL, option

STREAM = "Streams (--model budget)"


@shared.computes
@shared.reads_a_table
def fit(
    file: shared.DataFile,
    output: shared.ModelOutput = None,
    report: shared.ReportFile = None,
    as_json: shared.AsJson = False,
    target: shared.Target = None,
    drop: shared.Drop = None,
    keep: shared.Keep = None,
    categorical: shared.Categorical = None,
    group: shared.Group = None,
    time: shared.Time = None,
    keep_case: shared.KeepCase = False,
    model: Annotated[
        str | None, option(MODEL, "maxmargin (default), kernel, linear, budget or auto.", metavar="NAME")
    ] = None,
    kernel: shared.KernelName = None,
    gamma: shared.Gamma = None,
    degree: shared.Degree = None,
    coef0: shared.Coef0 = None,
    cost: Annotated[
        float | None, option(MODEL, "Higher fits the rows more closely.", "-C", metavar="C")
    ] = None,
    tune: Annotated[bool, option(MODEL, "Search C and γ, unless they are given.", "--tune")] = False,
    max_time: shared.MaxTime = None,
    seed: shared.Seed = 0,
    metric: Annotated[
        str | None,
        option(AIM, "For --tune: accuracy (default), balanced_accuracy, auc or f1.", metavar="NAME"),
    ] = None,
    positive: shared.Positive = None,
    threshold: shared.Threshold = None,
    class_weight: shared.ClassWeight = None,
    budget: Annotated[
        int | None, option(STREAM, "The most support vectors. Default: 500.", metavar="B")
    ] = None,
    half_life: Annotated[
        float | None, option(STREAM, "Forget old rows, to follow drift.", metavar="ROWS")
    ] = None,
    checkpoint_every: Annotated[
        int | None, option(STREAM, "Save to -o this often. Default: 100000.", metavar="ROWS")
    ] = None,
    resume: Annotated[Path | None, option(STREAM, "Go on learning from this model.", metavar="MODEL")] = None,
    skip_seen: Annotated[
        bool, option(STREAM, "With --resume: skip the rows of FILE that it has seen.", "--skip-seen")
    ] = False,
    scheduler: shared.Scheduler = None,
    *,
    read: Any,
) -> None:
    """Learn classes with the model that you choose, and report how well it does on unseen rows.

    Example: kerceptron fit customers.csv --target left --tune -o customers.model
    """
    from kerceptron.tables import fit_file

    result = fit_file(
        file,
        output,
        scheduler=scheduler,
        read=read,
        progress=show_progress() or tune,
        target=target,
        drop=drop or (),
        keep=keep or (),
        categorical=categorical or (),
        group=group,
        time=time,
        report=report,
        keep_case=keep_case,
        model=cast(Any, model),  # The settings check it.
        kernel=kernel,
        gamma=shared.number_or_word(gamma),
        degree=degree,
        coef0=coef0,
        C=cost,
        tune=tune,
        max_time=max_time,
        seed=seed,
        metric=metric,
        positive=positive,
        threshold=threshold,
        class_weight=shared.class_weights(class_weight),
        budget=budget,
        half_life=half_life,
        checkpoint_every=checkpoint_every,
        resume=resume,
        skip_seen=skip_seen,
    )
    print_report(result.report, as_json)
