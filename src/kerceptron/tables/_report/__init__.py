"""A report as one HTML page, with no script, no request and no row of the data."""

from kerceptron.tables._report.page import report_fragment, report_page

__all__ = ["report_fragment", "report_page"]
