"""A table model: an estimator with the encoding of its columns."""

from kerceptron._model_files import checks
from kerceptron._model_files.fields import (
    COUNT,
    FLAG,
    NUMBER,
    TEXT,
    Array,
    Fields,
    Maybe,
    OneOf,
    Record,
    Several,
    choice,
)
from kerceptron._model_files.schema.common import indices
from kerceptron._model_files.schema.estimators import CALIBRATION, ESTIMATOR
from kerceptron._reading import ColumnType
from kerceptron._tables.decision import Cutoff
from kerceptron._tables.encoding import CategoricalColumn, ColumnEncoding, NumericColumn, SparseEncoding
from kerceptron._tables.matching import Layout
from kerceptron._tables.model import TableModel

_COLUMN_TYPE: Fields = {
    "kind": choice("number", "date", "category", "empty"),
    "decimal": choice(None, ".", ","),
    "date_order": choice(None, "dmy", "mdy", "ymd"),
    "unit": Maybe(TEXT),
}
_NUMERIC = Record(
    NumericColumn,
    {
        "name": TEXT,
        "type": Record(ColumnType, _COLUMN_TYPE),
        "fill": NUMBER,
        "offset": NUMBER,
        "scale": NUMBER,
        "low": Maybe(NUMBER),
        "high": Maybe(NUMBER),
    },
    checks.numeric_column,
    defaults={"low": None, "high": None},
)
_CATEGORICAL = Record(CategoricalColumn, {"name": TEXT, "values": Several(TEXT)}, checks.categorical_column)
_ENCODINGS = {
    "columns": Record(
        ColumnEncoding,
        {"numeric": Several(_NUMERIC), "categorical": Several(_CATEGORICAL), "non_negative": FLAG},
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
        "calibration": CALIBRATION,
        "cutoff": Maybe(Record(Cutoff, {"positive": TEXT, "threshold": NUMBER})),
        "rows": Maybe(COUNT),
        "accuracy": Maybe(NUMBER),
        "earlier_rows": ("_earlier_rows", COUNT),
    },
    checks.table,
    defaults={"earlier_rows": 0},
)
