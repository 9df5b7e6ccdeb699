"""A report as one HTML page, with no script, no request and no row of the data."""
