"""Learning a lift from the data, and the kernel model on it."""
