from models_eval.models.boards import Board, Entry, ReportedResult
from models_eval.models.training import ClipScore, Evaluation, TrainingRun

__all__ = ["Board", "ClipScore", "Entry", "Evaluation", "ReportedResult", "TrainingRun"]
