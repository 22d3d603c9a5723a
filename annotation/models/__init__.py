from annotation.models.gate import DeviceCheck
from annotation.models.raters import Rater
from annotation.models.sessions import Session
from annotation.models.trials import ClipReport, Role, Trial, Vote

__all__ = ["ClipReport", "DeviceCheck", "Rater", "Role", "Session", "Trial", "Vote"]
