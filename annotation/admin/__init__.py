from annotation.admin import preview, raters, reports, sessions, studies

__all__ = ["preview", "raters", "reports", "sessions", "studies"]
