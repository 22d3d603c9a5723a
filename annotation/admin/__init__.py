from annotation.admin import raters, reports, sessions, studies

__all__ = ["raters", "reports", "sessions", "studies"]
