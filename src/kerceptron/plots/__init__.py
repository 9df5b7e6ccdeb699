"""Pictures of perceptrons and kernels.

`watch` makes the interactive page and needs no extra. The `plot_` functions take and return matplotlib
axes; they and `save_gif` need the `plot` extra. Every one takes `lang="en"` or `"es"`.
"""

from kerceptron.plots._boundary import plot_boundary
from kerceptron.plots._curve import plot_learning_curve
from kerceptron.plots._effects import plot_effects
from kerceptron.plots._lessons.examples import example
from kerceptron.plots._matrices import plot_confusion, plot_kernel_matrix
from kerceptron.plots._runs import plot_kernels, plot_lift, save_gif
from kerceptron.plots._watch import Page, watch

__all__ = [
    "Page",
    "example",
    "plot_boundary",
    "plot_confusion",
    "plot_effects",
    "plot_kernel_matrix",
    "plot_kernels",
    "plot_learning_curve",
    "plot_lift",
    "save_gif",
    "watch",
]
