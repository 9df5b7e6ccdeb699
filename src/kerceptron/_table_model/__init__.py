"""A table as a model sees it: its label, its inputs, their encoding, and finding them in a later file."""
