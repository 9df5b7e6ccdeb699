"""The options of `auto`, `fit` and `fit_file`, each declared once and checked before any row is read.

`--help` imports this module, so whatever needs NumPy is imported only when settings are made.
"""

# ruff: noqa: RUF009

import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from kerceptron._data.reading import ReadOptions

MODELS = {
    "auto": {"classify": "learned_classifier", "regress": "learned_regressor"},
    "linear": {"classify": "perceptron"},
    "kernel": {"classify": "kernel_perceptron"},
    "maxmargin": {"classify": "max_margin"},
    "budget": {"classify": "budget"},
}
"""For each `--model`, the registry's key of its estimator for each task that it can do."""
METRICS = {"classify": ("accuracy", "balanced_accuracy", "auc", "f1"), "regress": ("rmse", "mae", "r2")}
KERNEL_PARAMETERS = ("gamma", "degree", "coef0")
COLUMNS, MODEL, AIM, MACHINE = "Columns", "Model", "What counts as good", "Machine"
STREAM = "Streams (--model budget)"
"""The panels of a command's help."""

_AUTO, _BUDGET, _TUNED = ("auto",), ("budget",), ("kernel", "maxmargin")
_KERNELS, _WHOLE_TABLE = (*_TUNED, "budget"), ("auto", "linear", *_TUNED)
_ABOVE_ZERO = ("gamma", "degree", "C", "max_time", "budget", "half_life", "checkpoint_every")
_KEPT_ON_RESUME = ("kernel", *KERNEL_PARAMETERS, "C", "budget", "half_life", "class_weight")


@dataclass(frozen=True)
class Option:
    """A setting's flag and help. `value` is the word after the flag, and `models` those that it applies to, or None."""

    panel: str | None
    help: str
    value: str | None
    models: Collection[str] | None


def option(
    panel: str | None,
    help: str,
    value: str | None = None,
    *,
    default: Any = None,
    only: Collection[str] | None = None,
) -> Any:
    """Return a dataclass's field. A default of () makes a flag that may be repeated, and a boolean a switch."""
    return field(default=default, metadata={"option": Option(panel, help, value, only)})


