"""Explicit feature maps, after which a linear learner acts as a kernel one."""

from kerceptron.features._lift import Lift

__all__ = ["Lift"]
