"""The candidates that `--tune` tries."""

from itertools import product

from kerceptron._table_model.settings import OPTIONS, FitSettings

TUNING_FOLDS = 3
TUNING_ROWS = 6000
# The defaults come first, so that they win a tie.
_GRID = {"C": (1.0, 10.0, 100.0, 0.1), "gamma": (1.0, 0.25, 4.0, 0.0625, 16.0)}


def tuning_grid(settings: FitSettings) -> list[dict[str, float]]:
    """Return every candidate, with γ as a multiple of its default. What the user has set is not searched."""
    if not settings.tune:
        return []
    free = [
        name for name in _GRID if settings.model in (OPTIONS[name].models or ()) and not settings.given(name)
    ]
    if settings.kernel == "linear" and "gamma" in free:
        free.remove("gamma")
    if not free:
        raise ValueError("--tune searches C and gamma, and these settings leave neither of them free.")
    return [dict(zip(free, values, strict=True)) for values in product(*(_GRID[name] for name in free))]
