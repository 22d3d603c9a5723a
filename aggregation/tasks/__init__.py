from aggregation.tasks import imports, releases, sampling, scoring

__all__ = ["imports", "releases", "sampling", "scoring"]
