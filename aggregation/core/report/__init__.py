"""A study's report: figures, charts, exclusions and a methods paragraph, as plain HTML."""

from aggregation.core.report.context import Context
from aggregation.core.report.page import Report, build_report

__all__ = ["Context", "Report", "build_report"]
