from transcode.admin import collections, ladders, renditions, sources

__all__ = ["collections", "ladders", "renditions", "sources"]
