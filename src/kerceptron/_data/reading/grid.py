"""From the raw rows of a sheet or a text file to tables: what is kept, skipped or refused."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import chain

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from kerceptron._data.columns.cells import from_values, write_cell
from kerceptron._data.reading import layout, limits
from kerceptron._data.reading.layout import HEAD_ROWS, RawRows, Row, filled, is_value, is_word
from kerceptron._data.reading.source import Origin, Parts, TableSource, no_rows
from kerceptron._data.reading.subtotals import BARE_TOTAL
from kerceptron._data.words import counted, quoted

_RULE = re.compile(r"```\w*|[-=+:|]*[-=]{3}[-=+:|]*")
_NO_DATA = r"^(?:[-=+:|]*$|```)"
_FOOTER_ROWS = 5
_HEAD_SIZE = 2**20  # Characters or cells.


def open_grid(origin: Origin, batches: Iterator[RawRows]) -> TableSource:
    top = RawRows([], [])
    for batch in map(RawRows.as_lists, batches):
        top.numbers.extend(batch.numbers)
        top.rows.extend(batch.rows)
        if has_enough(sum(map(any, top.rows)), sum(map(len, top.rows)), origin):
            break
    grid = _Grid(origin, top)
    parts = grid.parts(chain([RawRows(top.numbers[grid.start :], top.rows[grid.start :])], batches))
    source = TableSource(origin, grid.names, parts, grid.valued_names)
    source.has_header = grid.header is not None
    return source


def has_enough(rows: int, size: int, origin: Origin) -> bool:
    """Return whether this many top rows will do for judging a file; a slow pipe is not kept waiting for more."""
    return rows >= (2 if origin.is_idle() or size > _HEAD_SIZE else HEAD_ROWS)


def _written(row: Row) -> list[str]:
    return [write_cell(cell).strip() for cell in row]


def _is_blank(cells: list[str]) -> bool:
    return all(map(_RULE.fullmatch, filled(cells)))


def _is_empty(row: Row, column: int) -> bool:
    return column >= len(row) or not write_cell(row[column]).strip()


def _extent(cells: list[str]) -> int:
    """Return the number of cells up to the last one that is filled."""
    return max((position + 1 for position, cell in enumerate(cells) if cell), default=0)


def _used_width(rows: list[Row], width: int, least: int) -> int:
    """Return the width without the last columns that are empty in all these rows."""
    while width > least and all(_is_empty(row, width - 1) for row in rows):
        width -= 1
    return width


class _Grid:
    def __init__(self, origin: Origin, top: RawRows) -> None:
        self._origin, self._separator, self._skipped = origin, origin.separator, Counter[str]()
        positions, rows = self._head(top)
        head = layout.Head(RawRows([top.numbers[position] for position in positions], rows))
        header, start, joined = layout.find_layout(head, origin)
        if start >= len(rows):
            raise no_rows(origin.name)
        self._valued, self.header = head.valued, None if header is None else joined or rows[header]
        self.start = positions[start - 1] + 1 if start else 0
        if joined and header is not None:
            span = f"{head.numbers[header]} to {head.numbers[start - 1]}"
            origin.notices.append(f"Rows {span} are headers, and their questions name the columns.")
        for position in range((header or 0) if joined else start):
            if position != header and position < _FOOTER_ROWS:
                self._note_row(head.numbers[position], rows[position], "above the data")
        if start > _FOOTER_ROWS + 1:
            origin.notices.append(f"The data begins in row {head.numbers[start]}.")
        below = top.rows[self.start :]
        written = self._written_names(rows[start:], below)
        self._width, self._header_cells = len(written), (self.header or []) + [""] * len(written)
        # A column with neither a name nor a value is a margin, or a separator at the end of each line.
        unnamed = (column for column, name in enumerate(written) if self.header and not name)
        self._margins = [column for column in unnamed if all(_is_empty(row, column) for row in below)]
        self._kept = sorted(set(range(self._width)) - set(self._margins))
        # Some writers leave out the empty cells at the end of a row.
        self._needed, self._padded = _used_width(below, self._width, 1), 0
        self.names = layout.name_columns([written[j] for j in self._kept], origin.expected, origin.notices)
        self.valued_names = [name for name, j in zip(self.names, self._kept, strict=True) if j in head.valued]

    def _head(self, top: RawRows) -> tuple[list[int], list[list[str]]]:
        """Return the positions and the text of the top rows that are not blank."""
        positions: list[int] = []
        rows: list[list[str]] = []
        for position, row in enumerate(top.rows):
            if len(row) > limits.MAX_COLUMNS:
                limits.check_columns(self._origin.name, len(row) - (row[-1] == ""))
            if not _is_blank(cells := _written(row)):
                # NumPy writes its header as a comment.
                if not rows and cells[0] == "#" and self._separator == " ":
                    cells = cells[1:] or cells
                positions.append(position)
                rows.append(cells)
            if len(rows) == HEAD_ROWS:
                break
        if not rows:
            raise no_rows(self._origin.name)
        return positions, rows

    def _written_names(self, body: list[list[str]], below: list[Row]) -> list[str]:
        """Return the name of each column as the header writes it, or "" where it has none."""
        width = layout.usual_width(body)
        extent = max(_extent(row) for row in body if len(row) == width)
        if self.header is None:
            # Empty last columns do not count, unless a model knows them.
            if (used := _used_width(below, width, max(1, len(self._origin.expected)))) < width:
                self._origin.notices.append(f"Skipped the empty cells to the right of column {used}.")
            return [""] * used
        names = self.header[: max(_extent(self.header), min(extent, len(self.header)))]
        if names[0].startswith("# "):
            names = [names[0][2:], *names[1:]]
        # R leaves the column of row names out of the header.
        if extent == len(names) + 1 and len(body) > 2 and self._are_row_names([row[0] for row in body]):
            self._origin.notices.append("The header is one name short, so the first column has no name.")
            return ["", *names]
        return names

    def _are_row_names(self, cells: list[str]) -> bool:
        counted = cells == [str(number + 1) for number in range(len(cells))]
        named = 0 not in self._valued and len(set(cells)) == len(cells)
        return self._separator in (" ", "  ", "\t") and (counted or named)

    def parts(self, batches: Iterator[RawRows]) -> Parts:
        """Yield the rows of data as columns, and at the end add the notices on what was skipped."""
        footer = RawRows([], [])
        for batch in batches:
            if isinstance(batch.rows, pa.Table) and not footer.rows and self._is_all_data(batch):
                yield batch.numbers, [batch.rows[column].combine_chunks() for column in self._kept]
                continue
            # What looked like a footer is data after all if more rows follow.
            numbers, rows = footer
            listed, is_parted = batch.as_lists(), False
            for position, (number, row) in enumerate(zip(*listed, strict=True)):
                was_parted, is_parted = is_parted, self._skip(row)
                if not is_parted:
                    if was_parted or len(row) != self._width:
                        self._refuse_second_table(number, listed.rows[position : position + _FOOTER_ROWS + 2])
                    numbers.append(number)
                    rows.append(row)
            end = len(rows)
            while end > max(0, len(rows) - _FOOTER_ROWS) and self._is_footer(numbers, rows, end - 1):
                end -= 1
            footer = RawRows(numbers[end:], rows[end:])
            if end:
                yield np.array(numbers[:end]), self._columns(numbers[:end], rows[:end])
        for number, row in zip(*footer, strict=True):
            self._note_row(number, _written(row), "below the data")
        if self._padded:
            self._origin.notices.append(
                f"Took the cells that {counted(self._padded, 'row')} left out at the end as empty, "
                "like the rest of their columns."
            )
        for what, count in self._skipped.items():
            self._origin.notices.append(f"Skipped {counted(count, what)}.")

    def _is_all_data(self, batch: RawRows) -> bool:
        """Return whether Arrow's rows fit the table, and none of them could be clutter or a footer."""
        suspects = table = batch.rows
        unused = (table[column] for column in [*self._margins, *range(self._width, table.num_columns)])
        if table.num_columns < self._width or any(np.any(pc.binary_length(cells)) for cells in unused):
            return False
        for column in self._kept:
            cells = pc.utf8_trim_whitespace(suspects[column])
            named = pc.equal(cells, self._header_cells[column])
            if not len(suspects := suspects.filter(pc.or_(named, pc.match_substring_regex(cells, _NO_DATA)))):
                return not self._is_footer(*RawRows(batch.numbers[-1:], table[-1:]).as_lists(), 0)
        return False

    def _skip(self, row: Row) -> bool:
        """Return whether the row is empty, a repeated header or a comment, and count it if so."""
        first = str(row[0]).strip() if len(row) == self._width else ""
        # The first cell clears most rows: it is not empty, nor the header's, nor the start of a rule.
        if first != self._header_cells[0] and first[:3] not in "---===":
            return False
        cells = _written(row)
        if _is_blank(cells):
            if len(cells) > 1:  # A bare blank line is not worth a notice.
                self._skipped["empty row"] += 1
        elif cells == self.header and self._width > 1:
            self._skipped["repeated header"] += 1
        elif len(cells) != self._width and (cells[0] == "#" or cells[0].startswith("# ")):
            self._skipped["comment"] += 1
        else:
            return False
        return True

    def _refuse_second_table(self, number: int, rows: list[Row]) -> None:
        """Raise if these rows hold titles or none, then words above the columns of numbers, and then values."""
        written = (cells for cells in map(_written, rows) if not _is_blank(cells))
        header = next((row for row in written if len(filled(row)) > 1 or is_value(filled(row)[0])), [])
        above_values = [header[column] for column in self._valued if column < len(header)]
        has_names = above_values and all(map(is_word, above_values)) and not any(map(is_value, header))
        is_lone_row = len(header) == self._width and header == _written(rows[0]) and len(above_values) < 2
        is_header = header == self.header or (has_names and any(map(is_value, next(written, []))))
        if is_header and not is_lone_row:
            raise ValueError(
                f"{self._origin.name}, row {number}: a second table starts here. Save each table in a file of "
                "its own, or read the last alone with --skip-rows."
            )

    def _is_footer(self, numbers: list[int], rows: list[Row], position: int) -> bool:
        cells = _written(rows[position])
        first, *others = filled(cells)
        column = cells.index(first)
        if BARE_TOTAL.fullmatch(first):
            is_category = any(row[column : column + 1] == [first] for row in rows[:position])
            incomplete = column in self._valued or len(others) + 1 < len(self._kept)
            return incomplete and not is_category and all(map(is_value, others))
        if others or len(self._kept) == 1 or " " not in first or is_value(first):
            return False
        parted = position > 0 and numbers[position] > numbers[position - 1] + 1
        return parted or (column in self._valued and (len(cells) < self._width or self._width > 2))

    def _columns(self, numbers: list[int], rows: list[Row]) -> list[pa.Array]:
        if self._margins or set(map(len, rows)) != {self._width}:
            rows = [self._fitted(number, row) for number, row in zip(numbers, rows, strict=True)]
        cells = list(chain.from_iterable(rows))
        if self._separator is None:
            cells = [None if cell == "" else cell for cell in cells]
        return [from_values(cells[column :: self._width]) for column in self._kept]

    def _fitted(self, number: int, row: Row) -> Row:
        """Return the row padded or cut to the table's width, or raise if that would invent or lose a value."""
        if self._needed <= len(row) < self._width:
            self._padded += 1
            row = row + [""] * (self._width - len(row))
        if len(row) < self._width:
            advice = "Is the row cut short? If the table starts lower down, see --skip-rows."
        elif any(_written(row[self._width :] + [row[column] for column in self._margins])):
            advice = "A cell that holds the separator needs quotes. See also --separator and --skip-rows."
        else:
            return row[: self._width]
        found = len(row) - len(self._margins)
        line = (self._separator or " ").join(_written(row))
        raise ValueError(
            f"{self._origin.name}, row {number}: found {counted(found, 'cell')} where the table "
            f"has {len(self._kept)}, in {quoted(line)}. {advice}"
        )

    def _note_row(self, number: int, cells: list[str], where: str) -> None:
        self._origin.notices.append(f"Skipped row {number}, {where}: {quoted(' '.join(filled(cells)))}.")
