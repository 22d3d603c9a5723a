from aggregation.admin import golden, imports, releases, scoring

__all__ = ["golden", "imports", "releases", "scoring"]
