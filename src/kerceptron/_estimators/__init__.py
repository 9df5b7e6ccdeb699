"""The estimators: validation, labels, stopping and progress around the rules."""
