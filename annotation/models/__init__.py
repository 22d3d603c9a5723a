from annotation.models.decisions import Block, Override, Screening
from annotation.models.gate import DeviceCheck
from annotation.models.raters import Rater
from annotation.models.sessions import Session
from annotation.models.trials import ClipReport, Role, Trial, Vote

__all__ = [
    "Block",
    "ClipReport",
    "DeviceCheck",
    "Override",
    "Rater",
    "Role",
    "Screening",
    "Session",
    "Trial",
    "Vote",
]
