"""An estimator together with all that it takes to apply it to a user's file."""

import copy
import sys
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator

from kerceptron._core.classifier import Classifier
from kerceptron._core.estimator import fitted_state, set_state
from kerceptron._core.kernel_mixin import is_precomputed
from kerceptron._data.columns import ColumnType, Profile
from kerceptron._data.reading import ReadOptions, open_table
from kerceptron._data.words import listing, warn_caller
from kerceptron._learned.estimator import LearnedKernel
from kerceptron._learned.losses import loss_of_estimator
from kerceptron._learned.typed_rows import column_profiles
from kerceptron._runtime.saved import Sizes, require
from kerceptron._table_model.answers import (
    Prediction,
    concatenated,
    estimator_classes,
    gives_intervals,
    predict_cells,
    predict_values,
    task_of,
)
from kerceptron._table_model.cells import Cells, RowReader
from kerceptron._table_model.encoding import ColumnEncoding, Encoding, names_by_kind
from kerceptron._table_model.labels import Label, find_class
from kerceptron._table_model.learners import describe_estimator
from kerceptron._table_model.matching import Layout, Matcher
from kerceptron._table_model.settings import check_probability


@dataclass(frozen=True, eq=False, repr=False)
class TableModel:
    """What `fit_file` learns. `kerceptron.save` and `kerceptron.load` keep all of it.

    Attributes
    ----------
    estimator : the fitted estimator, which sees encoded rows and holds the calibration.
    layout : the training file's columns, and which of them was the label.
    encoding : the columns' types, and any filling, scaling and categories.
    threshold : the probability from which `positive` is predicted, in place of the estimator's own choice.
    rows : how many rows it learned from.
    accuracy, rmse : on rows that it had not seen, as reported when it was fitted.
    earlier_rows : those of a stream's `rows` that came before its latest file, which `skip_seen` must not count.
    positive : of two classes, the one that a threshold is about.
    frame_labels : each of `classes` as the training data frame held it, such as 1 or True.
    label_type : how the training file wrote a numeric label.
    weight : the column by which the training rows were weighted.
    exposure : the column by which the estimator's rate is multiplied. It follows the inputs in the cells.
    held_labels : with an exposure, the label of each row that the estimator holds, which knows only its rate.
    """

    estimator: BaseEstimator
    layout: Layout
    encoding: Encoding
    threshold: float | None = None
    rows: int | None = None
    accuracy: float | None = None
    rmse: float | None = None
    earlier_rows: int = 0
    positive: str | None = None
    frame_labels: tuple[Label, ...] | None = None
    label_type: ColumnType | None = None
    weight: str | None = None
    exposure: Profile | None = None
    held_labels: Mapping[int, float] | None = None

    @property
    def task(self) -> str:
        """One of "classify", "regress" and "outliers"."""
        return task_of(self.estimator)

    @property
    def classes(self) -> list[str]:
        """The labels as text, in the order of `predict_proba`. A regressor has none."""
        return [str(label) for label in estimator_classes(self.estimator)]

    @property
    def positive_position(self) -> int:
        """The position of the positive class of two, which is the second unless it was named."""
        return 1 if self.positive is None else self.classes.index(self.positive)

    @property
    def takes_columns(self) -> bool:
        """Whether the estimator takes typed columns, and not a matrix."""
        return isinstance(self.encoding, ColumnEncoding) and self.encoding.scales is None

    @property
    def labels(self) -> np.ndarray:
        """Each of `classes` as `predict` gives it."""
        if (labels := self.frame_labels) is None:
            return estimator_classes(self.estimator)
        return np.array(labels, object if len(set(map(type, labels))) > 1 else None)

    @property
    def columns(self) -> list[str]:
        """The names of the input columns."""
        return [name for names in names_by_kind(self.encoding.kinds).values() for name in names]

    @property
    def relevance(self) -> dict[str, float] | None:
        """For a learned kernel, each column's share of the relevance, the largest first."""
        return self._by_column("relevance_")

    @property
    def importances(self) -> dict[str, float] | None:
        """For a learned kernel, each column's share of the rise in held-out loss, the largest first."""
        return self._by_column("feature_importances_") if isinstance(self.estimator, LearnedKernel) else None

    @property
    def time(self) -> str | None:
        """The column along which a learned kernel forecasts."""
        time = getattr(self.estimator, "time", None)
        return None if time is None else self._name_of(time)

    @property
    def series(self) -> list[str] | None:
        """The columns that name a forecast's series."""
        if (keys := getattr(self.estimator, "series_", None)) is None:
            return None
        names = [each.name for each in column_profiles(self.estimator)]  # An array's differ from its file's.
        return [self._name_of(names.index(key)) for key in keys]

    @property
    def directions(self) -> dict[str, int]:
        """1 or -1 for each column with which the number, or the positive class's probability, only rises or falls."""
        given = getattr(self.estimator, "monotonic_cst", None)
        pairs = given.items() if isinstance(given, Mapping) else enumerate(() if given is None else given)
        sign = 1 if self.positive_position else -1
        return {self._name_of(column): sign * int(direction) for column, direction in pairs if direction}

    def facts(self) -> dict[str, Any]:
        """Return what a report and `inspect` say of the model, as JSON values."""
        return {
            "label": self.layout.label,
            "classes": self.classes,
            **names_by_kind(self.encoding.kinds),
            "model": describe_estimator(self.estimator),
            "positive": self.positive,
            "threshold": self.threshold,
            "relevance": self.relevance,
            "feature_importances": self.importances,
            "importance_margins": self._by_column("importance_margins_"),
            "weight": self.weight,
            "exposure": self.exposure and self.exposure.name,
            "constraints": self.directions or None,
            "series": self.series,
        }

    def _name_of(self, column: str | int) -> str:
        return column if isinstance(column, str) else list(self.encoding.kinds)[column]

    def _by_column(self, attribute: str) -> dict[str, float] | None:
        if (shares := getattr(self.estimator, attribute, None)) is None:
            return None
        return dict(sorted(zip(self.encoding.kinds, shares.tolist(), strict=True), key=lambda item: -item[1]))

    def predict(self, data: Any, *, read: ReadOptions | None = None) -> np.ndarray:
        """Return the label or the number for each row of a file, a data frame, a dict or a list of dicts."""
        values = self._answers(data, read, predict_values).values
        return values if self.task == "regress" else self.labels[values]

    def predict_proba(self, data: Any, *, read: ReadOptions | None = None) -> np.ndarray:
        """Return the probability of each of `classes`, in shape (n_rows, n_classes)."""
        require_probabilities(self)
        return np.asarray(self._answers(data, read, predict_cells).probabilities)

    def predict_interval(
        self, data: Any, coverage: float = 0.9, *, read: ReadOptions | None = None
    ) -> np.ndarray:
        """Return bounds of shape (n_rows, 2), between which a number lies with the chance `coverage`."""
        require_intervals(self, coverage)
        return np.asarray(self._answers(data, read, partial(predict_cells, coverage=coverage)).interval)

    def effects(self) -> dict[str, np.ndarray]:
        """Return each column's effect with its 95% band, as a learned kernel's `effects()` does.

        Of two classes, they are the log odds of the positive one. With an exposure, they are those of the rate.
        """
        table = estimator_effects(self.estimator)
        if self.positive_position:
            return table
        return table | {"effect": -table["effect"], "lower": -table["upper"], "upper": -table["lower"]}

    @cached_property
    def _read_row(self) -> RowReader | None:
        if not isinstance(self.encoding, ColumnEncoding):
            return None
        exposure = [replace(self.exposure, low=0, high=sys.float_info.max)] if self.exposure else []
        return RowReader((*self.encoding.profiles, *exposure))

    def _answers(
        self, data: Any, read: ReadOptions | None, answer: Callable[["TableModel", Cells], Prediction]
    ) -> Prediction:
        if type(data) is dict and read is None and self._read_row and (row := self._read_row(data)):
            return answer(self, row)
        return concatenated([answer(self, cells) for cells in read_cells(self, data, read)])

    def check_loaded(self, sizes: Sizes) -> None:
        estimator, classes, encoding = self.estimator, self.classes, self.encoding
        require(encoding.feature_count == sizes["features"], "encodes another number of features")
        require(not is_precomputed(estimator), "has a precomputed kernel")
        if self.takes_columns:
            taken = column_profiles(estimator) if isinstance(estimator, LearnedKernel) else ()
            is_alike = list(encoding.kinds.values()) == [profile.kind for profile in taken]
            require(is_alike, "has other kinds of column than its estimator")
        labels = classes if self.frame_labels is None else self.frame_labels
        require(len(labels) == len(classes), "has labels for other classes")
        is_one_of_two = len(classes) == 2 and self.positive in classes
        require(self.positive is None or is_one_of_two, "has no such positive class")
        if self.exposure:
            is_number = self.exposure.kind == encoding.kinds.get(self.exposure.name, "number") == "number"
            predicts_rates = self.task == "regress" and self.takes_columns
            require(predicts_rates and is_number, "has an exposure that does not fit its columns")
        if self.threshold is not None:
            is_calibrated = self.task == "classify" and fitted_state(estimator).task.calibration
            require(is_calibrated and is_one_of_two, "has a cut-off that does not fit its classes")

    def __repr__(self) -> str:
        return f"<TableModel: {type(self.estimator).__name__} for {self.layout.label!r} from {listing(self.columns, 4)}>"


