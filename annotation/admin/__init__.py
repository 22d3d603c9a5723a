from annotation.admin import preview

__all__ = ["preview"]
