"""Finding a model's columns in a later file."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from kerceptron._reading import Categories, LibsvmSource, SparseRows, Table, name_key
from kerceptron._tables import older_models
from kerceptron._tables.cells import Cells, ColumnCells, SparseCells, sparse_cells
from kerceptron._tables.encoding import ColumnEncoding, Encoding, NumericColumn, SparseEncoding
from kerceptron._tables.words import counted, listing


@dataclass(frozen=True)
class Layout:
    """All the columns of the training file, used or not. A LIBSVM file has none."""

    label: str
    columns: tuple[str, ...] = ()
    has_header: bool = False


def find_column(wanted: str | int, source: Any, flag: str) -> str:
    """The column of a name, in any case or spacing, or of a number counted from 1."""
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


def missing_label_advice(table: Table, column: str, labels: Categories) -> list[str]:
    """Return a notice that names the words, such as NA, that left rows without a label; or none."""
    unlabelled = table.take(labels.codes < 0).text(column) if (labels.codes < 0).any() else []
    words = [word for word in dict.fromkeys(unlabelled) if word]
    return [f"A label of {listing(words)} counts as missing. If it is a class, use --keep-na."] * bool(words)


def _numbers(chunk: Table, column: str, number: NumericColumn) -> np.ndarray:
    """Return a column's numbers. A fit in Python takes booleans as 0 and 1, and a file spells them as words."""
    try:
        return chunk.numbers(column, number.type)
    except ValueError:
        words = chunk.categories(column)
        if number.low is not None or number.type.kind == "date" or not set(words.values) <= {"false", "true"}:
            raise
        return np.array([*(word == "true" for word in words.values), np.nan])[words.codes]


class Matcher:
    """Reads the chunks of one file as a model's training file was read, and counts what is new in them."""

    def __init__(
        self, layout: Layout, encoding: Encoding, source: Any, target: str | int | None = None
    ) -> None:
        self._layout, self._encoding, self._source = layout, encoding, source
        self._unseen: Counter[str] = Counter()
        self._missing: Counter[str] = Counter()
        self._far: Counter[NumericColumn] = Counter()
        self._examples: dict[str, str] = {}
        self._by_position = False
        self._label_advice: list[str] = []
        if isinstance(source, LibsvmSource) != isinstance(encoding, SparseEncoding):
            learned, given = "a LIBSVM file", "a table"
            if isinstance(source, LibsvmSource):
                learned, given = given, learned
            raise ValueError(f"The model learned from {learned}, but {source.name} is {given}.")
        self._names = self._match_names() if isinstance(encoding, ColumnEncoding) else {}
        if isinstance(encoding, ColumnEncoding) and encoding.fills_missing:
            for number in encoding.numeric:
                older_models.check_number(number, source, self._names[number.name])
            for column in encoding.categorical:
                older_models.check_quotes(column, source, self._names[column.name])
        self._label = (
            self._names.get(layout.label) if target is None else find_column(target, source, "--target")
        )

    def _match_names(self) -> dict[str, str]:
        """The file's name for each of the model's columns."""
        layout, source = self._layout, self._source
        needed = [
            *self._encoding.numeric_names,
            *self._encoding.categorical_names,
            *self._encoding.text_names,
        ]
        missing = [name for name in needed if name not in source.columns]
        if source.has_header and not missing:
            return {name: name for name in source.columns}
        if source.has_header and layout.has_header:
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

    def labels(self, chunk: Table | SparseRows, classes: Sequence[str] = ()) -> Categories:
        if isinstance(chunk, SparseRows):
            return chunk.labels
        labels = chunk.categories(column := self.label_column(), classes)
        self._label_advice = self._label_advice or missing_label_advice(chunk, column, labels)
        return labels

    def label_column(self) -> str:
        if self._label is None:
            raise ValueError(
                f"{self._source.name} has no label column {self._layout.label!r}. Name its label with --target."
            )
        return self._label

    def cells(self, chunk: Any) -> Cells:
        if isinstance(self._encoding, SparseEncoding):
            return self._sparse_cells(chunk, self._encoding)
        return self._column_cells(chunk, self._encoding)

    def _sparse_cells(self, chunk: SparseRows, encoding: SparseEncoding) -> SparseCells:
        matrix, beyond = chunk.matrix(encoding.base, encoding.width)
        cells = sparse_cells(matrix, encoding.base)
        unused = np.isin(cells.matrix.indices, encoding.columns, invert=True, kind="sort")
        self._unseen[""] += beyond + int(unused.sum())
        return cells

    def _column_cells(self, chunk: Table, encoding: ColumnEncoding) -> ColumnCells:
        numbers, categories = {}, {}
        for number in encoding.numeric:
            values = numbers[number.name] = _numbers(chunk, self._names[number.name], number)
            missing = np.isnan(values)
            self._missing[number.name] += int(missing.sum()) * encoding.fills_missing
            self._far[number] += number.count_far(values)
            if np.isnan(number.fill) and missing.any():
                raise ValueError(
                    f"{chunk.name}, row {chunk.row_numbers[missing.argmax()]}, column "
                    f"{self._names[number.name]!r} is empty, and a model fitted in Python cannot fill it in."
                )
        for column in encoding.categorical:
            cells = categories[column.name] = chunk.categories(self._names[column.name], column.values)
            positions = column.positions(cells)
            self._missing[column.name] += int((positions == -1).sum()) * encoding.fills_missing
            if (unseen := positions == -2).any():
                new = {cells.values[code] for code in np.unique(cells.codes[unseen])}
                older_models.check_unseen(column, self._source, self._names[column.name], new)
                self._unseen[column.name] += int(unseen.sum())
                self._examples.setdefault(column.name, cells.values[cells.codes[unseen.argmax()]])
        categories |= {name: chunk.categories(self._names[name]) for name in encoding.text_names}
        return ColumnCells(numbers, categories, {number.name: number.type for number in encoding.numeric})

    def notices(self) -> list[str]:
        notices = [
            "Only one of the two files has a header, so columns were matched by position."
        ] * self._by_position
        notices += self._label_advice
        if missing := +self._missing:
            notices.append(
                f"Found {counted(missing.total(), 'missing value')}, in {listing(missing)}. A missing "
                "number counts as the training median, and a missing category as none of them."
            )
        notices += [
            f"Column {column.name!r} has {counted(count, 'row')} far outside its training range, "
            f"{column.range_words()}. Trust those predictions less, "
            "or fit again with such rows or with --drop."
            for column, count in (+self._far).items()
        ]
        if self._unseen[""]:
            notices.append(
                f"Ignored {counted(self._unseen[''], 'value')} at indices that training never saw."
            )
        return notices + [
            f"Column {name!r} has {counted(self._unseen[name], 'row')} with a value that the model does not "
            f"know, such as {listing([example])}. Such a value counts as none of the categories."
            for name, example in self._examples.items()
        ]
