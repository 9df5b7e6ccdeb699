"""Finding a model's columns in a later file."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from kerceptron._data.columns import Column, Columns, ColumnType
from kerceptron._data.columns.changes import Watch
from kerceptron._data.columns.profile import Profile
from kerceptron._data.columns.spelling import name_key
from kerceptron._data.reading import LibsvmSource, SparseRows, Table
from kerceptron._data.words import counted, listing
from kerceptron._learned.later_dates import later_date_columns, later_dates_notice
from kerceptron._table_model import older_models
from kerceptron._table_model.cells import Cells, SparseCells, sparse_cells
from kerceptron._table_model.encoding import ColumnEncoding, Encoding, SparseEncoding
from kerceptron._table_model.targets import label_numbers
from kerceptron._table_model.weights import read_amounts


@dataclass(frozen=True)
class Layout:
    """All the columns of the training file, used or not. A LIBSVM file has none."""

    label: str
    columns: tuple[str, ...] = ()
    has_header: bool = False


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


def missing_label_advice(table: Table, column: str, labels: Column) -> list[str]:
    """Return a notice that names the words, such as NA, that left rows without a label; or none."""
    unlabelled = table.take(labels.is_missing).text(column) if labels.is_missing.any() else []
    words = [word for word in dict.fromkeys(unlabelled) if word]
    if not words:
        return []
    return [f"A label of {listing(words)} counts as missing. If it is a class, use --keep-na."]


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

    `relevance` has each column's share in a learned kernel, `time` is the column along which it forecasts, and
    `exposure` is read after the inputs.
    """

    def __init__(
        self,
        layout: Layout,
        encoding: Encoding,
        source: Any,
        target: str | int | None = None,
        relevance: Mapping[str, float] | None = None,
        time: str | None = None,
        exposure: Profile | None = None,
    ) -> None:
        self._layout, self._encoding, self._source, self._exposure = layout, encoding, source, exposure
        self._profiles = () if isinstance(encoding, SparseEncoding) else encoding.profiles
        shares = [relevance[own.name] for own in self._profiles] if relevance else None
        # The time is meant to move on, so only its type is kept to compare with.
        self._watch = Watch(
            [Profile(time, own.type) if own.name == time else own for own in self._profiles], shares
        )
        self._shares_without_trend = shares if time is None else None
        self._later_dates: set[str] = set()
        self._ignored = 0
        self._by_position = False
        self._label_advice: list[str] = []
        if isinstance(source, LibsvmSource) != isinstance(encoding, SparseEncoding):
            learned, given = "a LIBSVM file", "a table"
            if isinstance(source, LibsvmSource):
                learned, given = given, learned
            raise ValueError(f"The model learned from {learned}, but {source.name} is {given}.")
        self._names = self._match_names() if self._profiles else {}
        if isinstance(encoding, ColumnEncoding):
            for number in encoding.numeric:
                older_models.check_number(number, source, self._names[number.name])
            for column in encoding.categorical:
                older_models.check_quotes(column, source, self._names[column.name])
        self._label = (
            self._names.get(layout.label) if target is None else find_column(target, source, "--target")
        )

    def _match_names(self) -> dict[str, str]:
        """Return the file's name for each of the model's columns."""
        layout, source = self._layout, self._source
        needed = [*self._encoding.kinds, *([self._exposure.name] if self._exposure else [])]
        missing = [name for name in needed if name not in source.columns]
        if source.has_header and not missing:
            return {name: name for name in source.columns}
        if source.has_header and layout.has_header:
            if self._exposure and missing == [self._exposure.name]:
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
                self._by_position = source.has_header != layout.has_header
                return dict(zip(names, source.columns, strict=True))
        raise ValueError(
            f"{source.name} has {counted(len(source.columns), 'column')}. Without a header in both files, "
            f"columns match by position, so it needs the model's {len(layout.columns)}, "
            f"or {len(unlabelled)} without the label."
        )

    def labels(self, chunk: Table | SparseRows, classes: Sequence[str] = ()) -> Column:
        if isinstance(chunk, SparseRows):
            return chunk.labels
        labels = chunk.categories(column := self.label_column(), classes)
        self._label_advice = self._label_advice or missing_label_advice(chunk, column, labels)
        return labels

    def targets(self, chunk: Table | SparseRows, written: ColumnType | None) -> Column:
        """Return a numeric label, which was `written` so in training."""
        if isinstance(chunk, SparseRows):
            return label_numbers(chunk.labels, chunk.name)
        return chunk.read(self.label_column(), written or ColumnType("number"))

    def label_column(self) -> str:
        if self._label is None:
            raise ValueError(
                f"{self._source.name} has no label column {self._layout.label!r}. Name its label with --target."
            )
        return self._label

    def cells(self, chunk: Any) -> Cells:
        if isinstance(self._encoding, SparseEncoding):
            return self._sparse_cells(chunk, self._encoding)
        columns = Columns(tuple(_read(chunk, self._names[own.name], own) for own in self._profiles))
        self._watch.add(columns)
        if isinstance(self._encoding, ColumnEncoding):
            self._check_encodable(columns, chunk, self._encoding)
        if self._shares_without_trend:
            self._later_dates.update(later_date_columns(columns, self._profiles, self._shares_without_trend))
        if self._exposure is None:
            return columns
        exposure = read_amounts(chunk, self._names[self._exposure.name], "--exposure", self._exposure.type)
        return Columns((*columns, replace(exposure, name=self._exposure.name)))

    def _sparse_cells(self, chunk: SparseRows, encoding: SparseEncoding) -> SparseCells:
        matrix, beyond = chunk.matrix(encoding.base, encoding.width)
        cells = sparse_cells(matrix, encoding.base)
        unused = np.isin(cells.matrix.indices, encoding.columns, invert=True, kind="sort")
        self._ignored += beyond + int(unused.sum())
        return cells

    def _check_encodable(self, columns: Columns, chunk: Table, encoding: ColumnEncoding) -> None:
        for number in encoding.numeric:
            if np.isnan(number.fill) and (missing := columns.named[number.name].is_missing).any():
                raise ValueError(
                    f"{chunk.name}, row {chunk.row_numbers[missing.argmax()]}, column "
                    f"{self._names[number.name]!r} is empty, and a model fitted in Python cannot fill it in."
                )
        for column in encoding.categorical:
            if unseen := set(columns.named[column.name].levels).difference(column.values):
                older_models.check_unseen(column, self._source, self._names[column.name], unseen)

    def notices(self, *, training: bool = False) -> list[str]:
        """Return what was assumed, and what is new. Rows that are read for `training` cannot have changed."""
        notices = []
        if self._by_position:
            notices.append("Only one of the two files has a header, so columns were matched by position.")
        notices += self._label_advice
        tallies = self._watch.tallies if isinstance(self._encoding, ColumnEncoding) else []
        filled = {
            own.profile.name: own.missing for own in tallies if own.missing and "" not in own.profile.levels
        }
        if filled:
            notices.append(
                f"Found {counted(sum(filled.values()), 'missing value')}, in {listing(filled)}. A missing "
                "number counts as the training median, and a missing category as none of them."
            )
        if self._ignored:
            notices.append(f"Ignored {counted(self._ignored, 'value')} at indices that training never saw.")
        for tally in self._watch.tallies:
            if (name := tally.profile.name) in self._later_dates:
                notices.append(later_dates_notice(name, f"--time {name!r}"))
                tally.far = 0  # It would say the same.
        return notices + self._watch.oddities() + ([] if training else self._watch.changes())
