"""From a user's file to a model and back."""

from kerceptron.tables._model import TableModel

__all__ = ["TableModel"]
