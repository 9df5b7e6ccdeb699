"""A report's page: written to a file, and shown in a notebook."""

from dataclasses import replace
from functools import partial

from kerceptron._evaluation.report import Report
from kerceptron._output import PathLike, atomic_path
from kerceptron._tables.model import TableModel


def _fragment(model: TableModel, report: Report) -> str:
    from kerceptron._report import report_fragment

    return report_fragment(report, model)


def with_page(report: Report, model: TableModel, path: PathLike | None) -> Report:
    """Return a report that can draw itself in a notebook, and write its page to `path` if there is one."""
    if path is not None:
        from kerceptron._report import report_page

        page = report_page(report, model)
        with atomic_path(path) as draft:
            draft.write_text(page, encoding="utf-8")
        report.notices.append(f"Wrote {path}.")
    return replace(report, draw=partial(_fragment, model))
