"""A table model: an estimator with the encoding of its columns."""

from kerceptron._model_files.fields import (
    COUNT,
    FLAG,
    NUMBER,
    TEXT,
    Array,
    Maybe,
    OneOf,
    Plain,
    Record,
    Several,
    choice,
)
from kerceptron._model_files.schema import table_checks as checks
from kerceptron._model_files.schema.common import indices
from kerceptron._model_files.schema.estimators import ESTIMATOR
from kerceptron._reading import ColumnType
from kerceptron._tables.encoding import CategoricalColumn, ColumnEncoding, NumericColumn, SparseEncoding
from kerceptron._tables.labels import Cutoff, Label
from kerceptron._tables.matching import Layout
from kerceptron._tables.model import TableModel
from kerceptron._tables.typed import TypedEncoding

_LABEL = Plain("text, a number or a boolean", lambda x: isinstance(x, Label))
_COLUMN_TYPE = Record(
    ColumnType,
    {
        "kind": choice("number", "date", "category", "empty"),
        "decimal": choice(None, ".", ","),
        "date_order": choice(None, "dmy", "mdy", "ymd"),
        "unit": Maybe(TEXT),
    },
)
_NUMERIC = Record(
    NumericColumn,
    {
        "name": TEXT,
        "type": _COLUMN_TYPE,
        "fill": NUMBER,
        "offset": NUMBER,
        "scale": NUMBER,
        "low": Maybe(NUMBER),
        "high": Maybe(NUMBER),
    },
    checks.numeric_column,
)
_CATEGORICAL = Record(CategoricalColumn, {"name": TEXT, "values": Several(TEXT)}, checks.categorical_column)
_ENCODINGS = {
    "columns": Record(
        ColumnEncoding,
        {"numeric": Several(_NUMERIC), "categorical": Several(_CATEGORICAL), "non_negative": FLAG},
        checks.column_encoding,
    ),
    "typed": Record(
        TypedEncoding,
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
            "columns": indices("features"),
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
        "label_type": Maybe(_COLUMN_TYPE),
    },
    checks.table,
)
