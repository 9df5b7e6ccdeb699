"""The learned model: its estimators and losses, the fitted `model`, the `lift` and the `fit`."""
