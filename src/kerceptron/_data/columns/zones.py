"""Local clocks. People keep to their own hours when summer time begins, so dates are counted on their clock."""

from datetime import datetime
from zoneinfo import available_timezones

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from kerceptron._data.columns.dates import parse_iso

_OFFSET = r"(:\d\d(?:\.\d+)?)[-+]\d\d:?\d\d$"
_SAMPLE_ROWS = 400


def zone_of(cells: pa.Array, declared: str) -> str | None:
    """Return the zone of ISO dates: the one in their `declared` Arrow type, or one that has their written offsets."""
    if "tz=" in declared:
        return declared.partition("tz=")[2].rstrip("]")
    cells = cells[:: 1 + len(cells) // _SAMPLE_ROWS]
    seconds, written = parse_iso(cells), parse_iso(pc.replace_substring_regex(cells, _OFFSET, r"\1"))
    if seconds is None or written is None or not np.nan_to_num(written - seconds).any():
        return None
    # The zones that keep no summer time come first, so that one offset alone is taken to last.
    zones = sorted(
        (zone for zone in available_timezones() if "/" in zone), key=lambda zone: (zone[:4] != "Etc/", zone)
    )
    return next(
        (zone for zone in zones if np.array_equal(on_clock(seconds, zone), written, equal_nan=True)), None
    )


def on_clock(seconds: np.ndarray, zone: str | None) -> np.ndarray:
    """Return seconds since 1970 in UTC as the zone's clock shows them."""
    if zone is None:
        return seconds
    if zone.startswith(("+", "-")):  # Older PyArrow knows only named zones.
        return seconds - datetime.strptime(f"1970{zone}", "%Y%z").timestamp()
    whole = np.floor(np.nan_to_num(seconds)).astype(np.int64)
    local = pc.local_timestamp(pa.array(whole, pa.timestamp("s", zone))).cast(pa.int64()).to_numpy()
    return np.asarray(seconds + (local - whole))
