"""From a user's file to a judged model and back: what the command line does, callable from Python."""

from kerceptron._reading import ReadOptions
from kerceptron.tables._evaluate import evaluate_file
from kerceptron.tables._fit import fit_file
from kerceptron.tables._model import TableModel
from kerceptron.tables._predict import predict_file
from kerceptron.tables._report import FitResult, Report
from kerceptron.tables._settings import FitSettings

__all__ = [
    "FitResult",
    "FitSettings",
    "ReadOptions",
    "Report",
    "TableModel",
    "evaluate_file",
    "fit_file",
    "predict_file",
]
