"""The encoding for the learned kernel, which takes typed columns and does its own scaling."""

from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np
from sklearn.base import BaseEstimator

from kerceptron._columns import Column, Columns, kind_of_strings
from kerceptron._estimators.base import Estimator, fitted_state
from kerceptron._functions.encoders import CategoryEncoder
from kerceptron._functions.learned import LearnedFunction
from kerceptron._functions.lift import CurveLift
from kerceptron._reading import Categories, ColumnType
from kerceptron._tables.cells import Cells, ColumnCells
from kerceptron._tables.encoding import CategoricalColumn, ColumnEncoding, NumericColumn

SECONDS_A_DAY = 86_400


def is_free_text(cells: Categories) -> bool:
    return kind_of_strings(Column("", "category", cells.codes, np.array(cells.values, object))) == "text"


def text_columns(cells: Cells, categorical: list[str]) -> tuple[str, ...]:
    """Return the names of the columns of free text, but for those that the user called `categorical`."""
    columns = cells.categories if isinstance(cells, ColumnCells) else {}
    return tuple(name for name, x in columns.items() if name not in categorical and is_free_text(x))


def _lift(estimator: BaseEstimator) -> CurveLift | None:
    function = fitted_state(estimator).function if isinstance(estimator, Estimator) else None
    return function.lift if isinstance(function, LearnedFunction) else None


def column_kinds(estimator: BaseEstimator) -> tuple[str, ...] | None:
    """Return the kind of each column that a learned kernel takes, and None for an estimator that takes numbers."""
    return lift.kinds if (lift := _lift(estimator)) else None


@dataclass(frozen=True)
class TypedEncoding(ColumnEncoding):
    """One typed column for each of the file's. Missing values stay missing, and numbers keep their scale.

    `text` names the columns whose cells pass as they are. `order` names all, as the estimator takes them.
    """

    text: tuple[str, ...] = ()
    order: tuple[str, ...] = ()
    fills_missing: ClassVar[bool] = False

    @classmethod
    def learn(cls, cells: ColumnCells, text: tuple[str, ...]) -> "TypedEncoding":
        numeric = (
            NumericColumn.learn(name, cells.types[name], x, False) for name, x in cells.numbers.items()
        )
        categorical = (
            CategoricalColumn(
                name, ("", *(found.values[code] for code in np.unique(found.codes) if code >= 0))
            )
            for name, found in cells.categories.items()
            if name not in text
        )
        return cls(tuple(numeric), tuple(categorical), text=text, order=(*cells.numbers, *cells.categories))

    @classmethod
    def of_estimator(cls, estimator: BaseEstimator, names: list[str]) -> "TypedEncoding | None":
        """Return the columns of a learned kernel that was fitted in Python, and None for another estimator."""
        if (lift := _lift(estimator)) is None:
            return None
        columns = list(zip(names, lift.kinds, lift.encoders, strict=True))
        return cls(
            tuple(
                NumericColumn(name, ColumnType(kind), 0, 0, 1)
                for name, kind, _ in columns
                if kind in ("number", "date")
            ),
            tuple(
                CategoricalColumn(name, ("", *filter(None, own.levels)))
                for name, _, own in columns
                if isinstance(own, CategoryEncoder)
            ),
            text=tuple(name for name, kind, _ in columns if kind == "text"),
            order=tuple(names),
        )

    def with_levels_of(self, estimator: BaseEstimator) -> "TypedEncoding":
        """Return the encoding of a sample, with the further values that the estimator met in other rows."""
        learned = self.of_estimator(estimator, list(self.order))
        met = {column.name: column.values for column in learned.categorical} if learned else {}
        categorical = (
            replace(column, values=tuple(dict.fromkeys((*column.values, *met.get(column.name, ())))))
            for column in self.categorical
        )
        return replace(self, categorical=tuple(categorical))

    @property
    def feature_count(self) -> int:
        return len(self.order)

    @property
    def text_names(self) -> list[str]:
        return list(self.text)

    @property
    def kinds(self) -> tuple[str, ...]:
        """The kind of each column of `order`."""
        kinds = {number.name: number.type.kind for number in self.numeric} | dict.fromkeys(self.text, "text")
        return tuple(kinds.get(name, "category") for name in self.order)

    @property
    def stays_sparse(self) -> bool:
        return False

    def encode(self, cells: Any) -> Any:
        """Return `ColumnCells` as `Columns`."""
        columns = {}
        for name, form in ((number.name, number.type) for number in self.numeric):
            values = cells.numbers[name]
            is_date = form.kind == "date"
            # Days hold a time of day only to a microsecond or so, and 09:00 must not become 08:59:59.999.
            columns[name] = (
                Column(name, "date", np.round(values * SECONDS_A_DAY, 3))
                if is_date
                else Column(name, "number", values)
            )
        for known in self.categorical:
            found = cells.categories[known.name]
            # A value in another case takes the spelling of training, and an unknown one keeps its own.
            places = Categories(found.values, np.arange(len(found.values))).recode(known.values)
            levels = [
                known.values[place] if place >= 0 else own
                for place, own in zip(places, found.values, strict=True)
            ]
            found = Categories.from_spellings(levels, found.codes)
            columns[known.name] = Column(known.name, "category", found.codes, np.array(found.values, object))
        for name in self.text:
            found = cells.categories[name]
            columns[name] = Column(name, "text", found.codes, np.array(found.values, object))
        return Columns(tuple(columns[name] for name in self.order))
