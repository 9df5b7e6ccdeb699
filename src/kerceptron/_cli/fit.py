from pathlib import Path
from typing import Annotated, Any

import typer

from kerceptron._cli import options as shared
from kerceptron._cli.console import print_report, show_progress
from kerceptron._cli.options import COLUMNS, MACHINE, MODEL, option

AIM, STREAM = "What counts as good", "Streams (--model budget)"


@shared.computes
@shared.reads_a_table
def fit(
    file: shared.DataFile,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", metavar="MODEL", help="Save the model here.")
    ] = None,
    as_json: shared.AsJson = False,
    target: shared.Target = None,
    drop: shared.Drop = None,
    keep: shared.Keep = None,
    categorical: shared.Categorical = None,
    group: Annotated[
        str | None, option(COLUMNS, "Hold out rows with one value here together.", metavar="COLUMN")
    ] = None,
    keep_case: Annotated[
        bool, option(COLUMNS, "Tell A from a in labels and categories.", "--keep-case")
    ] = False,
    model: Annotated[
        str | None, option(MODEL, "maxmargin (default), kernel, linear or budget.", metavar="NAME")
    ] = None,
    kernel: shared.KernelName = None,
    gamma: shared.Gamma = None,
    degree: shared.Degree = None,
    coef0: shared.Coef0 = None,
    cost: Annotated[
        float | None, option(MODEL, "Higher fits the rows more closely.", "-C", metavar="C")
    ] = None,
    tune: Annotated[bool, option(MODEL, "Search C and γ, unless they are given.", "--tune")] = False,
    max_time: Annotated[
        float | None, option(MODEL, "Stop each fit after this long.", metavar="SECONDS")
    ] = None,
    seed: Annotated[int, option(MODEL, "For the folds and the shuffling. Default: 0.", metavar="N")] = 0,
    metric: Annotated[
        str | None,
        option(AIM, "For --tune: accuracy (default), balanced_accuracy, auc or f1.", metavar="NAME"),
    ] = None,
    positive: Annotated[
        str | None, option(AIM, "The class to find, of two. Default: the rarer.", metavar="LABEL")
    ] = None,
    threshold: Annotated[
        float | None, option(AIM, "Predict the positive class from this probability up.", metavar="P")
    ] = None,
    class_weight: Annotated[
        list[str] | None, option(AIM, "balanced, or LABEL=WEIGHT, which may be repeated.", metavar="WEIGHT")
    ] = None,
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
    scheduler: Annotated[
        str | None, option(MACHINE, "Learn from the folder FILE on this Dask cluster.", metavar="ADDRESS")
    ] = None,
    *,
    read: Any,
) -> None:
    """Learn from a table, and report how well the model does on rows that it has not seen.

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
        keep_case=keep_case,
        model=model,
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
        class_weight=_class_weights(class_weight or []),
        budget=budget,
        half_life=half_life,
        checkpoint_every=checkpoint_every,
        resume=resume,
        skip_seen=skip_seen,
    )
    print_report(result.report, as_json)


def _class_weights(texts: list[str]) -> str | dict[str, float] | None:
    if texts in ([], ["balanced"]):
        return "balanced" if texts else None
    weights = {}
    for text in texts:
        label, _, weight = text.rpartition("=")
        if not label or not isinstance(number := shared.number_or_word(weight), float):
            raise ValueError(f"--class-weight must be balanced, alone, or LABEL=WEIGHT, not {text!r}.")
        weights[label] = number
    return weights
