"""What a model remembers of its training columns."""

from kerceptron._data.columns import ColumnType
from kerceptron._data.columns.profile import Distribution, Profile
from kerceptron._io.model_files.fields import (
    COUNT,
    FLAG,
    NUMBER,
    TEXT,
    Maybe,
    Record,
    Several,
    Sizes,
    choice,
    require,
    whole,
)


def _check_distribution(found: Distribution, sizes: Sizes, at: str) -> None:
    marks, filled = len(found.cut_points) + len(found.common_levels), found.rows - found.missing
    require(len(found.counts) == marks, at, "must have a count for each cut point or level")
    require(max([found.rare_levels, *found.counts]) <= filled, at, "counts more rows than it has")
    require(filled > 0 or not marks, at, "has cut points or levels, but no values")


def _check_profile(profile: Profile, sizes: Sizes, at: str) -> None:
    require((profile.low is None) == (profile.high is None), at, "has only one end of its range")
    require(len(profile.levels) == len(set(profile.levels)), at, "must have distinct levels")
    require(bool(profile.levels) == (profile.kind == "category"), at, "must have levels only as a category")


COLUMN_TYPE = Record(
    ColumnType,
    {
        "kind": choice("number", "date", "category", "text", "empty"),
        "decimal": choice(None, ".", ","),
        "date_order": choice(None, "dmy", "mdy", "ymd"),
        "unit": Maybe(TEXT),
        "has_strays": FLAG,
        "verbatim": FLAG,
    },
    added={"has_strays": False, "verbatim": False},
)
DISTRIBUTION = Maybe(
    Record(
        Distribution,
        {
            "rows": whole(1),
            "missing": COUNT,
            "singletons": ("rare_levels", COUNT),
            "cut_points": Several(NUMBER),
            "common_levels": Several(TEXT),
            "counts": Several(COUNT),
        },
        _check_distribution,
    )
)
PROFILES = Several(
    Record(
        Profile,
        {
            "name": TEXT,
            "type": COLUMN_TYPE,
            "levels": Several(TEXT),
            "low": Maybe(NUMBER),
            "high": Maybe(NUMBER),
            "distribution": DISTRIBUTION,
        },
        _check_profile,
    ),
    axis="features",
)
