"""The queues' names. The command line needs them before it loads Django."""

from enum import StrEnum


class Queue(StrEnum):
    DEFAULT = "default"
    MEDIA = "media"
    MODELS = "models"
