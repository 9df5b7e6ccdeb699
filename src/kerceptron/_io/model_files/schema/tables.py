"""A table model: an estimator with the encoding of its columns."""

from kerceptron._data.columns import ColumnType
from kerceptron._data.columns.profile import Distribution, Profile
from kerceptron._io.model_files.fields import Maybe, OneOf, Record, Several
from kerceptron._io.model_files.schema import table_checks as checks
from kerceptron._io.model_files.schema.derived import record_of
from kerceptron._io.model_files.schema.estimators import ESTIMATOR
from kerceptron._runtime.saved import COUNT, FLAG, NUMBER, TEXT, Array, Indices, Plain, choice, require
from kerceptron._table_model.encoding import (
    CategoricalColumn,
    ColumnEncoding,
    NumericColumn,
    SparseEncoding,
    TypedEncoding,
)
from kerceptron._table_model.labels import Cutoff, Label
from kerceptron._table_model.matching import Layout
from kerceptron._table_model.model import TableModel

COLUMN_TYPE, DISTRIBUTION = record_of(ColumnType), Maybe(record_of(Distribution))
PROFILES = Several(record_of(Profile), axis="features")
_LABEL = Plain("text, a number or a boolean", lambda x: isinstance(x, Label))
_NUMERIC = Record(
    NumericColumn,
    {
        "name": TEXT,
        "type": COLUMN_TYPE,
        "fill": NUMBER,
        "offset": NUMBER,
        "scale": NUMBER,
        "low": Maybe(NUMBER),
        "high": Maybe(NUMBER),
        "distribution": DISTRIBUTION,
    },
    checks.numeric_column,
)
_CATEGORICAL = Record(
    CategoricalColumn,
    {"name": TEXT, "values": Several(TEXT), "distribution": DISTRIBUTION},
    checks.categorical_column,
)


def _typed_encoding(
    numeric: tuple[NumericColumn, ...],
    categorical: tuple[CategoricalColumn, ...],
    text: tuple[str, ...],
    order: tuple[str, ...],
) -> TypedEncoding:
    """Return the encoding that format version 2 stored, with the columns of each kind apart."""
    profiles = [
        *ColumnEncoding(numeric, categorical).profiles,
        *(Profile(name, ColumnType("text")) for name in text),
    ]
    require(
        sorted(order) == sorted(own.name for own in profiles), "encoding", "orders other columns than it has"
    )
    position = {name: j for j, name in enumerate(order)}
    return TypedEncoding(tuple(sorted(profiles, key=lambda own: position[own.name])))


_ENCODINGS = {
    "columns": Record(
        ColumnEncoding,
        {"numeric": Several(_NUMERIC), "categorical": Several(_CATEGORICAL), "non_negative": FLAG},
        checks.column_encoding,
    ),
    "profiles": Record(TypedEncoding, {"profiles": PROFILES}, checks.column_encoding),
    "typed": Record(
        _typed_encoding,
        {
            "numeric": Several(_NUMERIC),
            "categorical": Several(_CATEGORICAL),
            "text": Several(TEXT),
            "order": Several(TEXT),
        },
        checks.column_encoding,
    ),
    "sparse": Record(
        SparseEncoding,
        {
            "base": choice(0, 1),
            "width": COUNT,
            "columns": Indices("features"),
            "offset": Array("features"),
            "scale": Array("features"),
            "non_negative": FLAG,
        },
        checks.sparse_encoding,
    ),
}
TABLE = Record(
    TableModel,
    {
        "estimator": ESTIMATOR,  # First, as the later fields share its axes.
        "layout": Record(Layout, {"label": TEXT, "columns": Several(TEXT), "has_header": FLAG}),
        "encoding": OneOf(_ENCODINGS),
        "cutoff": Maybe(Record(Cutoff, {"positive": TEXT, "threshold": NUMBER})),
        "rows": Maybe(COUNT),
        "accuracy": Maybe(NUMBER),
        "rmse": Maybe(NUMBER),
        "earlier_rows": COUNT,
        "positive": Maybe(TEXT),
        "frame_labels": Maybe(Several(_LABEL)),
        "label_type": Maybe(COLUMN_TYPE),
        "weight": Maybe(TEXT),
        "exposure": Maybe(Record(Profile, {"name": TEXT, "type": COLUMN_TYPE})),
    },
    checks.table,
)
