from aggregation.tasks import releases, scoring

__all__ = ["releases", "scoring"]