def read_cells(
    model: TableModel, data: Any, read: ReadOptions | None, *, whole: bool = False
) -> Iterator[Cells]:
    """Yield the model's columns of a file or a table, in chunks or `whole`. Then warn of what was new in them."""
    layout = model.layout
    with open_table(data, read, expected=layout.columns, older_rules=layout.older_rules) as source:
        matcher = Matcher(model, source)
        yield from map(matcher.cells, [source.read()] if whole else source.chunks())
    warn_caller(matcher.notices())


def estimator_effects(estimator: BaseEstimator) -> dict[str, np.ndarray]:
    if not isinstance(estimator, LearnedKernel):
        raise ValueError(f"A {type(estimator).__name__} has no table of effects. A model from `auto` does.")
    return estimator.effects()


def require_probabilities(model: TableModel) -> None:
    if model.task == "regress":
        raise ValueError(
            "This model predicts a number, which has no probability. --interval gives its range."
        )
    if model.task == "outliers":
        raise ValueError("This model detects outliers, and gives scores but no probabilities.")
    if not hasattr(model.estimator, "predict_proba"):
        raise ValueError("This model gives no probabilities; fit it again with probability=True.")


def require_intervals(model: TableModel, coverage: float) -> None:
    check_probability("--interval", coverage)
    if model.task != "regress":
        raise ValueError("--interval is for a number, and this model predicts classes. Try --probabilities.")
    if loss_of_estimator(model.estimator).share_below:
        raise ValueError(
            "A model with --loss quantile gives no --interval. Fit one --quantile for each bound."
        )
    if not gives_intervals(model.estimator):
        name = type(model.estimator).__name__
        raise ValueError(f"This {name} gives no intervals. A model from `auto` does.")


