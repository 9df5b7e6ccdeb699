"""The learning rules and solvers, on checked arrays."""
