"""From a user's file to a judged model and back: what the command line does, callable from Python."""

from kerceptron._evaluation.report import FitResult, Report
from kerceptron._reading import ReadOptions
from kerceptron._tables.model import TableModel
from kerceptron._tables.settings import FitSettings
from kerceptron._workflows.evaluate import evaluate_file
from kerceptron._workflows.fit import fit_file
from kerceptron._workflows.predict import predict_file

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
