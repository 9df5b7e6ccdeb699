"""From a user's file to a judged model and back: what the command line does, callable from Python."""

from kerceptron._data.reading import ReadOptions
from kerceptron._table_model.model import TableModel
from kerceptron.tables._evaluation.report import FitResult, Report
from kerceptron.tables._workflows.evaluate import evaluate_file
from kerceptron.tables._workflows.fit import fit_file
from kerceptron.tables._workflows.predict import predict_file

__all__ = ["FitResult", "ReadOptions", "Report", "TableModel", "evaluate_file", "fit_file", "predict_file"]
