"""Finding a model's columns in a later file."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from itertools import chain, zip_longest
from typing import TYPE_CHECKING, Any

import numpy as np

from kerceptron._data.columns import Column, Columns, ColumnType, Profile
from kerceptron._data.columns.changes import Tally, important_columns
from kerceptron._data.columns.levels import recode
from kerceptron._data.columns.spelling import name_key
from kerceptron._data.reading import LibsvmSource, SparseRows, Table
from kerceptron._data.words import counted, listing, private
from kerceptron._learned.losses import loss_of_estimator
from kerceptron._table_model import weights
from kerceptron._table_model.cells import Cells, read_sparse
from kerceptron._table_model.encoding import ColumnEncoding, SparseEncoding
from kerceptron._table_model.labels import label_numbers, missing_label_advice
from kerceptron._table_model.older_models import check_reading

if TYPE_CHECKING:
    from kerceptron._table_model.model import TableModel


_CHECKED_ROWS = 1000
_NUMERAL = re.compile(r"\W*\d")


@dataclass(frozen=True)
class Layout:
    """All the columns of the training file, used or not. A LIBSVM file has none.

    `older_rules` marks a model from before subtotals, periods and intervals were recognised, whose files are
    still read without them.
    """

    label: str
    columns: tuple[str, ...] = ()
    has_header: bool = False
    older_rules: bool = True


def find_column(wanted: str | int, source: Any, flag: str) -> str:
    """Return the column of a name, in any case or spacing, or of a number counted from 1."""
    if isinstance(source, LibsvmSource):
        raise ValueError(f"{flag} names a column, but {source.name} is a LIBSVM file, which has no names.")
    columns: Sequence[str] = source.columns
    text = str(wanted).strip()
    if isinstance(wanted, str):
        if text in columns:
            return text
        if len(alike := [name for name in columns if name_key(name) == name_key(text)]) == 1:
            return alike[0]
    if text.isdecimal() and 1 <= int(text) <= len(columns):
        return columns[int(text) - 1]
    raise ValueError(
        f"{source.name} has no column {wanted!r} for {flag}. "
        f"Give a number from 1 to {len(columns)}, or one of {listing(columns, 40)}."
    )


def _read(chunk: Table, name: str, profile: Profile) -> Column:
    """Return one column. A fit in Python takes booleans as 0 and 1, and a file spells them as words."""
    try:
        column = chunk.read(name, profile.type, profile.levels)
    except ValueError:
        words = chunk.categories(name)
        are_flags = profile.kind == "number" and {profile.low, profile.high} <= {None, 0, 1}
        if not are_flags or not set(words.levels) <= {"false", "true"}:
            raise
        column = Column(name, "number", np.array([*(words.levels == "true"), np.nan])[words.values])
    return replace(column, name=profile.name)


class Matcher:
    """Reads the chunks of one file as a model's training file was read, and counts what is new in them.

    `target` is the label's column, if it is not named as in training.
    """

    def __init__(self, model: "TableModel", source: Any, target: str | int | None = None) -> None:
        self.model, self.source, encoding, time = model, source, model.encoding, model.time
        forms = "a table", "a LIBSVM file"
        learned, given = forms[isinstance(encoding, SparseEncoding)], forms[isinstance(source, LibsvmSource)]
        if learned != given:
            raise ValueError(f"The model learned from {learned}, but {source.name} is {given}.")
        self._profiles = profiles = () if isinstance(encoding, SparseEncoding) else encoding.profiles
        self._shares = [shares[each.name] for each in profiles] if (shares := model.relevance) else []
        # The time is meant to move on, so only its type is kept to compare with.
        self._tallies = [Tally(Profile(time, each.type) if each.name == time else each) for each in profiles]
        self._label_advice, self._ignored = list[str](), 0
        self._by_position = self._unchecked_positions = False
        self._names = self._match_names() if profiles else {}
        self._label = self._names.get(model.layout.label)
        if target is not None:
            self._label = find_column(target, source, "--target")

    def _match_names(self) -> dict[str, str]:
        """Return the file's name for each of the model's columns."""
        layout, exposure, source = self.model.layout, self.model.exposure, self.source
        needed = [*self.model.encoding.kinds, *([exposure.name] if exposure else [])]
        missing = [name for name in needed if name not in source.columns]
        if source.has_header and not missing:
            return {name: name for name in source.columns}
        if source.has_header and layout.has_header:
            if exposure and missing == [exposure.name]:
                raise ValueError(
                    f"{source.name} lacks the model's exposure, {missing[0]!r}. To predict rates, add it with 1 "
                    "in every row."
                )
            raise ValueError(
                f"{source.name} lacks {counted(len(missing), 'column')} that the model needs: "
                f"{listing(missing)}. It has {listing(source.columns, 40)}."
            )
        unlabelled = [name for name in layout.columns if name != layout.label]
        for names in (layout.columns, unlabelled, [name for name in unlabelled if name in needed]):
            if len(names) == len(source.columns):
                self._unchecked_positions = True
                self._by_position = source.has_header != layout.has_header
                return dict(zip(names, source.columns, strict=True))
        raise ValueError(
            f"{source.name} has {counted(len(source.columns), 'column')}. Without a header in both files, "
            f"columns match by position, so it needs the model's {len(layout.columns)}, "
            f"or {len(unlabelled)} without the label."
        )

    def labels(self, chunk: Table | SparseRows, classes: Sequence[str]) -> Column:
        """Return a regressor's numbers, or else the labels, with those of `classes` in their spelling."""
        is_number = self.model.task == "regress"
        if isinstance(chunk, SparseRows):
            return label_numbers(chunk.labels, chunk.name) if is_number else chunk.labels
        if self._label is None:
            raise ValueError(
                f"{chunk.name} has no label column {self.model.layout.label!r}. Name its label with --target."
            )
        if is_number:
            return chunk.read(self._label, self.model.label_type or ColumnType("number"))
        labels = chunk.categories(self._label, classes)
        self._label_advice = self._label_advice or missing_label_advice(chunk, self._label, labels)
        return labels

    def labelled_rows(
        self, chunk: Table | SparseRows, classes: Sequence[str], weight: str | None, notices: list[str]
    ) -> tuple[Any, Column, weights.RowWeights]:
        """Return the rows that have a label and count for something, their labels and their weights."""
        labels = self.labels(chunk, classes)
        notices += weights.unlabelled_notice(int(labels.is_missing.sum()))
        chunk, labels = weights.with_labels(chunk, labels, loss_of_estimator(self.model.estimator))
        if exposure := self.model.exposure:
            exposure = replace(exposure, name=self._names[exposure.name])
        return weights.rows_that_count(chunk, labels, weight, exposure, notices)

    def cells(self, chunk: Any) -> Cells:
        """Return the model's inputs, followed by its exposure if it has one."""
        encoding, exposure = self.model.encoding, self.model.exposure
        if isinstance(encoding, SparseEncoding):
            cells, beyond = read_sparse(chunk, encoding.base, encoding.width)
            unused = np.isin(cells.matrix.indices, encoding.columns, invert=True, kind="sort")
            self._ignored += beyond + int(unused.sum())
            return cells
        if self._unchecked_positions:
            self._check_positions(chunk.take(slice(_CHECKED_ROWS)))
        columns = Columns(tuple(_read(chunk, self._names[each.name], each) for each in self._profiles))
        for tally, column in zip(self._tallies, columns, strict=True):
            tally.add(column)
        self._check_encodable(columns, chunk, encoding)
        if exposure is None:
            return columns
        amounts = weights.read_amounts(chunk, self._names[exposure.name], "--exposure", exposure.type)
        return Columns((*columns, replace(amounts, name=exposure.name)))

    def _check_positions(self, chunk: Table) -> None:
        """Refuse columns that were matched by position, where one holds another kind of value than the model's."""
        self._unchecked_positions = False
        for profile in self._profiles:
            cells = chunk.categories(name := self._names[profile.name], profile.levels)
            if not len(cells.levels) or (recode(cells, profile.levels) >= 0).any():
                continue
            held = chunk.infer_quantity(name, forgiving=True).kind
            if not profile.type.has_levels:
                is_other = held not in (profile.kind, "empty") and not set(cells.levels) <= {"true", "false"}
            elif held in ("number", "date"):
                is_other = profile.levels != ("",) and not any(map(_NUMERAL.match, profile.levels))
            else:
                is_other = any((recode(cells, other.levels) >= 0).all() for other in self._profiles)
            if is_other and not profile.type.has_strays:
                raise ValueError(
                    f"Without a header in both files, columns match by position. But column "
                    f"{chunk.columns.index(name) + 1} of {chunk.name} holds {listing(cells.levels, 2)}, and the "
                    f"model's {profile.name!r} held other values there. Give the file a header, or this order: "
                    f"{listing(self._names, 40)}."
                )

    def _check_encodable(self, columns: Columns, chunk: Table, encoding: ColumnEncoding) -> None:
        def refuse_gaps(column: Column, why: str) -> None:
            if not column.has_levels and column.is_missing.any():
                row, name = chunk.row_numbers[column.is_missing.argmax()], self._names[column.name]
                raise ValueError(f"{chunk.name}, row {row}, column {name!r} is empty, and {why}.")

        for profile, scale in () if encoding.scales is None else zip_longest(self._profiles, encoding.scales):
            column = columns.named[profile.name]
            check_reading(profile, scale, column, self.source, self._names[profile.name])
            if scale and np.isnan(scale.fill):
                refuse_gaps(column, "a model fitted in Python cannot fill it in")
        for key in filter(None, [] if (keys := self.model.series) is None else [self.model.time, *keys]):
            refuse_gaps(columns.named[key], "a forecast needs each row's time and series")

    def notices(self, *, training: bool = False) -> list[str]:
        """Return what was assumed, and what is new. Rows that are read for `training` cannot have changed."""
        notices = private(self.source.notices)
        if self._by_position:
            notices.append("Only one of the two files has a header, so columns were matched by position.")
        notices += self._label_advice
        tallies = [] if self.model.takes_columns else self._tallies
        filled = {t.profile.name: t.missing for t in tallies if t.missing and "" not in t.profile.levels}
        if filled:
            notices.append(
                f"Found {counted(sum(filled.values()), 'missing value')}, in {listing(filled)}. A missing "
                "number counts as the training median, and a missing category as none of them."
            )
        if self._ignored:
            notices.append(f"Ignored {counted(self._ignored, 'value')} at indices that training never saw.")
        tested = set(important_columns(self._shares) if self._shares else range(len(self._tallies)))
        unlike = {}
        for position, tally in enumerate(self._tallies):
            if position in tested and self._shares and self.model.time is None:
                notices += tally.take_later_dates("--time ")
            if found := tally.notices(len(tested) if position in tested and not training else 0):
                unlike[tally.profile.name] = found
        summary = f"Some values are unlike those of training, in {listing(unlike)}."
        return notices + private(chain.from_iterable(unlike.values()), summary)

    @property
    def reads_training_rows(self) -> bool:
        """Whether the rows so far were spread exactly as those of training, as far as the model can tell."""
        return all(tally.is_as_in_training for tally in self._tallies)

    def count_as_known(self, columns: Collection[str]) -> None:
        """Give no notice of these columns' new levels, since a stream has learned them."""
        for tally in self._tallies:
            if tally.profile.name in columns:
                tally.unknown = tally.missing = 0
