from annotation.models.raters import Rater
from annotation.models.sessions import Session
from annotation.models.trials import ClipReport, Role, Trial, Vote

__all__ = ["ClipReport", "Rater", "Role", "Session", "Trial", "Vote"]
