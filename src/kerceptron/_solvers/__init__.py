"""The solvers: validated arrays in, weights out."""
