"""The limits on input that docs/files.md states, each well above what real tables need."""

MAX_COLUMNS = 20_000
MAX_LINE_CHARACTERS = 16 * 2**20
MAX_FEATURE_INDEX = 2**26
MAX_SHEET_CELLS = 50_000_000
MAX_WORKBOOK_BYTES = 2 * 2**30
JSON_LOOK_AHEAD_BYTES = 64 * 2**20
# Tables shrink about tenfold when packed. Only a small file may be packed much tighter.
MAX_PACKING_RATIO = 300
FREELY_UNPACKED_BYTES = 32 * 2**20


def check_columns(name: str, columns: int) -> None:
    if columns > MAX_COLUMNS:
        raise ValueError(
            f"{name} has {columns:,} columns, and the limit is {MAX_COLUMNS:,}. "
            "Save data this wide in LIBSVM format."
        )


def check_packing(name: str, packed: int, unpacked: int) -> None:
    if unpacked > max(FREELY_UNPACKED_BYTES, MAX_PACKING_RATIO * packed):
        raise ValueError(
            f"{name} unpacks to more than {MAX_PACKING_RATIO} times its size, which is the limit. "
            "If it really is a table, save it as plain CSV."
        )


def check_first_line(name: str, row: int, text: str) -> None:
    if len(text) > MAX_LINE_CHARACTERS and not 0 <= text.find("\n") <= MAX_LINE_CHARACTERS:
        limit = f"{MAX_LINE_CHARACTERS:,} characters"
        raise ValueError(f"{name}, row {row}: the line is longer than the limit of {limit}.")
