from annotation.admin import (
    channels,
    ledger,
    preview,
    raters,
    reports,
    sessions,
    studies,
    submissions,
)

__all__ = [
    "channels",
    "ledger",
    "preview",
    "raters",
    "reports",
    "sessions",
    "studies",
    "submissions",
]
