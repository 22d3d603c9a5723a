from models_eval.admin import clip_scores, evaluations, training

__all__ = ["clip_scores", "evaluations", "training"]
