from aggregation.admin import releases, scoring

__all__ = ["releases", "scoring"]
