"""The parts of a fitted learned model. They score rows, and know nothing of fitting."""
