from models_eval.models.training import ClipScore, TrainingRun

__all__ = ["ClipScore", "TrainingRun"]
