"""The options of `fit` and `auto`, checked before any row is read."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from kerceptron._data.reading import ReadOptions
from kerceptron._learned.losses import LOSSES
from kerceptron._runtime.output import PathLike
from kerceptron._table_model.losses import Loss
from kerceptron.kernels._standard import BY_NAME

KERNELS = tuple(BY_NAME)
METRICS = {"classify": ("accuracy", "balanced_accuracy", "auc", "f1"), "regress": ("rmse", "mae", "r2")}
"""By task, with its default first."""
_METRIC_ALIASES = {"balanced": "balanced_accuracy", "roc_auc": "auc"}

SINGLE_COLUMNS = ("target", "group", "time", "weight", "exposure", "by")
COLUMN_LISTS = ("drop", "keep", "categorical", "increasing", "decreasing")
"""The options that name one column, and those that name several."""
_KERNEL_OPTIONS = ("kernel", "gamma", "degree", "coef0")
_WHOLE_TABLE_OPTIONS = ("group", "time", "by", "max_time")
_STREAM_OPTIONS = ("budget", "half_life", "resume", "skip_seen", "checkpoint_every")


@dataclass(frozen=True)
class Learner:
    """What the workflows need to know of one `--model`.

    Attributes
    ----------
    estimators : the registry's key for each task that it can do.
    options : the settings that apply to it, of those that do not apply to all.
    takes_columns : it takes typed columns as they are, free text too, in place of scaled features.
    holds_out : it holds out rows itself. So it is given their groups, and calibrates its own probabilities.
    is_slow : it gets only the folds that its figures need, and is worth comparing with gradient boosting.
    streams : it learns from one chunk at a time.
    runs_on_cluster : it does not grow with every mistake, so a cluster can fit it.
    """

    estimators: Mapping[str, str]
    options: tuple[str, ...]
    takes_columns: bool = False
    holds_out: bool = False
    is_slow: bool = False
    streams: bool = False
    runs_on_cluster: bool = True


LEARNERS = {
    "auto": Learner(
        {"classify": "learned_classifier", "regress": "learned_regressor"},
        ("task", "loss", "quantile", "weight", "exposure", "increasing", "decreasing", *_WHOLE_TABLE_OPTIONS),
        takes_columns=True,
        holds_out=True,
        is_slow=True,
    ),
    "linear": Learner({"classify": "perceptron"}, _WHOLE_TABLE_OPTIONS),
    "kernel": Learner(
        {"classify": "kernel_perceptron"},
        (*_KERNEL_OPTIONS, "tune", *_WHOLE_TABLE_OPTIONS),
        runs_on_cluster=False,
    ),
    "maxmargin": Learner(
        {"classify": "max_margin"},
        (*_KERNEL_OPTIONS, "C", "tune", *_WHOLE_TABLE_OPTIONS),
    ),
    "budget": Learner({"classify": "budget"}, (*_KERNEL_OPTIONS, "C", *_STREAM_OPTIONS), streams=True),
}
KERNELS_OF_OPTION = {
    option: [name for name, kind in BY_NAME.items() if hasattr(kind(), option)]
    for option in ("gamma", "degree", "coef0")
}


def flag(name: str) -> str:
    return "-C" if name == "C" else "--" + name.replace("_", "-")


def check_probability(name: str, value: float | None) -> None:
    if value is not None and not 0 < value < 1:
        raise ValueError(f"{name} must be a probability between 0 and 1, not {value!r}.")


def metric_name(text: str, task: str = "classify") -> str:
    name = text.lower().replace("-", "_")
    name = _METRIC_ALIASES.get(name, name)
    if name not in METRICS[task]:
        raise ValueError(f"--metric must be one of {', '.join(METRICS[task])}, not {text!r}.")
    return name


@dataclass(frozen=True)
class FitSettings:
    """Each field is the flag of the same name of `kerceptron fit` or `auto`, and None is its default.

    A column is a name or a number counted from 1. `class_weight` is "balanced" or a weight for each label.
    """

    target: str | int | None = None
    drop: Sequence[str | int] = ()
    keep: Sequence[str | int] = ()
    categorical: Sequence[str | int] = ()
    group: str | int | None = None
    keep_case: bool = False
    read: ReadOptions = field(default_factory=ReadOptions)

    model: str | None = None
    kernel: str | None = None
    gamma: float | str | None = None
    degree: int | None = None
    coef0: float | None = None
    C: float | None = None
    max_time: float | None = None
    seed: int = 0

    tune: bool = False
    metric: str | None = None
    positive: str | None = None
    threshold: float | None = None
    class_weight: str | Mapping[str, float] | None = None

    budget: int | None = None
    half_life: float | None = None
    resume: PathLike | None = None
    skip_seen: bool = False
    checkpoint_every: int | None = None

    progress: bool = False

    task: str | None = None
    time: str | int | None = None

    loss: str | None = None
    quantile: float | None = None
    weight: str | int | None = None
    exposure: str | int | None = None
    increasing: Sequence[str | int] = ()
    decreasing: Sequence[str | int] = ()
    by: str | int | None = None

    def __post_init__(self) -> None:
        for name in COLUMN_LISTS:
            if isinstance(one := getattr(self, name), str | int):
                object.__setattr__(self, name, (one,))
        if self.model is None:
            object.__setattr__(self, "model", "budget" if given(self, *_STREAM_OPTIONS) else "maxmargin")
        if self.metric is not None:
            object.__setattr__(self, "metric", metric_name(self.metric))
        self._check_values()
        self._check_combination()
        self._check_loss()

    def _check_values(self) -> None:
        for name, choices in (
            ("model", tuple(LEARNERS)),
            ("kernel", KERNELS),
            ("task", tuple(METRICS)),
            ("loss", LOSSES),
        ):
            if (value := getattr(self, name)) not in (None, *choices):
                raise ValueError(f"--{name} must be one of {', '.join(choices)}, not {value!r}.")
        for name in given(
            self, "gamma", "degree", "C", "max_time", "budget", "half_life", "checkpoint_every"
        ):
            value = getattr(self, name)
            if name == "gamma" and value in ("scale", "auto"):
                continue
            if isinstance(value, str) or not 0 < value < math.inf:
                raise ValueError(f"{flag(name)} must be a number above 0, not {value!r}.")
        check_probability("--threshold", self.threshold)
        check_probability("--quantile", self.quantile)
        if not 0 <= self.seed < 2**32:
            raise ValueError(f"--seed must be from 0 to {2**32 - 1}, not {self.seed}.")
        if isinstance(self.class_weight, Mapping):
            if not all(0 < weight < math.inf for weight in self.class_weight.values()):
                raise ValueError(f"--class-weight needs weights above 0, not {dict(self.class_weight)}.")
        elif self.class_weight not in (None, "balanced"):
            raise ValueError(f"--class-weight must be balanced or LABEL=WEIGHT, not {self.class_weight!r}.")

    def _check_combination(self) -> None:
        """Refuse an option that would be ignored."""
        for name in given(self, *sorted({name for own in LEARNERS.values() for name in own.options})):
            if name not in learner_of(self).options:
                models = " or ".join(model for model, own in LEARNERS.items() if name in own.options)
                raise ValueError(f"{flag(name)} does not apply to --model {self.model}, only to {models}.")
        if self.resume is not None:
            fixed = (
                *_KERNEL_OPTIONS,
                "C",
                "budget",
                "half_life",
                "class_weight",
                "drop",
                "keep",
                "categorical",
            )
            if changed := given(self, *fixed):
                raise ValueError(f"--resume keeps the saved model's settings; leave out {flag(changed[0])}.")
        elif self.skip_seen:
            raise ValueError("--skip-seen needs --resume.")
        for name in given(self, *KERNELS_OF_OPTION):
            if (kernel := self.kernel or "rbf") not in KERNELS_OF_OPTION[name]:
                raise ValueError(f"{flag(name)} does not apply to the {kernel} kernel.")
        if learner_of(self).streams and self.class_weight == "balanced":
            raise ValueError(
                "A stream's class sizes are not known in advance; use --class-weight LABEL=WEIGHT."
            )

    def _check_loss(self) -> None:
        if (for_numbers := given(self, "loss", "quantile", "exposure")) and self.task == "classify":
            raise ValueError(f"{flag(for_numbers[0])} is for a number, so it cannot go with --task classify.")
        if self.quantile is not None and self.loss not in (None, "quantile"):
            raise ValueError(f"--quantile is for --loss quantile, and does not apply to --loss {self.loss}.")
        if self.exposure is not None and loss_of(self).name == "quantile":
            raise ValueError(
                "--exposure cannot go with --loss quantile, as a quantile does not grow in proportion to it. "
                "Leave the flag out, and the column is an input."
            )


def loss_of(settings: FitSettings) -> Loss:
    if settings.quantile is not None:
        return Loss("quantile", settings.quantile)
    return Loss() if settings.loss is None else Loss(settings.loss)


def learner_of(settings: FitSettings) -> Learner:
    return LEARNERS[str(settings.model)]


def given(settings: FitSettings, *names: str) -> list[str]:
    """Return those of the named options that are not at their default."""
    values = {name: getattr(settings, name) for name in names}
    return [name for name, x in values.items() if x is not None and x is not False and x not in ((), [])]