@dataclass(frozen=True, kw_only=True)
class FitSettings:
    """Each option is the flag of the same name. The first of its types is the one that a command gives."""

    report: Path | str | None = option(None, "Write the report as a web page too.", "FILE.html")

    target: str | int | None = option(
        COLUMNS, "The label: a name, or a number from 1. Default: the last.", "COLUMN"
    )
    task: str | None = option(
        COLUMNS, "classify or regress. Default: as the label suggests.", "NAME", only=_AUTO
    )
    drop: Sequence[str | int] = option(COLUMNS, "Leave a column out.", "COLUMN", default=())
    keep: Sequence[str | int] = option(COLUMNS, "Use a column that looks like an id.", "COLUMN", default=())
    categorical: Sequence[str | int] = option(
        COLUMNS, "Take a column's numbers, such as postcodes, as names.", "COLUMN", default=()
    )
    group: str | int | None = option(
        COLUMNS, "Hold out rows with one value here together.", "COLUMN", only=_WHOLE_TABLE
    )
    time: str | int | None = option(
        COLUMNS, "Judge on the latest rows by this; auto forecasts along it.", "COLUMN", only=_WHOLE_TABLE
    )
    series: Sequence[str | int] = option(
        COLUMNS,
        "Forecast each value of this apart. Default: found from --time.",
        "COLUMN",
        default=(),
        only=_AUTO,
    )
    weight: str | int | None = option(COLUMNS, "How much each row counts.", "COLUMN", only=_AUTO)
    exposure: str | int | None = option(
        COLUMNS, "What the label is in proportion to, such as years insured.", "COLUMN", only=_AUTO
    )
    by: str | int | None = option(
        COLUMNS, "Give the figures for each value of this too.", "COLUMN", only=_WHOLE_TABLE
    )
    keep_case: bool = option(COLUMNS, "Tell A from a in labels and categories.", default=False)

    model: str | None = option(MODEL, "maxmargin (default), kernel, linear, budget or auto.", "NAME")
    kernel: str | None = option(
        MODEL, "rbf (default), linear, poly, sigmoid, laplacian or chi2.", "NAME", only=_KERNELS
    )
    gamma: str | float | None = option(
        MODEL, "The kernel's γ: a number, scale (default) or auto.", "G", only=_KERNELS
    )
    degree: int | None = option(MODEL, "The degree of poly. Default: 3.", "N", only=_KERNELS)
    coef0: float | None = option(MODEL, "The constant of poly and sigmoid. Default: 0.", "X", only=_KERNELS)
    C: float | None = option(MODEL, "Higher fits the rows more closely.", "C", only=("maxmargin", "budget"))
    tune: bool = option(MODEL, "Search C and γ, unless they are given.", default=False, only=_TUNED)
    interactions: bool = option(
        MODEL, "Without them, the model is its table of effects, and holds no rows.", default=True, only=_AUTO
    )
    increasing: Sequence[str | int] = option(
        MODEL, "The answer never falls as this rises.", "COLUMN", default=(), only=_AUTO
    )
    decreasing: Sequence[str | int] = option(
        MODEL, "The answer never rises as this rises.", "COLUMN", default=(), only=_AUTO
    )
    max_time: float | None = option(MODEL, "Stop each fit after this long.", "SECONDS", only=_WHOLE_TABLE)
    seed: int = option(MODEL, "For the folds and the shuffling. Default: 0.", "N", default=0)

    loss: str | None = option(
        AIM, "For a number, such as poisson for counts. Default: squared_error.", "NAME", only=_AUTO
    )
    quantile: float | None = option(AIM, "Predict this quantile, such as 0.9.", "Q", only=_AUTO)
    metric: str | None = option(AIM, "For --tune: accuracy (default), balanced_accuracy, auc or f1.", "NAME")
    positive: str | None = option(
        AIM, "The class to find, of two. Default: the rarer, but for a constraint.", "LABEL"
    )
    threshold: float | None = option(AIM, "Predict the positive class from this probability up.", "P")
    class_weight: str | Mapping[str, float] | None = option(
        AIM, "balanced, or LABEL=WEIGHT; in Python, a dict.", "WEIGHT"
    )

    budget: int | None = option(STREAM, "The most support vectors. Default: 500.", "B", only=_BUDGET)
    half_life: float | None = option(STREAM, "Forget old rows, to follow drift.", "ROWS", only=_BUDGET)
    checkpoint_every: int | None = option(STREAM, "Save this often. Default: 100000.", "ROWS", only=_BUDGET)
    resume: Path | str | None = option(STREAM, "Go on learning from this model.", "MODEL", only=_BUDGET)
    skip_seen: bool = option(
        STREAM, "With --resume: skip the file's rows that it has seen.", default=False, only=_BUDGET
    )

    scheduler: str | None = option(MACHINE, "Learn from a folder on this Dask cluster.", "ADDRESS")

    read: "ReadOptions | None" = None
    progress: bool = False

    def __post_init__(self) -> None:
        for name in OPTIONS:
            if DEFAULTS[name] == ():
                columns = getattr(self, name)
                object.__setattr__(self, name, (columns,) if isinstance(columns, str | int) else (*columns,))
        if self.model is None:
            is_stream = self.scheduler or any(OPTIONS[name].panel == STREAM for name in self.given(*OPTIONS))
            object.__setattr__(self, "model", "budget" if is_stream else "maxmargin")
        self._check_values()
        self._check_combination()
        self._check_loss()

    @property
    def is_learned(self) -> bool:
        """Whether the model is a learned kernel, which takes typed columns and holds out rows for itself."""
        return self.model == "auto"

    @property
    def streams(self) -> bool:
        return self.model == "budget"

    @property
    def searched(self) -> list[str]:
        """Those of C and gamma that `--tune` would set. What the user has set is not searched."""
        applies = {"C": self.model == "maxmargin", "gamma": self.kernel != "linear"}
        return [name for name in applies if applies[name] and not self.given(name)]

    def given(self, *names: str) -> list[str]:
        """Return those of the named options that are not at their default."""
        return [name for name in names if getattr(self, name) != DEFAULTS[name]]

    def _check_values(self) -> None:
        from kerceptron._learned.losses import LOSSES
        from kerceptron.kernels._standard import BY_NAME

        check_choice("model", self.model, MODELS)
        check_choice("kernel", self.kernel, BY_NAME)
        check_choice("task", self.task, METRICS)
        check_choice("loss", self.loss, LOSSES)
        check_choice("metric", self.metric, METRICS["classify"])
        for name in self.given(*_ABOVE_ZERO):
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
        for name in self.given(*OPTIONS):
            if self.model not in (models := OPTIONS[name].models or MODELS):
                only = f"--model {self.model}, only to {' or '.join(models)}"
                raise ValueError(f"{typed_flag(name)} does not apply to {only}.")
        if self.series and self.time is None:
            raise ValueError("--series names the series of a forecast, so it needs --time.")
        if self.resume is not None:
            if changed := self.given(*_KEPT_ON_RESUME, "drop", "keep", "categorical"):
                raise ValueError(f"--resume keeps the saved model's settings; leave out {flag(changed[0])}.")
        elif self.skip_seen:
            raise ValueError("--skip-seen needs --resume.")
        for name in self.given(*KERNEL_PARAMETERS):
            if name not in parameters_of(kernel := self.kernel or "rbf"):
                raise ValueError(f"{flag(name)} does not apply to the {kernel} kernel.")
        if self.tune and not self.searched:
            raise ValueError("--tune searches C and gamma, and these settings leave neither of them free.")
        if self.streams and self.class_weight == "balanced":
            raise ValueError(
                "A stream's class sizes are not known in advance; use --class-weight LABEL=WEIGHT."
            )

    def _check_loss(self) -> None:
        if (for_numbers := self.given("loss", "quantile", "exposure")) and self.task == "classify":
            raise ValueError(f"{flag(for_numbers[0])} is for a number, so it cannot go with --task classify.")
        if self.quantile is not None and self.loss not in (None, "quantile"):
            raise ValueError(f"--quantile is for --loss quantile, and does not apply to --loss {self.loss}.")


DEFAULTS = {each.name: each.default for each in fields(FitSettings)}
OPTIONS: dict[str, Option] = {
    each.name: each.metadata["option"] for each in fields(FitSettings) if each.metadata
}


def flag(name: str) -> str:
    return "-C" if name == "C" else "--" + name.replace("_", "-")


def typed_flag(name: str) -> str:
    """Return an option's flag, which for a switch that is on by default turns it off."""
    return flag(f"no_{name}" if DEFAULTS.get(name) is True else name)


def parameters_of(kernel: object) -> list[str]:
    """Return the options that shape the kernel of this name."""
    from kerceptron.kernels._standard import BY_NAME

    known = BY_NAME[kernel]() if isinstance(kernel, str) and kernel in BY_NAME else None
    return [name for name in KERNEL_PARAMETERS if hasattr(known, name)]


def check_probability(name: str, value: float | None) -> None:
    if value is not None and not 0 < value < 1:
        raise ValueError(f"{name} must be a probability between 0 and 1, not {value!r}.")


def check_choice(name: str, value: str | None, choices: Collection[str]) -> None:
    if value is not None and value not in choices:
        raise ValueError(f"{flag(name)} must be one of {', '.join(choices)}, not {value!r}.")
