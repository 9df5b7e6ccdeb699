"""A table as a model sees it: columns, their encoding, the task, validation and the report."""