def with_estimators_profiles(model: TableModel) -> TableModel:
    """Return the model with the levels that its learned kernel keeps: those of all rows, and none of an ignored id."""
    if not model.takes_columns or not isinstance(model.encoding, ColumnEncoding):
        return model
    profiles = []
    for known, kept in zip(model.encoding.profiles, column_profiles(model.estimator), strict=True):
        levels = tuple(dict.fromkeys(known.levels + kept.levels))
        profiles.append(known.without_values() if kept.levels == ("",) else replace(known, levels=levels))
    return replace(model, encoding=ColumnEncoding(tuple(profiles)))


def with_cutoff(model: TableModel, threshold: float | None, positive: str | None) -> TableModel:
    """Return the model with this threshold and positive class. What is None stays as it was."""
    if threshold is None and positive is None:
        return model
    check_probability("--threshold", threshold)
    if len(model.classes) != 2:
        held = f"{len(model.classes)} classes" if model.classes else "a number"
        raise ValueError(f"--threshold and --positive need two classes, and this model predicts {held}.")
    positive = model.positive if positive is None else find_class(positive, model.classes, "--positive")
    if (threshold := threshold or model.threshold) is None:
        return replace(model, positive=positive)
    require_probabilities(model)
    if positive is None:
        raise ValueError(f"Say with --positive which of {listing(model.classes)} the threshold is for.")
    estimator = model.estimator
    if isinstance(estimator, Classifier) and (fitted := fitted_state(estimator)).task.calibration:
        # The probabilities now make the decision, so they are no longer bent to agree with the estimator's.
        task = replace(fitted.task, calibration=replace(fitted.task.calibration, levelled=False))
        set_state(estimator := copy.copy(estimator), replace(fitted, task=task))
    return replace(model, estimator=estimator, positive=positive, threshold=threshold)
