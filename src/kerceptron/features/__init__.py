"""Explicit feature maps, after which a linear learner acts as a kernel one."""

from kerceptron.features._fourier import Fourier
from kerceptron.features._kernel_pca import KernelPCA
from kerceptron.features._learned_lift import LearnedLift
from kerceptron.features._lift import Lift
from kerceptron.features._nystroem import Nystroem

__all__ = ["Fourier", "KernelPCA", "LearnedLift", "Lift", "Nystroem"]
