"""A column's cells: an Arrow array of numbers where the file typed them so, else of text without nulls."""

from collections.abc import Sequence
from datetime import date
from decimal import Decimal
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from kerceptron._data.words import quoted

TEXT = pa.large_string()
_TRIAL_ROWS = 50


class CellError(ValueError):
    """A fault in a cell, raised where only its text is known; the table adds the file, row and column."""

    def __init__(self, cell: str, problem: str) -> None:
        super().__init__(f"{quoted(cell)} {problem}")
        self.cell = cell


class StrayCellError(CellError):
    """A cell that is no number or date at all, as opposed to one that can be read in two ways."""

    def __init__(self, cell: str, kind: str = "number") -> None:
        what = "date" if kind == "date" else "finite number"
        super().__init__(
            cell, f"is not a {what} like the rest of its column. Correct the cell, or leave it empty."
        )


def write_cell(value: Any) -> str:
    """Return a typed value as a clean CSV file would hold it."""
    if isinstance(value, str):
        return value
    if isinstance(value, bool | np.bool_):
        return "true" if value else "false"
    if isinstance(value, float | np.floating):
        return "" if value != value else np.format_float_positional(value, trim="-")
    if isinstance(value, date):
        return value.isoformat().removesuffix("T00:00:00")
    return "" if value is None else str(value)


def _write_among_text(value: Any) -> str:
    """Return the cell's text. A typed 1.234 gets a fourth decimal, so that it is never taken for 1234."""
    text = write_cell(value)
    return text + "0" if isinstance(value, float | np.floating | Decimal) and text[-4:-3] == "." else text


def distinct(cells: pa.Array) -> tuple[list[str], np.ndarray]:
    """Return the distinct cells as text, in order of appearance, and each row's position among them."""
    encoded = cells.dictionary_encode(null_encoding="encode")
    found = encoded.dictionary
    # NumPy keeps the short spelling of a float32, and Python every digit of an integer beside nulls.
    values = found.to_pylist() if pa.types.is_integer(found.type) else found.to_numpy(zero_copy_only=False)
    return list(map(write_cell, values)), encoded.indices.to_numpy()


def counts_of(cells: pa.Array) -> dict[str, int]:
    """Return how many rows hold each distinct text, in order of appearance."""
    values, counts = cells.value_counts().flatten()
    return dict(zip(values.to_numpy(zero_copy_only=False), counts.to_numpy().tolist(), strict=True))


def characters_of(cells: pa.Array) -> bytes:
    """Return the bytes of all text cells, for a quick search. Those of a slice include its parent's."""
    return bytes(cells.buffers()[2] or b"") if cells.type == TEXT else b""


def cast_or_none(cells: pa.Array, kind: pa.DataType) -> pa.Array | None:
    """Return the cells as that type, if all are. Arrow is slow to fail on many, so the top ones go first."""
    try:
        cells[:_TRIAL_ROWS].cast(kind)
        return cells.cast(kind)
    except pa.ArrowInvalid:
        return None


def from_values(values: Sequence[Any]) -> pa.Array:
    """Return the cells for Python values, of which None is a missing one."""
    types = set(map(type, values))
    if types <= {float, type(None)}:
        return pa.array(values, pa.float64())
    if types == {int} and max(map(abs, values)) < 2**63:
        return pa.array(values, pa.int64())
    texts = values if types == {str} else map(_write_among_text, values)
    return pa.array([text.encode(errors="replace") for text in texts], TEXT)  # JSON may hold half an emoji.


def from_arrow(values: pa.Array) -> pa.Array:
    """Return the cells for an array of any type. A duration becomes seconds, and a zoned time UTC."""
    kind = values.type
    if pa.types.is_dictionary(kind):
        return from_arrow(from_arrow(values.dictionary).take(values.indices))
    if pa.types.is_integer(kind) or kind == pa.float64():
        return values
    if pa.types.is_floating(kind) or (pa.types.is_decimal(kind) and kind.scale):
        return values.cast(TEXT).cast(pa.float64())  # So that a single-precision 5.1 is a CSV file's 5.1.
    if pa.types.is_duration(kind):
        return pa.array(values.to_numpy(zero_copy_only=False) / np.timedelta64(1, "s"))
    if pa.types.is_timestamp(kind) or pa.types.is_time(kind):
        text = (values if pa.types.is_time(kind) else values.cast(pa.timestamp(kind.unit))).cast(TEXT)
        text = text if kind.unit == "s" else pc.ascii_rtrim(pc.ascii_rtrim(text, "0"), ".")
        return pc.replace_substring_regex(text, " 00:00:00$", "").fill_null("")
    try:
        return values.cast(TEXT).fill_null("")
    except pa.ArrowException:  # Lists, records and bytes.
        return from_values(values.to_pylist())


def join_cells(parts: list[pa.Array]) -> pa.Array:
    if len({part.type for part in parts}) > 1:
        parts = [pa.array(map(_write_among_text, part.to_pylist()), TEXT) for part in parts]
    return pa.concat_arrays(parts) if len(parts) > 1 else parts[0]
